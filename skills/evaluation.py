"""Scoring a set of skills on real rollouts. The learner's own estimates play no part."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields

import numpy as np
from scipy import sparse

from ..contracts.arrays import Array, Floats, Ints, Tree
from ..models.abstraction.protocol import UNSEEN
from ..planners.tabular.world import World
from .estimation import estimate_information, held_out_information, plain_information
from .inferred.reachable import ReachableMDP
from .information import ceiling
from .protocol import SkillSet
from .rollouts import Rollouts


@dataclass(frozen=True)
class Evaluation:
    """Over several starts, counts are means, and effective numbers are geometric means."""

    effective_skills: float
    """exp I(Z; S_H | S₀)."""
    estimate: str
    """`exact` where rollouts always repeat, else `bias-corrected`, or from few a `lower bound`.

    `for a sample of starts` follows where the env has more than were tried.
    """
    ceiling: float | None
    """The most that so many skills can make effective; `None` where that is not known."""
    skills: float
    """How many skills are in use."""
    reachable_ends: float | None
    ends_covered: float
    """How many different ends the rollouts had."""
    coverage: float | None
    """The same, as a share of the reachable ends."""
    random_walk_ends_covered: float
    """How many different ends as many random walks had."""
    random_walk_effective_skills: float
    """What random walks score when dealt out as skills. The true value is 1."""
    evaluation_starts: int
    """The figures hold for these, which are a sample where the env has more than eight."""
    evaluation_rollouts: int
    rollouts: list[Rollouts] = field(repr=False)

    def summary(self) -> Tree:
        return {part.name: getattr(self, part.name) for part in fields(self) if part.repr}


@dataclass(frozen=True)
class Ceiling:
    """The most that skills can achieve from one start; `None` where that is not known."""

    reachable: int | None
    """The number of outcomes that can be reached."""
    information: float | None
    """The largest I(Z; S_H), in nats."""


def count_reachable(
    world: World, outcomes: Ints, rollouts: Rollouts, horizon: int, label: Callable[[Array], Ints]
) -> int | None:
    """The outcomes that can be reached from the rollouts' start; `None` if not all was explored.

    Exploration can miss a rare end, so the count is at least what the rollouts met.
    """
    if (start := world.abstraction.encode(rollouts.start[None])[0]) == UNSEEN:
        return None
    mdp = ReachableMDP.around(world.dynamics, int(start), horizon, outcomes)
    met = len(set(label(np.concatenate([rollouts.ends, rollouts.random_ends]))))
    return max(len(mdp.targets), met) if mdp.covered else None


def ceiling_of(skills: SkillSet, reachable: int | None, n_bins: int | None) -> Ceiling:
    """Where the reachable outcomes are unknown, the number of skills or of bins stands in."""
    outcomes = reachable or min(skills.n_skills, n_bins or skills.n_skills)
    return Ceiling(reachable, ceiling(outcomes, skills.n_skills, skills.uniform))


def evaluate(
    rollouts: list[Rollouts], label: Callable[[Array], Ints], ceilings: list[Ceiling]
) -> Evaluation:
    """Score each start's rollouts on the outcomes that `label` gives their end rows."""
    weights = [each.weight for each in rollouts]

    def mean(values: list[float]) -> float:
        return float(f"{np.average(values, weights=weights):.12g}")

    information, kinds, baseline, covered, walk_ends = zip(
        *(_score(each, label) for each in rollouts), strict=True
    )
    counts = [float(each.reachable) for each in ceilings if each.reachable is not None]
    most = [each.information for each in ceilings if each.information is not None]
    reachable = mean(counts) if len(counts) == len(ceilings) else None
    kind = max(kinds, key=["exact", "bias-corrected", "lower bound"].index)
    return Evaluation(
        effective_skills=_effective(mean(list(information))),
        estimate=f"{kind} for a sample of starts" if rollouts[0].sampled else kind,
        ceiling=_effective(mean(most)) if len(most) == len(ceilings) else None,
        skills=mean([len(each.skills) for each in rollouts]),
        reachable_ends=reachable,
        ends_covered=mean(list(covered)),
        coverage=None if reachable is None else mean(list(covered)) / reachable,
        random_walk_ends_covered=mean(list(walk_ends)),
        random_walk_effective_skills=_effective(mean(list(baseline))),
        evaluation_starts=len(rollouts),
        evaluation_rollouts=sum(len(each.ends) for each in rollouts),
        rollouts=rollouts,
    )


def _score(
    rollouts: Rollouts, label: Callable[[Array], Ints]
) -> tuple[float, str, float, float, float]:
    """The information, its kind of estimate, the random walks' score, and both counts of ends."""
    ends, walks = np.split(label(np.concatenate([rollouts.ends, rollouts.random_ends])), 2)
    counts = _count(rollouts.played, ends)
    if rollouts.repeatable:
        information, kind = plain_information(counts, rollouts.prior), "exact"
    else:
        information, bound = estimate_information(counts, rollouts.prior)
        kind = "lower bound" if bound else "bias-corrected"
    uniform: Floats = np.full(len(rollouts.skills), 1 / len(rollouts.skills))
    baseline = held_out_information(_count(rollouts.played, walks), uniform)
    return information, kind, baseline, len(set(ends)), len(set(walks))


def _count(skills: Ints, outcomes: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(skills)), (skills, outcomes)))


def _effective(information: float) -> float:
    return round(float(np.exp(information)), 6)
