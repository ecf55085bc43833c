"""Finding one world that fits, and then others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....contracts.arrays import Bools, Floats
from .evidence import Evidence
from .misfit import residual
from .nonlinear import Problem, advance, descend
from .records import Solution
from .solutions import SolutionSet
from .tangent import Tangent, tangent_at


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

    def __init__(
        self, evidence: Evidence, solutions: SolutionSet, rng: np.random.Generator
    ) -> None:
        self._evidence, self._solutions, self._rng = evidence, solutions, rng
        self._problem = Problem.exact(evidence, solutions)
        self._restarts = min(2000 // max(solutions.dimension, 1), 6)

    def measure(self, joint: Floats) -> Fit:
        policy = self._evidence.policy
        taken = joint if policy is None else joint * (policy > 0)[:, :, None]
        return Fit(taken, residual(joint, self._evidence))

    def fits(self, fit: Fit) -> bool:
        return fit.residual <= self._evidence.precision.fit

    def settle(self, chain: Floats, effort: float = 1.0) -> Fit:
        """Descend from the J `chain`, among the one-step solutions."""
        precision = self._evidence.precision
        fit = self.measure(self._problem.joint(descend(self._problem, chain, effort)))
        noise_limited = precision.fit < fit.residual < 1e4 * precision.noise
        return self.polish(fit, effort) if noise_limited else fit

    def polish(self, fit: Fit, effort: float = 1.0) -> Fit:
        """Least squares over all of W, for input that no one-step solution fits exactly."""
        problem = Problem.approximate(self._evidence)
        lifted = fit.joint + min(fit.residual, 1.0) * 0.01 * fit.joint.mean()
        start = lifted.reshape(problem.polytopes.support.shape)
        return self.measure(problem.joint(descend(problem, start, effort / 2)))

    def restart(self, best: Fit) -> Fit:
        """Descend from random starts until one fits, and return the best so far."""
        for _ in range(self._restarts):
            if self.fits(best):
                break
            best = min(best, self.settle(self._random_start()), key=lambda fit: fit.residual)
        return best

    def tangent(self, fit: Fit) -> Tangent:
        return tangent_at(self._problem, fit.joint.sum(1), self._evidence.precision, self._rng)

    def nearby(self, fit: Fit, tangent: Tangent) -> list[Fit]:
        """Another solution, reached by stepping along the tangent and descending again."""
        chain = fit.joint.sum(1)
        unit = tangent.direction / max(np.abs(tangent.direction).max(), 1e-300)
        stride = chain.flat[np.abs(unit).argmax()] / 2 + 0.01
        for length in (stride, -stride / 4):
            moved = self.settle(advance(self._problem.polytopes, chain, length * unit), effort=0.15)
            if self._differs(moved, fit):
                return [moved]
        return []

    def unfolded(self, fit: Fit) -> list[Fit]:
        """Another solution, in which a random action-free chain moves between twin states.

        Maximum entropy treats twins alike. The solution set crosses itself at such a world: the
        nullity overstates its dimension, and most tangent directions lead nowhere.
        """
        twins = self._twins()
        place = np.tril(twins, -1).sum(1)
        if not place.any():
            return []
        free = self._rng.uniform(0.1, 1.0, (place.max() + 1,) * 2) + np.eye(place.max() + 1)
        shares = free[np.ix_(place, place)]
        moved = self.settle(fit.joint.sum(1) @ twins * shares / (shares @ twins), effort=0.15)
        return [moved] if self._differs(moved, fit) else []

    def distant(self, fit: Fit) -> list[Fit]:
        """Other solutions, reached from random starts. Only small worlds are searched so."""
        starts = [self._random_start() for _ in range(self._restarts if self._restarts > 3 else 0)]
        found = (self.settle(start, effort=0.05) for start in starts)
        return [other for other in found if self._differs(other, fit)]

    def _twins(self) -> Bools:
        """[s, t]: whether B is the same into both, as where only an action-free factor differs."""
        inverse = self._evidence.one_step.probability
        weights = self._rng.dirichlet(np.ones(inverse[..., 0].size))
        marks = weights @ inverse.reshape(len(weights), -1)
        return np.asarray(np.abs(marks[:, None] - marks) <= self._evidence.precision.noise)

    def _differs(self, other: Fit, fit: Fit) -> bool:
        distinct = self._evidence.precision.distinct
        return self.fits(other) and other.solution.distance(fit.solution) > distinct

    def _random_start(self) -> Floats:
        centre = self._solutions.centre
        return self._solutions.polytopes.project(centre * self._rng.exponential(size=centre.shape))
