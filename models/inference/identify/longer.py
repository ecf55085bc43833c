"""What models at longer horizons prove about the dynamics, and by which solver.

The one-step system and the linear relaxation come first, since their rank proves uniqueness. The
non-linear solver takes the rest (Hutter and Hansen, https://arxiv.org/abs/2206.01192).
"""

from dataclasses import dataclass

import numpy as np

from ....contracts.arrays import Floats
from . import refutation
from .analysis import Finding
from .inputs import Inputs
from .records import Verdict
from .relaxation import solve_relaxation
from .search import Fit, Search
from .solutions import SolutionSet

_USEFUL_BOUND = 0.1
"""A relaxed row that is less certain is a worse start than that of maximum entropy."""
_BOUND_PESSIMISM = 10
"""Error bounds add up the worst cases, and overstate the error by about this factor."""


@dataclass(frozen=True)
class _Linear:
    """What the linear methods say."""

    chain: Floats
    """The best estimate of J."""
    bounds: Floats
    """[s]: its error; infinite where it is left open."""
    method: str
    refuted: str | None


def analyse_longer(
    inputs: Inputs, solutions: SolutionSet, rng: np.random.Generator, known: Fit | None = None
) -> Finding:
    """Try the linear methods, then the non-linear one. `known` is a world that is likely to fit."""
    search, linear = Search(inputs, solutions, rng), _linear_stage(inputs, solutions)
    if linear.bounds.max() <= inputs.precision.unique_error:
        finding = _check_candidate(inputs, search, linear, solutions.joint(linear.chain), rng)
    else:
        start = search.measure(known.joint if known else solutions.joint(linear.chain))
        finding = _search_from(inputs, solutions, search, linear, start, rng)
    if finding.verdict == Verdict.UNDECIDED and not search.fits(finding.fit):
        coarser = inputs.coarsened(finding.fit.residual)
        if coarser is not inputs:
            return analyse_longer(coarser, SolutionSet(coarser), rng, finding.fit)
    return finding


def _linear_stage(inputs: Inputs, solutions: SolutionSet) -> _Linear:
    bounds = np.where(solutions.polytopes.dimensions > 0, np.inf, solutions.error_bounds)
    wanted = bounds > inputs.precision.unique_error
    refuted = refutation.unreachable_end(inputs)
    if not solutions.consistent:
        refuted = "the one-step model already contradicts the policy"
    if not wanted.any():
        return _Linear(solutions.centre, bounds, "one step", refuted)
    relaxed = solve_relaxation(inputs, wanted)
    if not relaxed.consistent:
        refuted = refuted or "the linear relaxation has no solution"
    better = relaxed.error_bounds < np.minimum(bounds, _USEFUL_BOUND)
    chain = np.where(better[:, None], relaxed.chain, solutions.centre)
    return _Linear(chain, np.minimum(bounds, relaxed.error_bounds), "relaxation", refuted)


def _check_candidate(
    inputs: Inputs, search: Search, linear: _Linear, joint: Floats, rng: np.random.Generator
) -> Finding:
    """The linear equations leave one world, which may still fail the non-linear ones."""
    fit, bound = search.measure(joint), float(linear.bounds.max())
    refuted = linear.refuted or refutation.only_candidate_fails(inputs, joint, bound)
    if not search.fits(fit):
        refuted, fit = refuted or refutation.impossible_mixture(inputs, rng), search.polish(fit)
    if refuted:
        return Finding(Verdict.INCONSISTENT, refuted, linear.method, fit)
    if search.fits(fit) or refutation.weighted_residual(inputs, fit.joint) <= inputs.precision.fit:
        system = "linear relaxation" if linear.method == "relaxation" else "one-step system"
        return Finding(Verdict.UNIQUE, f"the {system} has full rank", linear.method, fit, 0)
    reason = "the only possible world misses the longer models, but by too little to refute them"
    return Finding(Verdict.UNDECIDED, reason, linear.method, fit)


def _search_from(
    inputs: Inputs,
    solutions: SolutionSet,
    search: Search,
    linear: _Linear,
    fit: Fit,
    rng: np.random.Generator,
) -> Finding:
    refuted = linear.refuted
    if not search.fits(fit):
        refuted = refuted or refutation.impossible_mixture(inputs, rng)
        fit = search.descend_from(fit.joint.sum(1)) if solutions.consistent else fit
        fit = fit if refuted else search.restart(fit)
        fit = fit if search.fits(fit) else search.polish(fit)
    if refuted:
        return Finding(Verdict.INCONSISTENT, refuted, "non-linear", fit)
    if not search.fits(fit):
        reason = "the solver found no world that fits, which does not prove that there is none"
        return Finding(Verdict.UNDECIDED, reason, "non-linear", fit)
    error = np.minimum(linear.bounds, solutions.error_bounds).max()
    precision = inputs.precision
    sharp = precision.supports_local_claims and error <= _BOUND_PESSIMISM * precision.accuracy
    return _classify_solution(search, fit, bool(sharp))


def _classify_solution(search: Search, fit: Fit, sharp: bool) -> Finding:
    """Decide between one isolated solution and several. `sharp`: noise moves it by little."""
    mixed = search.across_duplicates(fit)
    nearby, dimension = _along_tangent(search, mixed[0] if mixed else fit)
    others = (*mixed, *nearby, *search.distant(fit))
    if others:
        reason = "a second world fits all the given models"
        explored = bool(nearby) or dimension == 0
        return Finding(Verdict.AMBIGUOUS, reason, "non-linear", fit, dimension, others, explored)
    if dimension == 0 and sharp:
        reason = "the residual's Jacobian has full column rank at this solution"
        return Finding(Verdict.LOCALLY_UNIQUE, reason, "non-linear", fit, 0)
    reason = "the residual's Jacobian is too near to singular for the input's precision"
    return Finding(Verdict.UNDECIDED, reason, "non-linear", fit, dimension)


def _along_tangent(search: Search, fit: Fit) -> tuple[list[Fit], int | None]:
    """A solution near this one, and the nullity if it is zero or that step bears it out."""
    tangent = search.tangent(fit)
    if tangent.dimension == 0:
        return [], 0
    nearby = search.nearby(fit, tangent)
    if not nearby or tangent.dimension is None:
        return nearby, None
    # A symmetric start can end where the solution set crosses itself and the nullity is higher.
    return nearby, min(tangent.dimension, search.tangent(nearby[0]).dimension or tangent.dimension)
