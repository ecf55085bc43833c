"""The given inverse models, checked and laid out as [state, class, end], and their precision."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from ....contracts.arrays import Array, Bools, Floats
from ....contracts.errors import InvmdpError
from ....contracts.limits import check_memory
from . import checks

_LONGEST = 30
_WORKING_COPIES = 8


@dataclass(frozen=True)
class Precision:
    """How exact the input is, and every threshold that follows from that."""

    rounding: float
    """Relative error of an entry."""
    tolerance: float = 0.0
    """Absolute error of an entry."""

    @property
    def noise(self) -> float:
        return self.rounding + self.tolerance

    @property
    def fit(self) -> float:
        """The largest residual of a solution."""
        return max(1e-9, 30 * self.rounding + 3 * self.tolerance)

    @property
    def accuracy(self) -> float:
        """The largest error bound of a determined answer: half the digits kept, at most 6 lost."""
        return min(1e6 * self.noise, sqrt(self.noise))

    @property
    def distinct(self) -> float:
        """The least difference between two solutions that really differ."""
        return max(1e-4, 2 * self.accuracy)

    def slack(self, equations: int) -> float:
        """A norm that the violation of so many equations cannot reach by noise alone."""
        return max(1e-5, 30 * self.rounding) + 3 * self.tolerance * sqrt(equations)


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

    def first_actions(self, n_actions: int) -> "GivenModel":
        """The same model with all later actions summed out."""
        n_states = len(self.defined)
        summed = self.probability.reshape(n_states, n_actions, -1, n_states).sum(2)
        return replace(self, probability=summed, first_only=True)


@dataclass(frozen=True)
class Evidence:
    """Everything that is known about a world."""

    one_step: GivenModel
    longer: tuple[GivenModel, ...]
    policy: Floats | None
    """[state, action]; a state that has no successor has a row of zeros."""
    precision: Precision
    successors: Floats | None = None
    """[state, successor]: how often each transition was seen, with or without its action."""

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

    def coarsened(self, residual: float) -> "Evidence":
        """Put a residual up to 1e-6 down to digits that the input lost before it was handed in."""
        if not 30 * self.precision.noise < residual <= 1e-6:
            return self
        return replace(self, precision=replace(self.precision, tolerance=residual))

    def as_rounded(self) -> "Evidence":
        """Allow half a unit in the last place, if a model looks rounded to a few decimals.

        Row sums do not always show this: with two actions the two errors cancel.
        """
        precision = self.precision
        places = (checks.decimal_places(m.probability, precision.rounding) for m in self.models)
        error = max((0.5 * 10.0**-n for n in places if n), default=0.0)
        if error <= precision.tolerance:
            return self
        return replace(self, precision=replace(precision, tolerance=error))

    def reach(self, steps: int) -> Bools:
        """[state, end]: whether a path of exactly so many steps joins them."""
        reached, step = self.support, self.support.astype(np.float32)
        for _ in range(steps - 1):
            reached = reached @ step > 0
        return reached


def read_evidence(
    inverse: ArrayLike,
    policy: ArrayLike | None,
    longer: Mapping[int, ArrayLike],
    tolerance: float = 0.0,
) -> Evidence:
    """Check the arrays and measure their precision. `longer` maps horizons to inverse models."""
    if not 0 <= tolerance < 1:
        raise InvmdpError(f"tolerance must be at least 0 and below 1, not {tolerance}")
    arrays = _shaped_arrays(inverse, longer)
    read = [_read_model(horizon, array, tolerance) for horizon, array in arrays.items()]
    models, precisions = [model for model, _ in read], [precision for _, precision in read]
    rows = None
    if policy is not None:
        rows, precision = read_policy(policy, models[0].probability.sum(2) > 0, tolerance)
        precisions.append(precision)
    rounding = max(precision.rounding for precision in precisions)
    departure = max(precision.tolerance for precision in precisions)
    tolerance = max(tolerance, departure if departure > 4 * rounding else 0.0)
    return Evidence(models[0], tuple(models[1:]), rows, Precision(rounding, tolerance))


def read_policy(policy: ArrayLike, moves: Bools, tolerance: float) -> tuple[Floats, Precision]:
    """Check π[s, a], at those states that have one of the `moves` [state, action]."""
    array, live = checks.numeric("policy", policy), np.asarray(moves.any(1))
    checks.check_shape("policy", array, ("[s, a]", moves.shape))
    rounding = checks.rounding_error(array)
    slack = moves.shape[1] * tolerance + rounding
    departure = checks.check_distributions("policy", array, (1,), slack, needed=live)
    return np.where(live[:, None], array, 0).astype(np.float64), Precision(rounding, departure)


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
        if not 2 <= horizon <= _LONGEST:
            raise InvmdpError(f"a longer model's horizon must be 2 to {_LONGEST}, not {horizon}")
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


def _read_model(horizon: int, array: Array, tolerance: float) -> tuple[GivenModel, Precision]:
    n_states, action_axes = array.shape[-1], tuple(range(array.ndim - 2))
    flat = array.reshape(-1, n_states, n_states)
    rounding = checks.rounding_error(array)
    slack = len(flat) * tolerance + rounding
    departure = checks.check_distributions(model_name(horizon), array, action_axes, slack)
    defined = ~np.isnan(flat[0])
    if horizon == 1 and not defined.any():
        raise InvmdpError("inverse is NaN everywhere; define it wherever s' can follow s")
    probability = np.array(flat.transpose(1, 0, 2), dtype=np.float64, order="C")
    np.copyto(probability, 0.0, where=~defined[:, None])
    model = GivenModel(horizon, probability, defined, first_only=array.ndim < horizon + 2)
    return model, Precision(rounding, departure)
