"""Levenberg-Marquardt on the inverse models' residuals, inside the polytopes of valid worlds.

Steps solve the Gauss-Newton equations without forming them: one product with the matrix costs a
few products of d × d matrices, where the matrix itself has d⁴ entries.
"""

import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ....contracts.arrays import Floats
from .evidence import Evidence, GivenModel
from .krylov import conjugate_gradients
from .misfit import Linear, Misfit, inverse_misfit, successor_misfit
from .polytope import Polytopes
from .solutions import SolutionSet

_ITERATIONS = 300
_CORRECTIONS = 3
_OPERATIONS = 6e11
"""The work after which one descent gives up, so that a hopeless problem ends in seconds."""


@dataclass(frozen=True)
class Problem:
    """A loss over points x in `polytopes`. W is B ⊙ x if `inverse` is given, and else x itself."""

    polytopes: Polytopes
    models: tuple[GivenModel, ...]
    inverse: Floats | None = None
    successors: Floats | None = None

    @classmethod
    def exact(cls, evidence: Evidence, solutions: SolutionSet) -> "Problem":
        """Search J among the one-step solutions, for EqIM(i) at the longer horizons."""
        return cls(solutions.polytopes, evidence.longer, evidence.one_step.probability)

    @classmethod
    def approximate(cls, evidence: Evidence) -> "Problem":
        """Search all of W, so that the errors of the one-step model are fitted as well."""
        d, k = len(evidence.support), evidence.n_actions
        support = np.repeat(evidence.support[:, None], k, axis=1)
        if evidence.policy is None:
            polytopes = Polytopes.simplices(support.reshape(d, k * d), np.ones(d))
        else:
            polytopes = Polytopes.simplices(support.reshape(d * k, d), evidence.policy.ravel())
        if evidence.one_step.counts is None:
            return cls(polytopes, evidence.models)
        # A pair with an estimate can occur: a small pseudo-count keeps its J off zero.
        seen = evidence.support * 0.02 if evidence.successors is None else evidence.successors
        return cls(polytopes, evidence.models, successors=seen)

    def joint(self, points: Floats) -> Floats:
        if self.inverse is not None:
            return self.inverse * points[:, None]
        d = len(self.models[0].defined)
        return points.reshape(d, -1, d)

    def pull(self, slope: Floats) -> Floats:
        """The transpose of `joint`."""
        if self.inverse is not None:
            return np.asarray(np.einsum("sat,sat->st", self.inverse, slope))
        return slope.reshape(self.polytopes.support.shape)

    def misfit(self, points: Floats) -> Misfit:
        joint = self.joint(points)
        terms = [inverse_misfit(joint, model) for model in self.models]
        if self.successors is not None:
            terms.append(successor_misfit(joint, self.successors))
        return reduce(operator.add, terms)

    def restrict(self, curvature: Linear, scale: Floats, tangent: Linear) -> Linear:
        """A `curvature` in W, as one in the z that move x by `scale` ⊙ z along the polytopes."""
        return lambda z: tangent(scale * self.pull(curvature(self.joint(scale * tangent(z)))))

    @property
    def product_budget(self) -> int:
        """How many products with the Gauss-Newton matrix one descent may use."""
        d = len(self.models[0].defined)
        entries = sum(model.probability.size for model in self.models)
        cost = entries * (8 * d + 500) + 20_000 * self.polytopes.support.size
        return int(np.clip(_OPERATIONS / cost, 200, 20_000))


def descend(problem: Problem, start: Floats, effort: float = 1.0) -> Floats:
    """Minimise the loss from `start`, until the residuals are rounding or progress ends."""
    points = problem.polytopes.project(start)
    misfit, damping, budget = problem.misfit(points), 1.0, int(effort * problem.product_budget)
    floor = 1e-31 * sum(model.defined.sum() for model in problem.models)
    losses = [misfit.loss]
    for _ in range(_ITERATIONS):
        if misfit.loss <= floor or budget <= 0 or damping > 1e8 or _stalled(losses):
            break
        trial, promised, used = _step(problem, points, misfit, damping, budget)
        after, budget = problem.misfit(trial), budget - used - 2
        if not promised > 1e-7 * misfit.loss:
            break
        for _ in range(_CORRECTIONS):
            if misfit.loss - after.loss > 0.5 * promised or budget <= 0:
                break
            # In a curved valley a good step climbs the wall; come down before judging it.
            trial, _, used = _step(problem, trial, after, max(damping, 0.01), budget)
            after, budget = problem.misfit(trial), budget - used - 2
        gain = (misfit.loss - after.loss) / promised
        damping *= 4 if not gain > 0.25 else 0.25 if gain > 0.6 else 1
        if gain > 0:
            points, misfit = trial, after
        losses.append(misfit.loss)
    return points


def _stalled(losses: list[float]) -> bool:
    patience, least_gain = (3, 0.5) if losses[-1] < 1e-22 else (12, 0.005)
    return len(losses) > patience and losses[-1] > (1 - least_gain) * losses[-1 - patience]


def _step(
    problem: Problem, points: Floats, misfit: Misfit, damping: float, budget: int
) -> tuple[Floats, float, int]:
    """The damped Gauss-Newton step, the decrease that it promises, and the products it used."""
    # Small probabilities move by less. Likelihoods take Fisher's metric; squares go halfway.
    scale = points ** (0.25 if problem.successors is None else 0.5)
    tangent = problem.polytopes.tangent(scale)
    slope = tangent(tangent(scale * problem.pull(misfit.gradient)))
    matrix = problem.restrict(misfit.curvature, scale, tangent)
    # Damping in proportion to the slope fades at a solution, even at one that is not isolated.
    ridge = damping * float(np.linalg.norm(slope)) / np.sqrt(len(points))
    z, used = conjugate_gradients(matrix, -slope, ridge, 0.1, min(budget, 1000))
    promised = 0.5 * float(ridge * np.vdot(z, z) - np.vdot(slope, z))
    return advance(problem.polytopes, points, scale * tangent(z)), promised, used


def advance(polytopes: Polytopes, points: Floats, move: Floats) -> Floats:
    """points + move, bent away from zero wherever it would more than halve an entry."""
    bent = move < -points / 2
    return polytopes.project(
        np.where(bent, points**2 / np.where(bent, -4 * move, 1), points + move)
    )
