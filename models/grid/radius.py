"""Noticing that the agent's effects reach past a model's radius."""

from .distant import DistantEffects
from .percept import Percept

_STILL_STEPS = 50
"""A change far away is put down to the agent once this many more steps changed no cell than did."""


class RadiusTooSmallError(Exception):
    def __init__(self, reach: int) -> None:
        self.reach = reach


class RadiusCheck:
    """Raises at an effect that reaches past `radius`, but within `widest`."""

    def __init__(self, distant: DistantEffects, radius: int, widest: int) -> None:
        self._distant = distant
        self._radius, self._widest, self._stillness = radius, widest, 0

    def __call__(self, before: Percept, action: int, after: Percept) -> None:
        if not after.follows(before):
            return
        moved, changed = self._distant.reach(before := after.since(before), after)
        changed = max(changed, self._distant.steady_reach(before, action, after))
        self._stillness += -1 if changed else 1
        reach = max(moved, changed if self._stillness >= _STILL_STEPS else 0)
        if self._radius < reach <= self._widest:
            raise RadiusTooSmallError(reach)
