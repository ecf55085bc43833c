"""What lies under the agent, where its own look hides that."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ...contracts.arrays import Tree
from ...contracts.cells import Cell
from .trees import frozen


class Stand(NamedTuple):
    """What is known of the cell on which the agent stands."""

    look: int
    entered: Cell | None
    """What the cell showed before. `None` if the agent was first seen on it."""
    traded: bool = False
    """Whether the entries' inventory has changed since."""
    worked: tuple[int, ...] = ()
    """The actions taken on it that neither move nor turn, and so may have changed it."""


class Underfoot:
    """It is what such a cell has mostly shown once it was left: a gem is gone, a target stays."""

    def __init__(self, floor: Cell) -> None:
        self._floor = floor
        self._shown = defaultdict[object, Counter[Cell]](Counter)
        self._usual: dict[object, Cell] = {}

    def __call__(self, stand: Stand) -> Cell:
        usual, guess = self._usual, self._floor if stand.traded else stand.entered or self._floor
        return usual.get(stand) or usual.get(_likeness(stand)) or guess

    def left(self, stand: Stand, shown: Cell) -> bool:
        """Take note of what a cell shows now. Returns whether that changes any answer."""
        changed = False
        for key in dict.fromkeys((stand, _likeness(stand), stand.look)):
            (counts := self._shown[key])[shown] += 1
            usual = self._usual.get(key)
            if usual is None or counts[shown] > counts[usual]:
                self._usual[key], changed = shown, True
        return changed

    def to_tree(self) -> Tree:
        shown = [[key, list(counts.items())] for key, counts in self._shown.items()]
        return {"shown": shown, "usual": list(self._usual.items())}

    def load(self, tree: Tree) -> None:
        self._shown.update((key, Counter(dict(counts))) for key, counts in frozen(tree["shown"]))
        self._usual.update(frozen(tree["usual"]))


def _likeness(stand: Stand) -> object:
    """What serves for a stand that is new: the cell entered, or failing that the look."""
    return stand.look if stand.entered is None else (stand.entered, stand.traded)
