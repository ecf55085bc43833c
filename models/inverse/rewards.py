"""What experience says of rewards: the usual one, the penalties below it, the prizes above."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Array, Bools, Floats, Ints
from ...contracts.step import Step
from ...envs.success import (
    STANDARD_ERRORS,
    Criterion,
    UsualReward,
    reward_levels,
    robust_deviation,
    successful,
)
from ...envs.transitions import Transitions
from .transition_counts import TransitionCounts

_PLAIN_QUANTILE = 0.9
"""Where most steps are penalised, a plain step is the best that a tenth of all steps do."""
_MOST_EVIDENCE = 16
"""Continuous rewards differ by place, which more terminations than this do not average away."""
_STEPS_PER_PENALTY = 100.0
"""Where steps are free or nearly so, the least penalty is worth a detour of this many."""


class RewardSamples(NamedTuple):
    """`[n]` each: the mean, the size and the standard deviation of some samples of rewards."""

    mean: Floats
    count: Floats  # type: ignore[assignment]
    deviation: Floats

    @classmethod
    def of(cls, ends: TransitionCounts) -> "RewardSamples":
        """Each row of terminations paid one amount."""
        return cls(ends.mean_reward, ends.count, np.zeros(len(ends.count)))


def pooled(group: Ints, samples: RewardSamples) -> RewardSamples:
    """One sample for each group 0, 1, …"""
    count: Array = np.bincount(group, samples.count)
    mean = np.bincount(group, samples.mean * samples.count) / count
    scatter = samples.count * (samples.deviation**2 + (samples.mean - mean[group]) ** 2)
    return RewardSamples(mean, count, np.sqrt(np.bincount(group, scatter) / count))


def usual_reward(counts: TransitionCounts) -> UsualReward:
    """The median reward of a step that does not terminate, and the noise within a transition."""
    steps = np.flatnonzero(~counts.terminated) if counts.squared_reward.any() else slice(0)
    count, total, squares = counts.count[steps], counts.reward[steps], counts.squared_reward[steps]
    if not squares.any():
        return UsualReward()
    mean, repeated = total / count, count > 1
    if not repeated.any():
        return UsualReward.of(mean)
    scatter = squares - total * mean
    scatter[scatter <= np.finfo(float).eps * count * squares] = 0  # Rounding in the sums.
    freedom = count[repeated] - 1
    chi_squared_median = freedom * (1 - 2 / (9 * freedom)) ** 3
    variance = _quantile(scatter[repeated] / chi_squared_median, 0.5, freedom)
    return UsualReward(_quantile(mean, 0.5, count), variance**0.5)


def penalties(counts: TransitionCounts) -> Floats | None:
    """`[n_states, n_actions]`: each action's expected penalty, in steps; `None` if there is none.

    A transition's penalty is how far it pays clearly less than a plain step. The unit is the cost
    of a plain step, so that steps plus penalties is the negated return. Terminations are left
    out, since they decide whether the goal is reached at all.
    """
    steps = counts.select(~counts.terminated)
    if not steps.reward.any():
        return None
    usual, mean = usual_reward(counts), steps.mean_reward
    # The luckiest of m normal samples lies about √(2 ln m) deviations out.
    widening = max(1.0, (np.sqrt(2 * np.log(len(mean))) + 1) / STANDARD_ERRORS)
    margin = widening * usual.margin(mean, steps.count)
    best = _quantile(mean - margin * (usual.noise > 0), _PLAIN_QUANTILE, steps.count)
    plain = max(usual.level, min(best, 0.0))
    # Bonuses that differ all over the world, as exploration bonuses do, are no penalties.
    variety = robust_deviation(_quantile(np.abs(mean - usual.level), 0.5, steps.count))
    margin = np.maximum(margin, (mean > 0) * STANDARD_ERRORS * variety)
    penalised = plain - mean > margin
    if counts.deterministic:
        penalised &= steps.successor != steps.state  # No route takes such a step.
    if not penalised.any():
        return None
    shortfall = np.where(penalised, plain - mean, 0)
    unit = max(-plain, shortfall[penalised].min() / _STEPS_PER_PENALTY)
    tries = np.maximum(counts.by_state_and_action(counts.count), 1)
    return np.asarray(steps.by_state_and_action(shortfall * steps.count) / tries / unit)


def best_paid_in_continuum(kinds: RewardSamples, usual: UsualReward) -> tuple[Bools, bool]:
    """A continuous world's best-paid kinds of termination, and whether they beat a usual step."""
    count = np.minimum(kinds.count, _MOST_EVIDENCE)
    won = successful(kinds.mean, count, usual, deviation=kinds.deviation)[0]
    return won, bool(usual.exceeded_by(kinds.mean, count)[won].any())


def best_paid_across_layouts(reward: Floats, look: Ints, usual: UsualReward) -> Bools:
    """For single terminations. Those that look and pay alike are one kind, as in a table."""
    singles = RewardSamples(reward, np.ones(len(reward)), np.zeros(len(reward)))
    kind = reward_levels(reward, singles.count, usual, look)
    kinds = pooled(kind, singles)
    return successful(kinds.mean, kinds.count, usual, deviation=kinds.deviation)[0][kind]


def judge_episode(
    steps: Sequence[Step[None]], earlier: Transitions | None
) -> tuple[bool, Criterion | None]:
    """Whether an episode in a continuous world succeeded, and by which rule, if any applies.

    Without the env's flag, its termination is compared with those in `earlier` experience.
    """
    if flags := [step.success for step in steps if step.success is not None]:
        return any(flags), Criterion.FLAG
    rewards = np.array([step.reward for step in steps])
    terminated = np.array([step.terminated for step in steps], bool)
    if earlier is not None:
        rewards, terminated = np.r_[earlier.rewards, rewards], np.r_[earlier.terminated, terminated]
    usual, paid = UsualReward.of(rewards[~terminated]), rewards[terminated]
    singles = RewardSamples(paid, np.ones(len(paid)), np.zeros(len(paid)))
    kind = reward_levels(paid, singles.count, usual, np.zeros(len(paid), int))
    won, evident = best_paid_in_continuum(pooled(kind, singles), usual)
    if not evident:
        return False, None
    return bool(terminated[-1] and won[kind[-1]]), Criterion.REWARD


def _quantile(values: Floats, share: float, weights: Floats) -> float:
    """One of the values, never a blend of two."""
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(reached, share * reached[-1])]])
