"""What the counted steps pay: the usual reward, its noise, and the penalties below it."""

import numpy as np

from ...contracts.arrays import Floats
from ...envs.success import STANDARD_ERRORS, UsualReward, robust_deviation
from .transition_counts import TransitionCounts

_PLAIN_QUANTILE = 0.9
"""Where most steps are penalised, a plain step is the best that a tenth of all steps do."""
_STEPS_PER_PENALTY = 100.0
"""Where steps are free or nearly so, the least penalty is worth a detour of this many."""


def usual_reward(counts: TransitionCounts) -> UsualReward:
    """The median reward of a step that does not terminate, and the noise within a transition."""
    steps = ~counts.terminated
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


def _quantile(values: Floats, share: float, weights: Floats) -> float:
    """One of the values, never a blend of two."""
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(reached, share * reached[-1])]])
