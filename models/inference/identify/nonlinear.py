"""Levenberg-Marquardt on the inverse models' residuals, inside the polytopes of valid worlds.

Steps solve the Gauss-Newton equations without forming them: one product with the matrix costs a
few products of d × d matrices, where the matrix itself has d⁴ entries.
"""

import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ....contracts.arrays import Floats
from .inputs import GivenModel, Inputs
from .krylov import conjugate_gradients
from .misfit import Linear, Misfit, inverse_misfit, successor_misfit
from .polytope import Polytopes
from .solutions import SolutionSet

_ITERATIONS = 300
"""Descents that converge take a few dozen."""
_CORRECTIONS = 3
"""Further steps from a poor trial point before it is judged."""
_OPERATIONS = 6e11
"""The work after which one descent gives up, so that a hopeless problem ends in seconds."""
_MIN_PRODUCTS, _MAX_PRODUCTS = 200, 20_000
"""The largest problems still get a few steps, and the smallest do not run on for long."""
_ENTRY_OVERHEAD, _UNKNOWN_OVERHEAD = 500, 20_000
"""What a product costs beside its multiplications, for each given entry and each unknown."""
_SEEN_PSEUDO_COUNT = 0.02
"""A pair with an estimate can occur. This keeps its J off zero, and weighs less than a sample."""
_ROUNDING_LOSS = 1e-31
"""The squared rounding error of float64, for each pair."""
_NEARLY_ROUNDING = 1e-22
"""Below this loss convergence is quadratic, so slow progress means that only rounding is left."""
_PATIENCE_NEAR, _PATIENCE_FAR = (3, 0.5), (12, 0.005)
"""Steps, and the share of the loss that they must remove, below and above that loss."""
_LEAST_PROMISE = 1e-7
"""A step that promises less than this share of the loss marks a local minimum."""
_POOR_GAIN, _FAIR_GAIN, _GOOD_GAIN = 0.25, 0.5, 0.6
"""Shares of the promised decrease, as in trust regions: damp more, do not correct, damp less."""
_DAMPING_FACTOR, _CORRECTION_DAMPING, _MAX_DAMPING = 4, 0.01, 1e8
"""Damping changes by the first; corrections keep the second; past the third, steps are nothing."""
_CG_TOLERANCE, _CG_STEPS = 0.1, 1000
"""An inexact Newton step is nearly as good as an exact one, and far cheaper."""


@dataclass(frozen=True)
class Problem:
    """A loss over points x in `polytopes`. W is B ⊙ x if `inverse` is given, and else x itself."""

    polytopes: Polytopes
    models: tuple[GivenModel, ...]
    inverse: Floats | None = None
    successors: Floats | None = None

    @classmethod
    def exact(cls, inputs: Inputs, solutions: SolutionSet) -> "Problem":
        """Search J among the one-step solutions, for one that fits the longer models."""
        return cls(solutions.polytopes, inputs.longer, inputs.one_step.probability)

    @classmethod
    def approximate(cls, inputs: Inputs) -> "Problem":
        """Search all of W, so that the errors of the one-step model are fitted as well."""
        d, k = len(inputs.support), inputs.n_actions
        support = np.repeat(inputs.support[:, None], k, axis=1)
        if inputs.policy is None:
            polytopes = Polytopes.simplices(support.reshape(d, k * d), np.ones(d))
        else:
            polytopes = Polytopes.simplices(support.reshape(d * k, d), inputs.policy.ravel())
        if inputs.one_step.counts is None:
            return cls(polytopes, inputs.models)
        seen = (
            inputs.support * _SEEN_PSEUDO_COUNT if inputs.successors is None else inputs.successors
        )
        return cls(polytopes, inputs.models, successors=seen)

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
        cost = entries * (8 * d + _ENTRY_OVERHEAD) + _UNKNOWN_OVERHEAD * self.polytopes.support.size
        return int(np.clip(_OPERATIONS / cost, _MIN_PRODUCTS, _MAX_PRODUCTS))


def descend(problem: Problem, start: Floats, effort: float = 1.0) -> Floats:
    """Minimise the loss from `start`, until the residuals are rounding or progress ends."""
    points = problem.polytopes.project(start)
    misfit, damping, budget = problem.misfit(points), 1.0, int(effort * problem.product_budget)
    floor = _ROUNDING_LOSS * sum(model.defined.sum() for model in problem.models)
    losses = [misfit.loss]
    for _ in range(_ITERATIONS):
        if misfit.loss <= floor or budget <= 0 or damping > _MAX_DAMPING or _stalled(losses):
            break
        trial, promised, used = _step(problem, points, misfit, damping, budget)
        after, budget = problem.misfit(trial), budget - used - 2
        if not promised > _LEAST_PROMISE * misfit.loss:
            break
        for _ in range(_CORRECTIONS):
            if misfit.loss - after.loss > _FAIR_GAIN * promised or budget <= 0:
                break
            # In a curved valley a good step climbs the wall; come down before judging it.
            trial, _, used = _step(problem, trial, after, max(damping, _CORRECTION_DAMPING), budget)
            after, budget = problem.misfit(trial), budget - used - 2
        gain = (misfit.loss - after.loss) / promised
        if not gain > _POOR_GAIN:
            damping *= _DAMPING_FACTOR
        elif gain > _GOOD_GAIN:
            damping /= _DAMPING_FACTOR
        if gain > 0:
            points, misfit = trial, after
        losses.append(misfit.loss)
    return points


def _stalled(losses: list[float]) -> bool:
    patience, least_gain = _PATIENCE_NEAR if losses[-1] < _NEARLY_ROUNDING else _PATIENCE_FAR
    return len(losses) > patience and losses[-1] > (1 - least_gain) * losses[-1 - patience]


def _step(
    problem: Problem, points: Floats, misfit: Misfit, damping: float, budget: int
) -> tuple[Floats, float, int]:
    """The damped Gauss-Newton step, the decrease that it promises, and the products it used."""
    # Steps scale with √x, which is Fisher's metric, or for squared errors with its square root.
    scale = points ** (0.25 if problem.successors is None else 0.5)
    tangent = problem.polytopes.tangent(scale)
    slope = tangent(tangent(scale * problem.pull(misfit.gradient)))
    matrix = problem.restrict(misfit.curvature, scale, tangent)
    # Damping in proportion to the slope fades at a solution, even at one that is not isolated.
    ridge = damping * float(np.linalg.norm(slope)) / np.sqrt(len(points))
    z, used = conjugate_gradients(matrix, -slope, ridge, _CG_TOLERANCE, min(budget, _CG_STEPS))
    promised = 0.5 * float(ridge * np.vdot(z, z) - np.vdot(slope, z))
    return advance(problem.polytopes, points, scale * tangent(z)), promised, used


def advance(polytopes: Polytopes, points: Floats, move: Floats) -> Floats:
    """points + move, bent away from zero wherever it would more than halve an entry."""
    bent = move < -points / 2
    return polytopes.project(
        np.where(bent, points**2 / np.where(bent, -4 * move, 1), points + move)
    )
