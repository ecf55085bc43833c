"""Noticing observations that do not repeat, and so cannot serve as the states of a table."""

from collections.abc import Iterator

import numpy as np

from ...contracts.errors import InvmdpError
from ...contracts.explorer import RESET, Command, Situation
from ...models.inverse.evidence import outcome_counts
from ...models.inverse.transition_counts import TransitionCounts
from .running_counts import RunningCounts

_REMEDY = (
    "so they cannot serve as states; learn the states with `abstraction=exbmdp`, or round the "
    "observations if they are continuous"
)
SELDOM_REPEATS = f"observations seldom repeat, {_REMEDY}"
_LEAST_STEPS = 100
"""Fewer steps than this can all be new in any large world."""
_ALL_NEW = 0.95
_MOSTLY_NEW = 0.7
"""Where moves can be undone or commute, fewer than this share of them lead somewhere new."""
_REPLAYED_STEPS = 50


class NeverRepeatsError(InvmdpError):
    pass


class RepeatCheck:
    """Refuses a world that shows something new at every step, even on a way walked before."""

    def __init__(self, counts: RunningCounts, situation: Situation[int]) -> None:
        self._counts, self._n_states = counts, counts.table.n_states
        self._states_before, self._steps_before = self._n_states(), situation.steps

    def actions(self, situation: Situation[int]) -> Iterator[int | Command]:
        seen, began = self._n_states(), situation.steps
        new, steps = seen - self._states_before, began - self._steps_before
        if not _all_new(new, steps):
            return
        yield RESET
        for action in self._counts.transitions().actions[:_REPLAYED_STEPS].tolist():
            if situation.steps < situation.budget:
                yield action
        if 2 * (self._n_states() - seen) >= situation.steps - began:
            require_repeats(new, steps)
        self._states_before = self._n_states()


def require_repeats(n_states: int, steps: int) -> None:
    """Refuse experience in which nearly every step shows something new."""
    if _all_new(n_states, steps):
        raise NeverRepeatsError(
            f"observations never repeat ({n_states:,} different ones in {steps:,} steps), "
            f"{_REMEDY}; only to label actions, use `model=neural` on `data` or with "
            "`exploration=uniform`"
        )


def seldom_repeat(counts: TransitionCounts) -> bool:
    """Whether most actions lead to a state of their own, or most further tries to a new outcome."""
    pair, count = outcome_counts(counts)
    n_pairs, n_states = (
        int(np.count_nonzero(np.bincount(ids))) for ids in (pair, counts.successor)
    )
    further = count.sum() - n_pairs
    branching = counts.n_actions > 1 and n_states > _MOSTLY_NEW * max(n_pairs, _LEAST_STEPS)
    return bool(branching or len(pair) - n_pairs > _MOSTLY_NEW * max(further, _LEAST_STEPS))


def _all_new(n_states: int, steps: int) -> bool:
    return steps >= _LEAST_STEPS and n_states > _ALL_NEW * steps
