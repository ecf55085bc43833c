"""What a one-step inverse model proves about the dynamics."""

from dataclasses import dataclass

import numpy as np

from .inputs import Inputs
from .records import Verdict
from .search import Fit, Search
from .solutions import SolutionSet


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


def analyse_one_step(inputs: Inputs, solutions: SolutionSet, rng: np.random.Generator) -> Finding:
    """What B and π alone say. `inputs` holds no longer model."""
    search, seen = Search(inputs, solutions, rng), inputs.successors
    fit = search.measure(
        solutions.joint(solutions.centre if seen is None else solutions.closest(seen))
    )
    if not solutions.consistent:
        state = solutions.contradictions[0]
        reason = f"at state {state}, no mixture of successors gives the policy"
        return Finding(Verdict.INCONSISTENT, reason, "one step", fit)
    if solutions.determined.all():
        reason = "B has full column rank on the successors of every state"
        return Finding(Verdict.UNIQUE, reason, "one step", fit, 0)
    if solutions.determined_as_shown.all():
        reason = (
            "B has full column rank, but numbers this short may be sample frequencies, whose error "
            "would move the dynamics; if they are not, say `exact` or give a `tolerance`"
        )
        return Finding(Verdict.UNDECIDED, reason, "one step", fit, 0)
    precision, free = inputs.precision, solutions.polytopes.dimensions > 0
    moved = [solutions.polytopes.far_point(solutions.centre, rng) for _ in range(2)]
    others = tuple(
        other
        for other in (search.measure(solutions.joint(point)) for point in moved)
        if other.residual <= precision.fit + 2 * fit.residual
        and other.solution.distance(fit.solution) > precision.distinct
    )
    if not others:
        reason = "B is too near to losing rank, or J too near to zero, for the input's precision"
        return Finding(Verdict.UNDECIDED, reason, "one step", fit, solutions.dimension)
    strides = np.abs(moved[0] - solutions.centre).max(1)[free]
    sharp = solutions.error_bounds.max() <= precision.accuracy
    explored = bool(sharp and (strides > precision.distinct).all())
    reason = f"successors outnumber independent equations at {free.sum():,} of {len(free):,} states"
    return Finding(
        Verdict.AMBIGUOUS, reason, "one step", fit, solutions.dimension, others, explored
    )
