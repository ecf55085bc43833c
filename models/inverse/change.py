"""Testing whether the world has changed since a model was learned."""

import numpy as np

from ...contracts.arrays import Floats, Ints
from .transition_counts import SUCCEEDED, UNLABELLED, TransitionCounts

_SIGNIFICANCE = 1e-3
"""For each test. A false alarm costs only the earlier experience."""
_ROUNDING = 1e-6
"""Rewards held in single precision may differ by this share and still be the same."""


def contradicts(earlier: TransitionCounts, fresh: TransitionCounts, misread: bool = False) -> bool:
    """Whether two sets of counts differ in their outcomes, their rewards or their starts.

    Args:
        misread: States are now and then misread, so only a marked change in one outcome counts.
    """
    n, k = max(earlier.n_states, fresh.n_states), earlier.n_actions
    parts = [part.select(part.action != UNLABELLED) for part in (earlier, fresh)]
    keys = [
        ((rows.state * k + rows.action) * n + rows.successor) * 4
        + 2 * rows.terminated
        + (rows.flag == SUCCEEDED)
        for rows in parts
    ]
    outcomes = np.union1d(*keys)

    def summed(column: str) -> Floats:
        """`[2, outcomes]`."""
        places = (np.searchsorted(outcomes, part_keys) for part_keys in keys)
        columns = (getattr(part, column) for part in parts)
        return np.array(
            [np.bincount(*both, len(outcomes)) for both in zip(places, columns, strict=True)], float
        )

    pair, count = outcomes // (4 * n), summed("count")
    starts = np.array([np.pad(part.starts, (0, n - part.n_states)) for part in parts])
    return (
        _one_frequency_differs(pair, count)
        or _one_frequency_differs(np.zeros(n, int), starts)
        or (not misread and (_fixed_outcomes_differ(pair, count) or _noise_differs(pair, count)))
        or _rewards_differ(count, summed("reward"), summed("squared_reward"))
    )


def _tries(pair: Ints, count: Floats) -> Floats:
    return np.array([np.bincount(pair, side)[pair] for side in count], float)


def _fixed_outcomes_differ(pair: Ints, count: Floats) -> bool:
    """Where neither side shows two outcomes of any action, one disagreement decides."""
    tries = _tries(pair, count)
    fixed = ((count == 0) | (count == tries)).all()
    return bool(fixed and (tries.all(axis=0) & ~count.all(axis=0)).any())


def _on_both_sides(pair: Ints, count: Floats) -> tuple[Floats, Floats]:
    """The counts and the tries of the outcomes whose action both sides tried."""
    tries = _tries(pair, count)
    return count[:, tries.all(axis=0)], tries[:, tries.all(axis=0)]


def _one_frequency_differs(pair: Ints, count: Floats) -> bool:
    """A G-test of each outcome."""
    count, tries = _on_both_sides(pair, count)
    together = _log_likelihood(count.sum(axis=0), tries.sum(axis=0))
    half_g = _log_likelihood(count, tries).sum(axis=0) - together
    return bool((half_g > _threshold(len(half_g))).any())


def _noise_differs(pair: Ints, count: Floats) -> bool:
    """A Cochran-Mantel-Haenszel test of how often the actions have their usual outcomes."""
    count, tries = _on_both_sides(pair, count)
    seen, n = count.sum(axis=0), tries.sum(axis=0)
    usual = seen > n / 2
    excess = (count[1] - seen * tries[1] / n)[usual].sum()
    variance = (tries.prod(axis=0) * seen * (n - seen) / (n**2 * (n - 1)))[usual].sum()
    return bool(excess**2 > 2 * _threshold(1) * variance + 1)


def _rewards_differ(count: Floats, reward: Floats, squares: Floats) -> bool:
    """A z-test of each outcome's mean reward, with at least the variance that is usual here."""
    both = count.all(axis=0)
    count, reward, squares = count[:, both], reward[:, both], squares[:, both]
    mean, freedom = reward / count, count.sum(axis=0) - 2
    scatter = np.maximum(squares - reward * mean, 0).sum(axis=0)
    variance = np.maximum(scatter / np.maximum(freedom, 1), scatter.sum() / max(freedom.sum(), 1))
    margin = np.sqrt(2 * _threshold(len(freedom)) * variance * (1 / count).sum(axis=0))
    return bool((np.abs(mean[1] - mean[0]) > margin + _ROUNDING * np.abs(mean[0])).any())


def _threshold(n_tests: int) -> float:
    """G / 2, or z² / 2, exceeds t with probability at most about e⁻ᵗ."""
    return float(np.log(max(n_tests, 1) / _SIGNIFICANCE))


def _log_likelihood(seen: Floats, n: Floats) -> Floats:
    """Of `seen` successes in n trials, at the best probability."""
    return np.asarray(sum(c * np.log(np.maximum(c, 1) / n) for c in (seen, n - seen)))
