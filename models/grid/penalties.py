"""What steps are penalised on a grid, by the same rule as in a table."""

from collections.abc import Sequence

import numpy as np

from ...contracts.arrays import Floats
from ...envs.transitions import Transitions
from ..inverse.rewards import penalties
from ..inverse.transition_counts import TransitionCounts
from .effects import NOTHING
from .frame import UNDERFOOT, Context
from .model import LocalInverseModel
from .transitions import LocalTransition

_MOST_FIXED_AMOUNTS = 16
"""A living bonus with a few kinds of penalty taken off it gives fewer amounts than this."""


class LocalPenalties:
    """Each action's expected penalty, in whole steps, by the cells that the action involves.

    The cell underfoot counts too, wherever the action has been tried from such a one.
    """

    def __init__(self, model: LocalInverseModel) -> None:
        paid = [
            each
            for each in model.inference.transitions + model.transitions
            if each.reward is not None and not each.terminated
        ]
        self._tables: list[tuple[list[Sequence[int]], dict[Context, float]]] = []
        if any(each.reward for each in paid) and not _are_bonuses(paid):
            involved = [counts.own_slots for counts in model.visit_counts]
            for further in ([UNDERFOOT], []):
                slots: list[Sequence[int]] = [[*further, *own] for own in involved]
                self._tables.append((slots, _fitted(paid, slots)))

    def __bool__(self) -> bool:
        return any(any(table.values()) for _, table in self._tables)

    def of(self, context: Context, action: int) -> float:
        for slots, table in self._tables:
            if (key := _situation(context, action, slots)) in table:
                return table[key]
        return 0.0


def _are_bonuses(paid: list[LocalTransition]) -> bool:
    """Whether rewards are positive and of many amounts, as an exploration bonus's are."""
    amounts = np.unique([each.reward for each in paid])
    return bool(amounts[0] > 0 and len(amounts) > _MOST_FIXED_AMOUNTS)


def _situation(context: Context, action: int, slots: list[Sequence[int]]) -> Context:
    return action, *(context[slot] for slot in slots[action])


def _fitted(paid: list[LocalTransition], slots: list[Sequence[int]]) -> dict[Context, float]:
    """Each situation is a state with one action, which stays or leads to one further state."""
    numbers: dict[Context, int] = {}
    states = np.array(
        [
            numbers.setdefault(_situation(each.context, each.action, slots), len(numbers))
            for each in paid
        ]
    )
    successors = np.where([each.effect == NOTHING for each in paid], states, len(numbers))
    rewards = np.array([each.reward for each in paid])
    steps = Transitions.of(states, np.zeros_like(states), successors, rewards=rewards)
    found: Floats | None = penalties(TransitionCounts.of(steps, len(numbers) + 1, 1))
    return {} if found is None else dict(zip(numbers, found[:-1, 0].round().tolist(), strict=True))
