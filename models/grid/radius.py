"""Noticing that the agent's effects reach past a model's radius."""

from .effects import reach_between
from .percept import Percept

_STILL_STEPS = 50
"""A change far away is put down to the agent once this many more steps changed no cell than did."""


class RadiusTooSmallError(Exception):
    def __init__(self, reach: int) -> None:
        self.reach = reach


class RadiusCheck:
    """Raises at an effect that reaches past `radius`, but within `widest`."""

    def __init__(self, radius: int, widest: int) -> None:
        self._radius, self._widest, self._stillness = radius, widest, 0

    def __call__(self, before: Percept, after: Percept) -> None:
        if not after.follows(before):
            return
        moved, changed = reach_between(after.since(before), after)
        self._stillness += -1 if changed else 1
        reach = max(moved, changed if self._stillness >= _STILL_STEPS else 0)
        if self._radius < reach <= self._widest:
            raise RadiusTooSmallError(reach)
