"""One- and two-step inverse models learned from experience, as `infer_dynamics` takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...contracts.arrays import Array, Bools, Floats, Ints
from ...contracts.errors import InvmdpError
from ...contracts.limits import check_memory
from ...contracts.monitor import Monitor
from ...envs.source import DataLike, EnvLike, Source
from ...envs.spaces import discrete_actions
from ...envs.transitions import Transitions
from .pairs import PairCounts, normalised
from .protocol import FitContext
from .unlabelled import estimate_policy, same_policy

_BYTES_PER_ENTRY = 64.0
"""Inference holds up to eight arrays of doubles as large as the two-step model."""


@dataclass(frozen=True, eq=False)
class LearnedModels:
    """Estimates over the d distinct observations, with the samples behind them."""

    observations: Array
    """`[d, ...]`: the `Codec` row of each state, in ascending order."""
    inverse: Floats
    policy: Floats
    inverse2: Floats
    counts: Mapping[int, Floats]
    """By horizon, `[s, end]`: the labelled samples behind each distribution."""
    successors: Floats | None
    """`[s, s']`: all transitions. None if the unlabelled ones follow another policy."""

    def arguments(self) -> dict[str, Any]:
        """For `infer_dynamics(**models.arguments())`."""
        return {name: value for name, value in vars(self).items() if name != "observations"}


def learn_inverse_models(
    data: DataLike | Sequence[DataLike],
    env: EnvLike | None = None,
    *,
    model: str = "counts",
    first_only: bool = False,
    seed: int = 0,
    monitor: Monitor | None = None,
    trainer: Mapping[str, Any] | None = None,
) -> LearnedModels:
    """Estimate p(a | s, s'), π and p(a, a' | s, s''), or with `first_only` p(a | s, s'').

    The experience must come from one policy that looks only at the state: otherwise the second
    action depends on the first, and the two models belong to no common π.

    Args:
        env: Gives the spaces. It is never stepped.
        model: `counts`, or `neural` to let similar observations share their labels.
        trainer: Options for Lightning's `Trainer`.
    """
    if model not in ("counts", "neural"):
        raise InvmdpError(f"unknown model {model!r}; choose from counts, neural")
    source = Source.of(env, data)
    assert source.data is not None
    source.data.require_successors()
    k = len(discrete_actions(source.action_space))
    rows, steps = _number_states(source.data)
    d = len(rows)
    check_memory(
        _BYTES_PER_ENTRY * d * d * k * (1 if first_only else k),
        f"dense two-step models of {d:,} distinct observations",
        "encode them as fewer states first",
    )
    single = _count(
        d, k, steps.observations, steps.next_observations, steps.actions, steps.labelled
    )
    double = _count_windows(steps, d, k, first_only)
    context = FitContext(
        source.observation_space, lambda: rows, seed, monitor or Monitor(), trainer or {}
    )
    inverse, counts = _estimate(single, context if model == "neural" else None, "inverse")
    inverse2, counts2 = _estimate(double, context if model == "neural" else None, "inverse2")
    tries, hidden = single.per_source(single.labelled), single.unlabelled.any()
    samples = _dense(single, single.labelled.sum(axis=1) + single.unlabelled, 0.0)
    return LearnedModels(
        observations=rows,
        inverse=inverse,
        policy=estimate_policy(tries)[0] if hidden else normalised(tries),
        inverse2=inverse2 if first_only else inverse2.reshape(k, k, d, d),
        counts={1: counts, 2: counts2},
        successors=samples if same_policy(single) else None,
    )


def _number_states(experience: Transitions) -> tuple[Array, Transitions]:
    """The distinct rows, and the experience with each row replaced by its place among them."""
    both = np.concatenate([experience.observations, experience.next_observations])
    flat = np.ascontiguousarray(both.reshape(len(both), -1) + both.dtype.type(0))
    keys = flat.view(f"V{flat.shape[1] * flat.itemsize}").ravel()
    _, first, ids = np.unique(keys, return_index=True, return_inverse=True)
    order = np.lexsort(flat[first].T[::-1])
    before, after = np.argsort(order)[ids].reshape(2, -1)
    return both[first[order]], replace(experience, observations=before, next_observations=after)


def _count_windows(steps: Transitions, d: int, k: int, first_only: bool) -> PairCounts:
    """Every two consecutive steps of an episode, as a pair (s, s'') with a class."""
    first = np.flatnonzero(steps.continues())
    start, end = steps.observations[first], steps.next_observations[first + 1]
    actions, known = steps.actions[first].astype(np.int64), steps.labelled[first]
    if not first_only:
        actions, known = actions * k + steps.actions[first + 1], known & steps.labelled[first + 1]
    if not known.any():
        needed = "its first action" if first_only else "both actions"
        raise InvmdpError(
            f"no two consecutive steps of an episode have {needed} known; "
            "keep the rows in the order in which they happened, and label more of them"
        )
    return _count(d, k if first_only else k * k, start, end, actions, known)


def _count(d: int, classes: int, start: Ints, end: Ints, labels: Ints, known: Bools) -> PairCounts:
    pairs, row = np.unique(start * d + end, return_inverse=True)
    places = row * (classes + 1) + np.where(known, labels.astype(np.int64) + 1, 0)
    table = np.bincount(places, minlength=len(pairs) * (classes + 1)).reshape(len(pairs), -1)
    return PairCounts(d, pairs // d, pairs % d, table[:, 1:] * 1.0, table[:, 0] * 1.0)


def _estimate(pairs: PairCounts, context: FitContext | None, name: str) -> tuple[Floats, Floats]:
    """The model `[class, s, end]` on the pairs that occurred, and each pair's weight."""
    weights = pairs.labelled.sum(axis=1)
    if context is None:
        # A pair with no label is possible all the same. Its uniform guess has no weight.
        classes = normalised(pairs.labelled + (weights == 0)[:, None])
    else:
        from .generalising import predict_classes

        classes, prior_samples = predict_classes(pairs, context, name)
        weights = weights + min(prior_samples, weights.mean())
    return np.moveaxis(_dense(pairs, classes, np.nan), 2, 0), _dense(pairs, weights, 0.0)


def _dense(pairs: PairCounts, values: Floats, elsewhere: float) -> Floats:
    dense = np.full((pairs.n_sources, pairs.n_sources, *values.shape[1:]), elsewhere)
    dense[pairs.source, pairs.successor] = values
    return dense
