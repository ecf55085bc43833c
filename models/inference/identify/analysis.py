"""Picks the method for a set of inverse models, and says what it proves about the dynamics."""

from dataclasses import dataclass, replace

import numpy as np

from ....contracts.arrays import Bools, Floats
from . import refutation
from .evidence import Evidence
from .records import Verdict
from .relaxation import solve_relaxation
from .search import Fit, Search
from .solutions import SolutionSet

_HIDDEN_ROUNDING = 1e-6
"""A residual up to this is put down to digits that the input lost before it was handed in."""


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str
    method: str
    fit: Fit
    dimension: int | None = None
    others: tuple[Fit, ...] = ()
    """Further solutions that really differ from `fit`."""
    explored: bool = False
    """Whether `others` were drawn along every direction in which the solutions extend."""


def analyse_one_step(
    evidence: Evidence, solutions: SolutionSet, rng: np.random.Generator
) -> Finding:
    """What B and π alone say. `evidence` holds no longer model."""
    search, precision = Search(evidence, solutions, rng), evidence.precision
    chain = (
        solutions.centre if evidence.successors is None else solutions.closest(evidence.successors)
    )
    fit, dimension = search.measure(solutions.joint(chain)), solutions.dimension
    if not solutions.consistent:
        reason = (
            f"at state {solutions.contradictions[0]}, no mixture of successors gives the policy"
        )
        return Finding(Verdict.INCONSISTENT, reason, "one step", fit)
    sharp = bool((solutions.error_bounds <= precision.accuracy).all())
    if solutions.determined.all():
        reason = "B has full column rank on the successors of every state"
        return Finding(Verdict.UNIQUE, reason, "one step", fit, 0)
    moved = [solutions.polytopes.far_point(solutions.centre, rng) for _ in range(2)]
    others = [search.measure(solutions.joint(point)) for point in moved]
    others = [
        other
        for other in others
        if other.residual <= precision.fit + 2 * fit.residual
        and other.solution.distance(fit.solution) > precision.distinct
    ]
    if not others:
        reason = "B is too near to losing rank, or J too near to zero, for the input's precision"
        return Finding(Verdict.UNDECIDED, reason, "one step", fit, dimension)
    free = solutions.polytopes.dimensions > 0
    strides = np.abs(moved[0] - solutions.centre).max(1)[free]
    explored = sharp and bool((strides > precision.distinct).all())
    reason = f"{free.sum():,} states have more successors than independent equations"
    return Finding(Verdict.AMBIGUOUS, reason, "one step", fit, dimension, tuple(others), explored)


def analyse_longer(
    evidence: Evidence, solutions: SolutionSet, rng: np.random.Generator, known: Fit | None = None
) -> Finding:
    """What the longer models add. `known` is a world that is likely to fit them."""
    search, precision = Search(evidence, solutions, rng), evidence.precision
    chain, bounds, method, refuted = _linear_stage(evidence, solutions)
    pinned = bool((bounds <= evidence.precision.accuracy).all())
    fit = search.measure(known.joint if known and not pinned else solutions.joint(chain))
    if pinned and not refuted:
        refuted = refutation.only_candidate_fails(evidence, fit.joint, float(bounds.max()))
    if not search.fits(fit):
        method = method if pinned else "non-linear"
        refuted = refuted or refutation.impossible_mixture(evidence, rng)
        fit = _solve(search, fit, settle=solutions.consistent and not pinned, retry=not refuted)
    if refuted:
        return Finding(Verdict.INCONSISTENT, refuted, method, fit)
    rare_ends_only = pinned and refutation.weighted_residual(evidence, fit.joint) <= precision.fit
    if not search.fits(fit) and not rare_ends_only:
        if evidence.precision.fit < fit.residual <= _HIDDEN_ROUNDING:
            coarser = replace(
                evidence, precision=replace(evidence.precision, tolerance=fit.residual)
            )
            return analyse_longer(coarser, SolutionSet(coarser), rng, fit)
        reason = "the solver found no world that fits, which does not prove that there is none"
        return Finding(Verdict.UNDECIDED, reason, method, fit)
    if pinned:
        system = "linear relaxation" if method == "relaxation" else "one-step system"
        return Finding(Verdict.UNIQUE, f"the {system} has full rank", method, fit, 0)
    sharp = np.minimum(bounds, solutions.error_bounds).max() <= 10 * precision.accuracy
    return _look_around(search, fit, bool(sharp))


def _linear_stage(
    evidence: Evidence, solutions: SolutionSet
) -> tuple[Floats, Floats, str, str | None]:
    """The best linear estimate of J, each state's error bound, the method, and any refutation."""
    bounds = np.where(solutions.polytopes.dimensions > 0, np.inf, solutions.error_bounds)
    wanted: Bools = bounds > evidence.precision.accuracy
    refuted = refutation.unreachable_end(evidence)
    if not solutions.consistent:
        refuted = "the one-step model already contradicts the policy"
    if not wanted.any():
        return solutions.centre, bounds, "one step", refuted
    relaxed = solve_relaxation(evidence, wanted)
    if not relaxed.consistent:
        refuted = refuted or "the linear relaxation has no solution"
    better = relaxed.error_bounds < np.minimum(bounds, 0.1)
    chain = np.where(better[:, None], relaxed.chain, solutions.centre)
    return chain, np.minimum(bounds, relaxed.error_bounds), "relaxation", refuted


def _solve(search: Search, fit: Fit, settle: bool, retry: bool) -> Fit:
    if settle:
        fit = search.settle(fit.joint.sum(1))
        fit = search.restart(fit) if retry else fit
    return fit if search.fits(fit) else search.polish(fit)


def _look_around(search: Search, fit: Fit, sharp: bool) -> Finding:
    """Decide between one isolated solution and several. `sharp`: noise moves it by little."""
    tangent = search.tangent(fit)
    nearby = [] if tangent.dimension == 0 else search.nearby(fit, tangent)
    others, dimension = nearby + search.distant(fit), tangent.dimension
    if nearby and dimension is not None:
        # A symmetric start can end where the solution set crosses itself and the nullity is higher.
        generic = search.tangent(others[-1]).dimension
        dimension = min(dimension, generic or dimension)
    if others:
        reason = "a second world fits all of the given models"
        return Finding(
            Verdict.AMBIGUOUS,
            reason,
            "non-linear",
            fit,
            dimension,
            tuple(others),
            bool(nearby) or dimension == 0,
        )
    if dimension == 0 and sharp:
        reason = "the residual's Jacobian has full column rank at this solution"
        return Finding(Verdict.LOCALLY_UNIQUE, reason, "non-linear", fit, 0)
    reason = "the residual's Jacobian is close to singular, but no second solution was found"
    return Finding(Verdict.UNDECIDED, reason, "non-linear", fit, dimension)
