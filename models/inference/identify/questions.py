"""The six questions of Hutter and Hansen (https://arxiv.org/abs/2206.01192).

(i)   M from Bᵃ            (iii) all sequence models from Bᵃ           (v)  Bᵃ⁺ from Bᵃ
(ii)  M from Bᵃ and Bᵃᵃ'   (iv)  all sequence models from Bᵃ and Bᵃᵃ'  (vi) Bᵃ⁺⁺ from Bᵃ and Bᵃ⁺
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ....contracts.arrays import Floats
from .analysis import Finding
from .exact import first_actions
from .inputs import GivenModel, Inputs
from .polytope import SMALLEST
from .precision import Precision
from .records import Answer, Verdict

_MIN_HORIZONS, _MAX_HORIZONS, _MAX_OPERATIONS = 8, 2000, 4 * 10**9
"""Comparing two worlds' sequence models costs d³ a horizon, and should take a few seconds."""
_COMPARABLE, _NEGLIGIBLE = 1e-60, 1e-150
"""Ratios of smaller masses are not compared; far smaller ones are zeroed, for speed."""
_ROUNDINGS = 10
"""B is recomputed from the fitted world, which adds a few rounding errors."""


def _compared_horizons(n_states: int) -> int:
    """All 2d² that a proof needs, as far as a few seconds allow."""
    affordable = max(_MIN_HORIZONS, _MAX_OPERATIONS // n_states**3)
    return min(2 * n_states**2, _MAX_HORIZONS, affordable)


@dataclass(frozen=True)
class Asked:
    """A quantity that a world implies."""

    name: str
    gap: Callable[[Floats, Floats, float], float]
    """Its difference between two joints; it may stop once that passes the third argument."""
    exhaustive: Callable[[int], bool] = lambda n_states: True
    """Whether `gap` looks at all of the quantity, in a world of so many states."""


def _first_action_gap(first: Floats, second: Floats, horizon: int) -> float:
    difference = first_actions(first, horizon) - first_actions(second, horizon)
    return float(np.nan_to_num(np.abs(difference)).max())


def _sequence_gap(first: Floats, second: Floats, enough: float) -> float:
    """A lower bound on the relative difference in some p(a₁ … aᵢ | s, e), at any horizon.

    Compares E[r₁(a₁) ⋯ rᵢ(aᵢ) | s, e] for random positive r, so no sequence is listed. The
    difference, cross-multiplied, is a weighted automaton with 2d² states: if it vanishes up to that
    horizon it always does.
    """
    rng, (d, k, _) = np.random.default_rng(0), first.shape
    joints, gap = np.stack([first, second]), 0.0
    chains, weighted, plain = joints.sum(2), np.eye(d), np.eye(d)
    for _ in range(_compared_horizons(d)):
        weighted = weighted @ np.vecmat(rng.uniform(0.1, 1.0, k), joints)
        plain = plain @ chains
        weighted, plain = (
            x / np.maximum(x.max((0, 2))[:, None], SMALLEST) for x in (weighted, plain)
        )
        clear = (np.minimum(weighted, plain) > _COMPARABLE).all(0)
        weighted[weighted < _NEGLIGIBLE], plain[plain < _NEGLIGIBLE] = 0.0, 0.0
        means = weighted[:, clear] / plain[:, clear]
        gap = max(gap, float(np.max(np.abs(means[0] - means[1]) / means.max(0), initial=0.0)))
        if gap > enough:
            break
    return gap


SEQUENCES = Asked(
    "the sequence model at some horizon",
    _sequence_gap,
    lambda d: _compared_horizons(d) == 2 * d * d,
)
FIRST_OF_TWO = Asked("p(a | s, s'')", lambda x, y, _: _first_action_gap(x, y, 2))
FIRST_OF_THREE = Asked("p(a | s, s''')", lambda x, y, _: _first_action_gap(x, y, 3))


def answer_questions(
    inputs: Inputs, single: Finding, given: Callable[[GivenModel], Finding]
) -> dict[str, Answer]:
    """`single` is the finding from one step, and `given` finds what one longer model adds."""
    precision = inputs.precision
    answers = {
        "i": about_dynamics(single),
        "iii": about(SEQUENCES, single, precision),
        "v": about(FIRST_OF_TWO, single, precision),
    }
    for model in (model for model in inputs.longer if model.horizon == 2):
        finding = given(model)
        if not model.first_only:
            answers |= {"ii": about_dynamics(finding), "iv": about(SEQUENCES, finding, precision)}
            finding = given(model.first_actions(inputs.n_actions))
        answers["vi"] = about(FIRST_OF_THREE, finding, precision)
    for number in answers.keys() & {"iv", "vi"}:
        unproved = answers[number].verdict in (Verdict.LOCALLY_UNIQUE, Verdict.UNDECIDED)
        if unproved and answers["iii"].verdict == Verdict.UNIQUE:
            reason = "the one-step model already determines it"
            answers[number] = replace(answers[number], verdict=Verdict.UNIQUE, reason=reason)
    return dict(sorted(answers.items()))


def about_dynamics(finding: Finding) -> Answer:
    witnesses = (finding.fit.solution, finding.others[0].solution) if finding.others else None
    return Answer(
        finding.verdict, finding.reason, finding.dimension, finding.fit.residual, witnesses
    )


def _ignores_states(joint: Floats, precision: Precision) -> bool:
    """Whether p(a | s, s') is the same for every pair."""
    pairs = joint.transpose(0, 2, 1)[joint.any(1)]
    inverse = pairs / pairs.sum(1, keepdims=True)
    return bool(np.ptp(inverse, axis=0).max() <= _ROUNDINGS * precision.rounding)


def about(asked: Asked, finding: Finding, precision: Precision) -> Answer:
    """Determined dynamics determine everything; open ones may still agree on what is `asked`."""
    answer, fit = about_dynamics(finding), finding.fit
    if finding.verdict != Verdict.AMBIGUOUS:
        return answer
    if precision.tolerance <= precision.unique_error and _ignores_states(fit.joint, precision):
        reason = "B is the same for every pair, so actions say nothing about any path"
        return replace(answer, verdict=Verdict.UNIQUE, reason=reason, witnesses=None)
    largest = 0.0
    for other in finding.others:
        largest = max(largest, asked.gap(fit.joint, other.joint, precision.distinct))
        if largest > precision.distinct:
            reason = f"two solutions differ by {largest:.2g} in {asked.name}"
            return replace(answer, reason=reason, witnesses=(fit.solution, other.solution))
    if largest > precision.same or not finding.explored:
        verdict, reason = (
            Verdict.UNDECIDED,
            f"no two solutions found differ clearly in {asked.name}",
        )
    elif finding.method == "one step" and asked.exhaustive(len(fit.joint)):
        # A rational function that agrees at random points of a polytope is constant on it.
        verdict, reason = Verdict.UNIQUE, "it is constant, of rank 0, on the whole solution set"
    else:
        verdict, reason = (
            Verdict.LOCALLY_UNIQUE,
            "the dynamics are open, but all solutions found agree",
        )
    return replace(answer, verdict=verdict, reason=reason, witnesses=None)
