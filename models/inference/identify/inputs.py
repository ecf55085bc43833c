"""The given inverse models, checked and laid out as [state, class, end]."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ....contracts.arrays import Array, Bools, Floats
from ....contracts.errors import InvmdpError
from ....contracts.limits import check_memory
from . import checks
from .granularity import Granularity, common_denominator
from .precision import Precision

_MAX_HORIZON = 30
"""A sequence model has an axis for each step, and numpy has few more."""
_WORKING_COPIES = 8
"""About how many arrays of the input's size the solvers hold at once."""
_MOST_LOST = 1e-6
"""A residual up to this is put down to digits lost on the way, as by a pass through float32."""
_CHOSEN_DENOMINATOR = 20
"""A policy in fractions no finer than this was chosen by hand, not estimated."""
_LEAST_HIDDEN = 1000
"""Any short decimals are frequencies in a few dozen samples, which would excuse any misfit."""
_SUM_ROUNDINGS = 4
"""The rounding errors that a normalised distribution's sum may show."""
_MOST_PAIR_ROUNDING = 0.05
"""Two entries round in opposite ways, so a pair that is a tenth off was mistyped."""
_MOST_ROUNDED_AWAY = 0.25
"""A sum that is further from one is a mistake, however few its digits."""


@dataclass(frozen=True)
class GivenModel:
    """p(class | state, end) after `horizon` steps; a class is a sequence or a first action."""

    horizon: int
    probability: Floats
    """[state, class, end], 0 where undefined."""
    defined: Bools
    """[state, end]."""
    first_only: bool = False
    counts: Floats | None = None
    """[state, end]: the samples behind each distribution, if it was estimated."""
    granularity: Granularity = field(default_factory=Granularity)

    def implied_counts(self) -> Floats:
        """[state, end]: the fewest samples that give these frequencies; ∞ if they are none."""
        counts, shown = np.zeros(self.defined.shape), self.granularity
        rounded = max(shown.hidden_samples, _LEAST_HIDDEN)
        counts[self.defined] = rounded if shown.samples is None else shown.samples.clip(max=rounded)
        return counts

    def first_actions(self, n_actions: int) -> "GivenModel":
        """The same model with all later actions summed out."""
        n_states = len(self.defined)
        summed = self.probability.reshape(n_states, n_actions, -1, n_states).sum(2)
        return replace(self, probability=summed, first_only=True)


@dataclass(frozen=True)
class Inputs:
    """The given inverse models and policy, with their precision."""

    one_step: GivenModel
    longer: tuple[GivenModel, ...]
    policy: Floats | None
    """[state, action]; a state that has no successor has a row of zeros."""
    precision: Precision
    successors: Floats | None = None
    """[state, successor]: how often each transition was seen, with or without its action."""
    policy_granularity: Granularity = field(default_factory=Granularity)

    @property
    def granularities(self) -> list[Granularity]:
        return [self.policy_granularity, *(model.granularity for model in self.models)]

    @property
    def looks_exact(self) -> bool:
        return not any(granularity.error for granularity in self.granularities)

    @property
    def may_hide_samples(self) -> bool:
        return any(granularity.coarse is not None for granularity in self.granularities)

    @property
    def sums_to_one(self) -> bool:
        return all(granularity.sums_to_one for granularity in self.granularities)

    @property
    def deterministic(self) -> Bools:
        """[state]: whether no action has two successors."""
        return np.asarray((np.count_nonzero(self.one_step.probability, 2) <= 1).all(1))

    @property
    def models(self) -> tuple[GivenModel, ...]:
        return (self.one_step, *self.longer)

    @property
    def support(self) -> Bools:
        return self.one_step.defined

    @property
    def live(self) -> Bools:
        """[state]: whether it has a successor."""
        return np.asarray(self.support.any(1))

    @property
    def n_actions(self) -> int:
        return int(self.one_step.probability.shape[1])

    def coarsened(self, residual: float) -> "Inputs":
        """With a small unexplained residual as the tolerance; otherwise these very inputs."""
        if self.precision.explains(residual) or residual > _MOST_LOST:
            return self
        return replace(self, precision=replace(self.precision, tolerance=residual))

    def reach(self, steps: int) -> Bools:
        """[state, end]: whether a path of exactly so many steps joins them."""
        reached, step = self.support, self.support.astype(np.float32)
        for _ in range(steps - 1):
            reached = reached @ step > 0
        return reached


def read_inputs(
    inverse: ArrayLike,
    policy: ArrayLike | None,
    longer: Mapping[int, ArrayLike],
    tolerance: float = 0.0,
    exact: bool = False,
) -> Inputs:
    """Check the arrays and measure their precision. `longer` maps horizons to inverse models."""
    if not 0 <= tolerance < 1:
        raise InvmdpError(f"tolerance must be at least 0 and below 1, not {tolerance}")
    arrays = _shaped_arrays(inverse, longer)
    read = [_read_model(horizon, array, tolerance, exact) for horizon, array in arrays.items()]
    models, precisions = [model for model, _ in read], [precision for _, precision in read]
    rows, granularity = None, Granularity()
    if policy is not None:
        moves = models[0].probability.sum(2) > 0
        rows, precision, granularity = read_policy(policy, moves, tolerance, exact)
        precisions.append(precision)
    rounding = max(precision.rounding for precision in precisions)
    departure = max(precision.tolerance for precision in precisions)
    precision = Precision(rounding, max(tolerance, departure))
    return Inputs(models[0], tuple(models[1:]), rows, precision, policy_granularity=granularity)


def read_policy(
    policy: ArrayLike, moves: Bools, tolerance: float, exact: bool
) -> tuple[Floats, Precision, Granularity]:
    """Check π[s, a], at those states that have one of the `moves` [state, action]."""
    array, live = checks.numeric("policy", policy), np.asarray(moves.any(1))
    checks.check_shape("policy", array, ("[s, a]", moves.shape))
    precision, shown = _check("policy", array, (1,), array[live], tolerance, exact, needed=live)
    if shown.samples is not None:
        same_everywhere = len(np.unique(array[live], axis=0)) == 1
        if same_everywhere or common_denominator(shown.samples) <= _CHOSEN_DENOMINATOR:
            shown = Granularity()
    return np.where(live[:, None], array, 0).astype(np.float64), precision, shown


def _check(
    name: str,
    array: Array,
    axes: tuple[int, ...],
    distributions: Array,
    tolerance: float,
    exact: bool,
    needed: Bools | None = None,
) -> tuple[Precision, Granularity]:
    """Check the sums over `axes`. A departure that rounding does not explain is a tolerance."""
    checks.check_entries(name, array, undefined=True)
    rounding, n_classes = checks.rounding_error(array), distributions.shape[1]
    shown = Granularity()
    if not (exact or np.isnan(distributions).any()):
        shown = Granularity.of(distributions.astype(np.float64, copy=False), rounding)
    if tolerance:
        shown = replace(shown, coarse=None)
    digits = min(n_classes / 2 * shown.unit, _MOST_ROUNDED_AWAY)
    if n_classes == 2:
        digits = min(digits, _MOST_PAIR_ROUNDING)
    slack = n_classes * tolerance + digits + rounding
    departure = checks.check_distributions(name, array, axes, slack, needed)
    explained = departure <= digits + _SUM_ROUNDINGS * rounding
    return Precision(rounding, 0.0 if explained else departure), shown


def read_counts(name: str, counts: ArrayLike, n_states: int) -> Floats:
    array = checks.numeric(name, counts)
    checks.check_shape(name, array, ("[s, s']", (n_states, n_states)))
    checks.check_entries(name, array, undefined=False)
    return array.astype(np.float64)


def model_name(horizon: int) -> str:
    return "inverse" if horizon == 1 else f"inverse{horizon}"


def _shaped_arrays(inverse: ArrayLike, longer: Mapping[int, ArrayLike]) -> dict[int, Array]:
    arrays = {1: checks.numeric("inverse", inverse)}
    checks.check_cube("inverse", arrays[1])
    k, d, _ = arrays[1].shape
    for horizon in sorted(longer):
        if not 2 <= horizon <= _MAX_HORIZON:
            raise InvmdpError(
                f"a longer model's horizon must be 2 to {_MAX_HORIZON}, not {horizon}"
            )
        name = model_name(horizon)
        arrays[horizon] = checks.numeric(name, longer[horizon])
        sequences = (f"[{'a, ' * horizon}s, end]", (k,) * horizon + (d, d))
        checks.check_shape(name, arrays[horizon], sequences, ("[a, s, end]", (k, d, d)))
    check_memory(
        8.0 * _WORKING_COPIES * sum(array.size for array in arrays.values()),
        f"inference on dense arrays for {d:,} states and {k:,} actions",
        "merge states, or use the sparse one-step solver in invmdp.models.inference.one_step",
    )
    return arrays


def _read_model(
    horizon: int, array: Array, tolerance: float, exact: bool
) -> tuple[GivenModel, Precision]:
    n_states, action_axes = array.shape[-1], tuple(range(array.ndim - 2))
    flat = array.reshape(-1, n_states, n_states)
    defined = ~np.isnan(flat[0])
    name, distributions = model_name(horizon), flat[:, defined].T
    precision, shown = _check(name, array, action_axes, distributions, tolerance, exact)
    if horizon == 1 and not defined.any():
        raise InvmdpError("inverse is NaN everywhere; define it wherever s' can follow s")
    probability = np.array(flat.transpose(1, 0, 2), dtype=np.float64, order="C")
    np.copyto(probability, 0.0, where=~defined[:, None])
    first_only = array.ndim < horizon + 2
    return GivenModel(horizon, probability, defined, first_only, granularity=shown), precision
