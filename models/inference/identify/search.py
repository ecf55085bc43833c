"""Finding one world that fits the given models, and then a second one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....contracts.arrays import Bools, Floats
from .inputs import Inputs
from .misfit import residual
from .nonlinear import Problem, advance, descend
from .polytope import SMALLEST
from .records import Solution
from .solutions import SolutionSet
from .tangent import Tangent, tangent_at

_MAX_RESTARTS, _RESTART_DIMENSIONS = 6, 2000
"""Restarts times the dimension stay below the second number, since large descents are slow."""
_FEW_RESTARTS = 3
"""A world that can afford no more restarts than this is not searched for distant solutions."""
_NEARBY_EFFORT, _DISTANT_EFFORT = 0.15, 0.05
"""Shares of a descent's budget for a second solution, which may well not exist."""
_NOISE_LIMITED = 1e4
"""A residual within this factor of the noise may come from errors in the one-step model."""
_LIFT = 0.01
"""Zeros of W start at this share of the residual times W's mean, so that they can move."""
_LEAST_STRIDE = 0.01
"""A step along the tangent must be long enough to end at a distinct solution."""


@dataclass(frozen=True, eq=False)
class Fit:
    joint: Floats
    """W, as [s, a, s']."""
    residual: float

    @cached_property
    def solution(self) -> Solution:
        return Solution.from_joint(self.joint)


class Search:
    """Runs the non-linear solver from chosen starts."""

    def __init__(self, inputs: Inputs, solutions: SolutionSet, rng: np.random.Generator) -> None:
        self._inputs, self._solutions, self._rng = inputs, solutions, rng
        self._problem = Problem.exact(inputs, solutions)
        self._restarts = min(_RESTART_DIMENSIONS // max(solutions.dimension, 1), _MAX_RESTARTS)

    def measure(self, joint: Floats) -> Fit:
        policy = self._inputs.policy
        taken = joint if policy is None else joint * (policy > 0)[:, :, None]
        return Fit(taken, residual(joint, self._inputs))

    def fits(self, fit: Fit) -> bool:
        return fit.residual <= self._inputs.precision.fit

    def descend_from(self, chain: Floats, effort: float = 1.0) -> Fit:
        """Descend from the J `chain`, among the one-step solutions."""
        precision = self._inputs.precision
        fit = self.measure(self._problem.joint(descend(self._problem, chain, effort)))
        noise_limited = precision.fit < fit.residual < _NOISE_LIMITED * precision.noise
        return self.polish(fit, effort) if noise_limited else fit

    def polish(self, fit: Fit, effort: float = 1.0) -> Fit:
        """Least squares over all of W, for input that no one-step solution fits exactly."""
        problem = Problem.approximate(self._inputs)
        lifted = fit.joint + min(fit.residual, 1.0) * _LIFT * fit.joint.mean()
        start = lifted.reshape(problem.polytopes.support.shape)
        return self.measure(problem.joint(descend(problem, start, effort / 2)))

    def restart(self, best: Fit) -> Fit:
        """Descend from random starts until one fits, and return the best so far."""
        for _ in range(self._restarts):
            if self.fits(best):
                break
            best = min(best, self.descend_from(self._random_start()), key=lambda fit: fit.residual)
        return best

    def tangent(self, fit: Fit) -> Tangent:
        return tangent_at(self._problem, fit.joint.sum(1), self._inputs.precision, self._rng)

    def nearby(self, fit: Fit, tangent: Tangent) -> list[Fit]:
        """Another solution, reached by stepping along the tangent and descending again."""
        chain = fit.joint.sum(1)
        unit = tangent.direction / max(np.abs(tangent.direction).max(), SMALLEST)
        stride = chain.flat[np.abs(unit).argmax()] / 2 + _LEAST_STRIDE
        for length in (stride, -stride / 4):
            moved = self.descend_from(
                advance(self._problem.polytopes, chain, length * unit), _NEARBY_EFFORT
            )
            if self._differs(moved, fit):
                return [moved]
        return []

    def across_duplicates(self, fit: Fit) -> list[Fit]:
        """Another solution, in which a random action-free chain moves between duplicate states.

        Maximum entropy treats duplicates alike. The solution set crosses itself at such a world:
        the nullity overstates its dimension, and most tangent directions lead nowhere.
        """
        duplicates = self._duplicates()
        place = np.tril(duplicates, -1).sum(1)
        if not place.any():
            return []
        free = self._rng.uniform(0.1, 1.0, (place.max() + 1,) * 2) + np.eye(place.max() + 1)
        shares = free[np.ix_(place, place)]
        moved = self.descend_from(
            fit.joint.sum(1) @ duplicates * shares / (shares @ duplicates), _NEARBY_EFFORT
        )
        return [moved] if self._differs(moved, fit) else []

    def distant(self, fit: Fit) -> list[Fit]:
        """Other solutions, reached from random starts. Only small worlds are searched so."""
        if self._restarts <= _FEW_RESTARTS:
            return []
        starts = [self._random_start() for _ in range(self._restarts)]
        found = (self.descend_from(start, _DISTANT_EFFORT) for start in starts)
        return [other for other in found if self._differs(other, fit)]

    def _duplicates(self) -> Bools:
        """[s, t]: whether B is the same into both, as where only an action-free factor differs."""
        inverse = self._inputs.one_step.probability
        weights = self._rng.dirichlet(np.ones(inverse[..., 0].size))
        marks = weights @ inverse.reshape(len(weights), -1)
        return np.asarray(np.abs(marks[:, None] - marks) <= self._inputs.precision.noise)

    def _differs(self, other: Fit, fit: Fit) -> bool:
        distinct = self._inputs.precision.distinct
        return self.fits(other) and other.solution.distance(fit.solution) > distinct

    def _random_start(self) -> Floats:
        centre = self._solutions.centre
        return self._solutions.polytopes.project(centre * self._rng.exponential(size=centre.shape))
