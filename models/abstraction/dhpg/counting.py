"""Counting continuous experience over a quantised homomorphism, with its successes marked."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from ....contracts.arrays import Bools
from ....envs.success import Criterion, UsualReward, successful
from ....envs.transitions import Transitions
from ...inverse.terminations import RewardSamples, pooled, termination_kinds
from ...inverse.transition_counts import FAILED, SUCCEEDED, TransitionCounts
from .quantised import Quantised

_MOST_EVIDENCE = 16
"""Rewards differ by place within a cell, which more terminations than this do not average away."""


def count_over_cells(
    abstraction: Quantised, parts: list[Transitions]
) -> tuple[TransitionCounts, Criterion]:
    """The counts, in which a flag marks the successes, and the rule that set it.

    Each part is counted apart, as some may have the env's own flag and others not.
    """
    counts = reduce(add, (_count(abstraction, part) for part in parts))
    if any(part.success is not None for part in parts):
        return counts, Criterion.FLAG
    usual = UsualReward.of(np.concatenate([part.rewards[~part.terminated] for part in parts]))
    flag = np.full(len(counts.flag), FAILED, np.int8)
    flag[counts.terminated] = SUCCEEDED * _worth_reaching(counts.select(counts.terminated), usual)
    return replace(counts, flag=flag), Criterion.REWARD


def _count(abstraction: Quantised, experience: Transitions) -> TransitionCounts:
    actions = abstraction.encode_action(experience.observations, experience.actions)
    encoded = replace(experience.encoded(abstraction.encode), actions=actions)
    return TransitionCounts.of(encoded, abstraction.n_states, abstraction.n_actions)


def _worth_reaching(ends: TransitionCounts, usual: UsualReward) -> Bools:
    """The best-paid terminations, provided that the env's reward favours them over going on.

    A continuous world is never fully explored, so the least bad termination may be a pit.
    """
    kind = termination_kinds(ends, usual, None)
    mean, count, deviation = pooled(kind, RewardSamples.of(ends))
    count = np.minimum(count, _MOST_EVIDENCE)
    won = successful(mean, count, usual, deviation=deviation)[0]
    steps_cost = usual.level < 0 and (mean + usual.margin(mean, count) >= usual.level)[won].any()
    return won[kind] & (steps_cost or usual.exceeded_by(mean, count)[won].any())
