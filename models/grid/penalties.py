"""What steps are penalised on a grid, by the same rule as in a table."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Floats
from ...envs.transitions import Transitions
from ..inverse.rewards import penalties
from ..inverse.transition_counts import TransitionCounts
from .cells import CellTable
from .effects import NOTHING
from .frame import UNDERFOOT, Context
from .model import LocalInverseModel
from .transitions import LocalTransition

_MOST_FIXED_AMOUNTS = 16
"""A living bonus with a few kinds of penalty taken off it gives fewer amounts than this."""
_ROUNDING = 1e-5
Change: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]
"""The ids of the cells that a step did away with, and of those that it made."""
NO_CHANGE: Change = (), ()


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
            paid = _without_shaping(paid, model.cells)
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


def _without_shaping(paid: list[LocalTransition], cells: CellTable) -> list[LocalTransition]:
    """A loss that the opposite change pays back is no penalty, as for a box pushed off a target."""
    changes = [_change_in_numbers(each, cells) for each in paid]
    rewards: dict[Change, list[float]] = defaultdict(list)
    for change, each in zip(changes, paid, strict=True):
        rewards[change].append(each.reward or 0)
    usual = median(rewards[NO_CHANGE] or [0])
    gains = {change: median(amounts) - usual for change, amounts in rewards.items()}
    refunded = {
        (lost, made)
        for (lost, made), gain in gains.items()
        if gain < 0 and gains.get((made, lost), 0) >= -gain * (1 - _ROUNDING)
    }
    pairs = zip(changes, paid, strict=True)
    return [each._replace(reward=usual) if change in refunded else each for change, each in pairs]


def _change_in_numbers(step: LocalTransition, cells: CellTable) -> Change:
    if not step.effect.writes:
        return NO_CHANGE
    written = step.effect.written(step.context, cells)
    old, new = Counter(step.context[slot] for slot in written), Counter(written.values())
    return tuple(sorted((old - new).elements())), tuple(sorted((new - old).elements()))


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
