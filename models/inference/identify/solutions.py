"""Every world that has a given one-step inverse model."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import null_space
from scipy.optimize import linprog

from ....contracts.arrays import Bools, Floats, Ints
from ....contracts.errors import InvmdpError, require_at_least
from .granularity import FREQUENCY_ERRORS
from .inputs import Inputs, read_counts
from .polytope import SMALLEST, Polytopes, nonnegative_fit
from .precision import MOST_UNIQUE_ERROR
from .records import Solution

_RANK_MARGIN = 5
"""A singular value counts if it is this many rounding errors of the largest."""
_STEPS_A_DIMENSION = 30
"""Hit-and-run steps after which a sample hardly depends on its start."""
_UNSEEN_COUNT = 0.5
"""Jeffreys' pseudo-count, for a possible successor that was not seen."""
_LUCKY_FIT = 1e-3
"""Spare equations rule out an error that would fit them as well less often than this."""


class SolutionSet:
    """The worlds Wᵃ = Bᵃ ⊙ J with J ≥ 0 and Σₛ' Bᵃ[s, s'] J[s, s'] = π(a | s) (section 4).

    It is a product of one polytope per state. With an unknown policy the only equation is
    Σₛ' J[s, s'] = 1. If no J fits, the set holds the best fits in least squares.
    """

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._inverse = inputs.one_step.probability
        support = inputs.support
        if inputs.policy is None:
            self._matrices: Floats = support[:, None].astype(np.float64)
            self._sums: Floats = inputs.live[:, None].astype(np.float64)
        else:
            self._matrices, self._sums = self._inverse, inputs.policy
        self._vertex = self._best_fit()
        self._misfit = np.matvec(self._matrices, self._vertex) - self._sums
        normals, self._pseudo_inverse = self._decompose()
        self.polytopes = Polytopes(normals, np.matvec(normals, self._vertex), support)

    @property
    def residual(self) -> float:
        """The largest difference between the policy and that of the best fit."""
        return float(np.abs(self._misfit).max())

    @property
    def contradictions(self) -> Ints:
        """The states at which no J gives the policy."""
        slack = self._inputs.precision.slack(self._inputs.n_actions)
        return np.flatnonzero(np.linalg.norm(self._misfit, axis=1) > slack)

    @property
    def consistent(self) -> bool:
        return not len(self.contradictions)

    @property
    def dimension(self) -> int:
        """Σₛ (successors − rank): d(d − k) in a generic dense world."""
        return int(self.polytopes.dimensions.sum())

    def basis(self, state: int) -> Floats:
        """[direction, s']: an orthonormal basis of the changes to J[state] that keep B and π."""
        self._check_index("state", state, len(self._inverse))
        successors = self._inputs.support[state]
        basis = np.zeros((self.polytopes.dimensions[state], len(successors)))
        if len(basis):
            normals = self.polytopes.normals[state][:, successors]
            basis[:, successors] = null_space(normals, rcond=0.5).T
        return basis

    def maximum_entropy(self) -> Solution:
        """The member whose p(s' | s) has the greatest entropy."""
        return Solution.from_joint(self.joint(self.centre))

    def nearest(self, successors: ArrayLike) -> Solution:
        """The member nearest in KL to the counts [s, s'] with which transitions were seen."""
        counts = read_counts("successors", successors, len(self._inverse))
        return Solution.from_joint(self.joint(self.closest(counts)))

    def sample(self, count: int, seed: int = 0, steps: int | None = None) -> list[Solution]:
        """Members drawn close to uniformly in J, each by `steps` of hit-and-run."""
        require_at_least("count", count, 0)
        require_at_least("steps", steps, 1)
        rng = np.random.default_rng(seed)
        steps = steps or _STEPS_A_DIMENSION * int(self.polytopes.dimensions.max())
        chains = (self.polytopes.walk(self.centre, steps, rng) for _ in range(count))
        return [Solution.from_joint(self.joint(chain)) for chain in chains]

    def bounds(self, action: int, state: int, successor: int) -> tuple[float, float]:
        """The least and the greatest p(successor | state, action); NaN for an untried action."""
        d, k, _ = self._inverse.shape
        self._check_index("action", action, k)
        self._check_index("state", state, d)
        self._check_index("successor", successor, d)
        shares = self._inverse[state, action]
        taken = shares @ self._vertex[state] if self._inputs.policy is not None else shares.sum()
        if not taken > 0:
            return np.nan, np.nan
        if shares[successor] == 0:
            return 0.0, 0.0
        if self._inputs.policy is None:
            return float(np.count_nonzero(shares) == 1), 1.0
        least, most = shares[successor] / taken * self._range(state, successor)
        margin = self.error_bounds[state] if self._inputs.precision.tolerance else 0.0
        margin = max(margin, self._hidden_error_bounds[state])
        return float(np.clip(least - margin, 0, 1)), float(np.clip(most + margin, 0, 1))

    @cached_property
    def centre(self) -> Floats:
        """The J of maximum entropy."""
        return self.closest(self._inputs.support.astype(np.float64))

    def closest(self, counts: Floats) -> Floats:
        """The J nearest in KL to the frequencies of `counts`."""
        prior = np.where(self._inputs.support, np.where(counts > 0, counts, _UNSEEN_COUNT), 0.0)
        prior /= np.maximum(prior.sum(1, keepdims=True), SMALLEST)
        free = self.polytopes.dimensions > 0
        return self.polytopes.project(np.where(free[:, None], prior, self._vertex))

    def joint(self, chain: Floats) -> Floats:
        """W = B ⊙ J, as [s, a, s']."""
        return self._inverse * chain[:, None]

    @cached_property
    def error_bounds(self) -> Floats:
        """[s]: how far noise in the input can move p(· | s, ·) off this set, to first order."""
        return self._moved_by(self._inputs.precision.tolerance)

    @property
    def determined(self) -> Bools:
        """[s]: whether B and π leave a single p(· | s, ·), at any precision that they may have."""
        shown = self.determined_as_shown
        return shown & (self._hidden_error_bounds <= MOST_UNIQUE_ERROR) if shown.any() else shown

    @property
    def determined_as_shown(self) -> Bools:
        """[s]: whether they do so if their error is no more than their digits show."""
        sharp = self.error_bounds <= self._inputs.precision.unique_error
        return np.asarray(sharp & (self.polytopes.dimensions == 0) & self.consistent)

    @cached_property
    def _hidden_error_bounds(self) -> Floats:
        """[s]: like `error_bounds`, if the numbers are frequencies that rounding has disguised.

        An error e leaves a residual r in each of m spare equations with a chance of (r / e)ᵐ, so
        a good fit bounds it. Longer models have spare equations in plenty, and test it themselves.
        """
        inputs = self._inputs
        if inputs.longer or not inputs.may_hide_samples:
            return np.zeros(len(self._inverse))
        equations = self._matrices.any(2).sum(1)
        bounds = np.full(len(equations), np.inf)
        if spare := np.maximum(equations - inputs.support.sum(1), 0).sum():
            residual = max(self.residual, inputs.precision.noise)
            bounds = self._moved_by(residual / _LUCKY_FIT ** (1 / spare))
        if bounds.max() > MOST_UNIQUE_ERROR:
            bounds = np.minimum(bounds, FREQUENCY_ERRORS * self._standard_errors())
        return np.where(inputs.deterministic, 0.0, bounds)

    def _standard_errors(self) -> Floats:
        """[s]: of p(· | s, ·), by the delta method, if B and π hold the fewest samples they can."""
        inverse, chain, solver = self._inverse, self.centre, self._pseudo_inverse
        samples = self._inputs.one_step.granularity.hidden_samples
        policy = self.joint(chain).sum(2)
        variance = np.zeros(chain.shape)
        if self._inputs.policy is not None:
            # δJ = B⁺(δπ − δB J), where π and each column of B are multinomial.
            spread = solver**2 @ inverse - (solver @ inverse) ** 2
            variance += np.matvec(spread, chain**2) / samples
            spread = np.matvec(solver**2, policy) - np.matvec(solver, policy) ** 2
            variance += spread / self._inputs.policy_granularity.hidden_samples
        direct = np.sqrt(np.abs(inverse * (1 - inverse)) / samples) * chain[:, None]
        errors = (self.joint(np.sqrt(np.abs(variance))) + direct).max(2)
        return np.asarray((errors / np.where(policy > 0, policy, np.inf)).max(1))

    def _moved_by(self, tolerance: float) -> Floats:
        precision = self._inputs.precision
        doubt = precision.rounding * self._sums + tolerance + np.abs(self._misfit)
        chain_error = np.matvec(np.abs(self._pseudo_inverse), doubt + np.finfo(np.float64).eps)
        policy = self.joint(self.centre).sum(2) if self._inputs.policy is None else self._sums
        errors = (self._inverse * chain_error[:, None]).max(2) + tolerance
        bounds = (errors / np.where(policy > 0, policy, np.inf)).max(1)
        # An action with one successor leads there, whatever J is.
        bounds[self._inputs.deterministic] = precision.noise
        return np.asarray(bounds)

    def _best_fit(self) -> Floats:
        chain = np.zeros(self._inputs.support.shape)
        for state, successors in enumerate(self._inputs.support):
            if successors.any():
                matrix = self._matrices[state][:, successors]
                chain[state, successors] = nonnegative_fit(matrix, self._sums[state])[0]
        return chain

    def _decompose(self) -> tuple[Floats, Floats]:
        """The row space and pseudo-inverse of each state's equations, less what noise explains."""
        precision, support = self._inputs.precision, self._inputs.support
        left, values, right = np.linalg.svd(self._matrices, full_matrices=False)
        size = np.sqrt(support.sum(1, keepdims=True) * self._matrices.shape[1])
        kept = (
            values > _RANK_MARGIN * precision.rounding * values[:, :1] + precision.tolerance * size
        )
        kept[:, 0] = self._inputs.live
        normals = right * kept[:, :, None] * support[:, None]
        return normals, (normals / np.where(kept, values, 1.0)[:, :, None]).mT @ left.mT

    def _range(self, state: int, successor: int) -> Floats:
        if not self.polytopes.dimensions[state]:
            return np.full(2, self._vertex[state, successor])
        successors = np.flatnonzero(self._inputs.support[state])
        normals, target = self.polytopes.normals[state], self.polytopes.targets[state]
        cost = (successors == successor).astype(np.float64)
        ends = [linprog(sign * cost, A_eq=normals[:, successors], b_eq=target) for sign in (1, -1)]
        return np.abs(np.array([end.fun for end in ends], dtype=np.float64))

    @staticmethod
    def _check_index(name: str, index: int, size: int) -> None:
        if not 0 <= index < size:
            raise InvmdpError(f"{name} must be from 0 to {size - 1}, not {index}")
