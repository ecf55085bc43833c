"""Forgetting the steps that were learned under a reading that has since proved wrong."""

from collections import defaultdict

from ...contracts.grid import Assumption, Grid
from .percept import Percept
from .transitions import LocalTransition


class Misreadings:
    def __init__(self, grid: Grid) -> None:
        self._grid, self._revision = grid, grid.revision
        self._resting_on = defaultdict[Assumption, set[object]](set)

    def note(self, before: Percept, after: Percept, transition: LocalTransition) -> None:
        for reading in filter(None, (before.memory.reading, after.memory.reading)):
            for assumption in reading.assumptions:
                self._resting_on[assumption].add(_key(transition))

    def kept(self, transitions: list[LocalTransition]) -> list[LocalTransition] | None:
        """Those that were read rightly; `None` if no more have proved wrong since the last call."""
        if self._revision == self._grid.revision:
            return None
        self._revision = self._grid.revision
        fallen = [each for each in self._resting_on if not each.stands()]
        wrong = set[object]().union(*map(self._resting_on.pop, fallen))
        return [each for each in transitions if _key(each) not in wrong] if wrong else None


def _key(transition: LocalTransition) -> object:
    return transition.episode, transition.action, transition.context
