"""Noticing that the agent's effects reach past a model's radius."""

from collections import defaultdict

from .distant import DistantEffects
from .percept import Percept
from .slides import slide_length

_STILL_STEPS = 50
"""A change far away is put down to the agent once this many more steps changed no cell than did."""


class RadiusTooSmallError(Exception):
    """A `reach` of 0 means that the agent slides, which no radius would cover."""

    def __init__(self, reach: int) -> None:
        self.reach = reach


class RadiusCheck:
    """Raises at an effect that reaches past `radius`, but within `widest`, and at a slide.

    A long straight move is a slide if it goes past `widest`, or its action has had other lengths.
    """

    def __init__(self, distant: DistantEffects, radius: int, widest: int) -> None:
        self._distant = distant
        self._radius, self._widest, self._stillness = radius, widest, 0
        self._lengths: dict[int, set[int]] = defaultdict(set)

    def __call__(self, before: Percept, action: int, after: Percept) -> None:
        if not after.follows(before):
            return
        moved, changed = self._distant.reach(before := after.since(before), after)
        if self._widest and 1 < moved == slide_length(before, after) and not _wraps(before, after):
            self._lengths[action].add(moved)
            if moved > self._widest or len(self._lengths[action]) > 1:
                raise RadiusTooSmallError(0)
        changed = max(changed, self._distant.steady_reach(before, action, after))
        self._stillness += -1 if changed else 1
        reach = max(moved, changed if self._stillness >= _STILL_STEPS else 0)
        if self._radius < reach <= self._widest:
            raise RadiusTooSmallError(reach)


def _wraps(before: Percept, after: Percept) -> bool:
    """Whether the agent went from one edge to the other, which it may have done the short way."""
    frame = before.frame
    (row, column, _), (last_row, last_column, _) = map(frame.place, (before.pose, after.pose))
    return abs(last_row - row) == frame.rows - 1 or abs(last_column - column) == frame.columns - 1
