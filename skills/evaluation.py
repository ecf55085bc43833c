"""What real rollouts say about a set of skills. The learner's own estimates play no part."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields

import numpy as np
from scipy import sparse

from ..contracts.arrays import Array, Floats, Ints, Tree
from .estimation import estimate_information, held_out_information, plain_information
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
class Limit:
    """What one start allows."""

    reachable: int | None
    information: float | None


def evaluate(
    rollouts: list[Rollouts], label: Callable[[Array], Ints], limits: list[Limit]
) -> Evaluation:
    """Score each start's rollouts on the outcomes that `label` gives their end rows."""
    weights = [each.weight for each in rollouts]

    def mean(values: list[float]) -> float:
        return float(f"{np.average(values, weights=weights):.12g}")

    information, kinds, chance, covered, wandered = zip(
        *(_score(each, label) for each in rollouts), strict=True
    )
    counts = [float(limit.reachable) for limit in limits if limit.reachable is not None]
    most = [limit.information for limit in limits if limit.information is not None]
    reachable = mean(counts) if len(counts) == len(limits) else None
    kind = max(kinds, key=["exact", "bias-corrected", "lower bound"].index)
    return Evaluation(
        effective_skills=_effective(mean(list(information))),
        estimate=f"{kind} for a sample of starts" if rollouts[0].sampled else kind,
        ceiling=_effective(mean(most)) if len(most) == len(limits) else None,
        skills=mean([len(each.skills) for each in rollouts]),
        reachable_ends=reachable,
        ends_covered=mean(list(covered)),
        coverage=None if reachable is None else mean(list(covered)) / reachable,
        random_walk_ends_covered=mean(list(wandered)),
        random_walk_effective_skills=_effective(mean(list(chance))),
        evaluation_starts=len(rollouts),
        evaluation_rollouts=sum(len(each.ends) for each in rollouts),
        rollouts=rollouts,
    )


def _score(
    rollouts: Rollouts, label: Callable[[Array], Ints]
) -> tuple[float, str, float, float, float]:
    ends, walks = np.split(label(np.concatenate([rollouts.ends, rollouts.random_ends])), 2)
    counts = _count(rollouts.played, ends)
    if rollouts.repeatable:
        information, kind = plain_information(counts, rollouts.prior), "exact"
    else:
        information, bound = estimate_information(counts, rollouts.prior)
        kind = "lower bound" if bound else "bias-corrected"
    uniform: Floats = np.full(len(rollouts.skills), 1 / len(rollouts.skills))
    chance = held_out_information(_count(rollouts.played, walks), uniform)
    return information, kind, chance, len(set(ends)), len(set(walks))


def _count(skills: Ints, outcomes: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(skills)), (skills, outcomes)))


def _effective(information: float) -> float:
    return round(float(np.exp(information)), 6)
