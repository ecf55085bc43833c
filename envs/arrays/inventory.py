"""The inventory as one cell, from the entries, the agent's look, and what it has taken."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from ...contracts.arrays import Bools, Floats, Tree
from ...contracts.cells import Cell
from .legend import Legend
from .trees import frozen
from .walk import Walk

Values: TypeAlias = tuple[float, ...]

_RESTLESS = 0.1
"""An entry that changes in so many of the steps that change no cell is a clock or a pose."""
_SIGHTINGS = 3
"""So often must a thing be put down again to show that things are carried unseen."""


class Taken(NamedTuple):
    """The latest thing that vanished at the agent's touch."""

    thing: Cell
    action: int
    """−1 if it was walked over."""
    place: tuple[int, int]


class Inventory:
    """Args:
    names: Of the entries that are part of it, by their indices.
    usual: The values of all entries when nothing is held.
    """

    def __init__(self, legend: Legend, names: dict[int, str], usual: Values) -> None:
        self._legend, self._names, self._usual = legend, names, usual
        self._listed: dict[Values, Cell] = {self.shown(usual): legend.floor}
        self._parts: dict[Cell, tuple[Cell, Values]] = {}
        self._put_down = Counter[int]()
        """How often each action brought back, in another place, what had vanished."""
        self._portable: set[int] = set()
        self._taking: set[int] = set()

    @classmethod
    def fit(
        cls, legend: Legend, names: Sequence[str], entries: Floats, walk: Walk, eventful: Bools
    ) -> Self:
        """Args:
        eventful: `[step]`: whether a cell changed, apart from the agent's coming and going.
        """
        changes = entries[walk.before] != entries[walk.after]
        restless = changes[~eventful].sum(axis=0) > _RESTLESS * (~eventful).sum()
        # What differs between episodes and never within one, such as a level's number, is not held.
        fixed = ~changes.any(axis=0) & (entries != entries[:1]).any(axis=0)
        kept = np.flatnonzero(~restless & ~fixed).tolist()
        starts = Counter(map(tuple, entries[walk.starts or slice(None)].tolist()))
        return cls(legend, {n: names[n] for n in kept}, starts.most_common(1)[0][0])

    def without(self, entries: Sequence[int | None]) -> Self:
        names = {n: name for n, name in self._names.items() if n not in entries}
        return type(self)(self._legend, names, self._usual)

    def shown(self, entries: Values) -> Values:
        return tuple([entries[n] for n in self._names])

    def cell(self, held: Cell, shown: Values, carried: Cell | None, gained: Cell | None) -> Cell:
        """New entries stand for the thing that was `gained` as they came up, if no others do."""
        legend = self._legend
        if shown not in self._listed:
            named = zip(self._names.items(), shown, strict=True)
            words = [f"{name} = {value:g}" for (n, name), value in named if value != self._usual[n]]
            free = gained is not None and gained not in self._listed.values()
            self._listed[shown] = gained if gained and free else legend.named(", ".join(words))
        parts = dict.fromkeys((held, self._listed[shown], carried or legend.floor))
        parts.pop(legend.floor, None)
        several = len(parts) > 1 and legend.named(" and ".join(map(legend.words, parts)))
        self._parts[cell := several or next(iter(parts), legend.floor)] = held, shown
        return cell

    def parts(self, cell: Cell) -> tuple[Cell, list[float]]:
        """What the look holds and what the entries are, for an inventory."""
        held, shown = self._parts.get(cell, (self._legend.floor, self.shown(self._usual)))
        values = dict(enumerate(self._usual)) | dict(zip(self._names, shown, strict=True))
        return held, list(values.values())

    @property
    def remembered(self) -> bool:
        """Whether things have been seen to be carried unseen: one action puts them down again."""
        most = max(self._put_down.values(), default=0)
        return most >= _SIGHTINGS and most > self._put_down.total() - most

    def carries(self, thing: Cell, action: int) -> bool:
        """Whether a thing that vanishes by this action is then carried."""
        return self.remembered and (thing[0] in self._portable or action in self._taking)

    def brought_back(self, taken: Taken, action: int) -> None:
        self._put_down[action] += 1
        self._portable.add(taken.thing[0])
        self._taking |= {taken.action} - {-1}

    def to_tree(self) -> Tree:
        tables = self._names, self._listed, self._parts, self._put_down
        return {
            "tables": [list(table.items()) for table in tables],
            "usual": self._usual,
            "sets": [sorted(self._portable), sorted(self._taking)],
        }

    @classmethod
    def from_tree(cls, tree: Tree, legend: Legend) -> Self:
        names, listed, parts, put_down = map(dict, frozen(tree["tables"]))
        inventory = cls(legend, names, tuple(tree["usual"]))
        inventory._listed, inventory._parts, inventory._put_down = listed, parts, Counter(put_down)
        inventory._portable, inventory._taking = map(set, tree["sets"])
        return inventory
