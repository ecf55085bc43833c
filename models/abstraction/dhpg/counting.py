"""Counting continuous experience over a quantised homomorphism, with its successes marked."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from ....contracts.arrays import Bools
from ....envs.success import Criterion, UsualReward
from ....envs.transitions import Transitions
from ...inverse.rewards import RewardSamples, best_paid_in_continuum, pooled
from ...inverse.terminations import termination_kinds
from ...inverse.transition_counts import FAILED, SUCCEEDED, TransitionCounts
from .quantised import Quantised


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
    kinds = pooled(kind, RewardSamples.of(ends))
    won, evident = best_paid_in_continuum(kinds, usual)
    no_worse = kinds.mean + usual.margin(kinds.mean, kinds.count) >= usual.level
    return won[kind] & (evident or bool(usual.level < 0 and no_worse[won].any()))
