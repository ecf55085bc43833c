"""The inventory as one cell, from the entries, the agent's look, and what it has taken."""

from collections import Counter
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from ...contracts.arrays import Bools, Floats, Tree
from ...contracts.cells import Cell
from .legend import Legend
from .motion import Place
from .trees import frozen
from .walk import Walk

Values: TypeAlias = tuple[float, ...]

_RESTLESS = 0.2
"""An entry that changes in so many steps, or moves over the floor, is a clock or a position."""
_SIGHTINGS = 3
"""So often must a thing be put down again to show that things are carried unseen."""


class Swap(NamedTuple):
    """A cell that a step changed."""

    place: Place
    old: Cell
    new: Cell


class Taken(NamedTuple):
    """The latest thing that vanished at the agent's touch."""

    thing: Cell
    action: int
    """−1 if it was walked over."""
    place: Place


class Inventory:
    """Parts that hold nothing are left out, so that one thing held is the cell that it was.

    Args:
        names: Of the entries that are part of it, by their indices.
        usual: The values of all entries when nothing is held.
    """

    def __init__(self, legend: Legend, names: dict[int, str], usual: Values) -> None:
        self._legend, self._names, self._usual = legend, names, usual
        self.nothing = self.shown(usual)
        self._listed: dict[Values, Cell] = {self.nothing: legend.floor}
        self._parts: dict[Cell, tuple[Cell, Values]] = {}
        self._put_down = Counter[int]()
        """How often each action brought back, in another place, what had vanished."""
        self.remembered = False
        """Whether things are carried unseen: one action has put down most of what came back."""
        self._portable: set[int] = set()
        self._taking: set[int] = set()

    @classmethod
    def fit(
        cls, legend: Legend, names: dict[int, str], entries: Floats, walk: Walk, strolling: Bools
    ) -> Self:
        """Of the named entries, those that seldom change, and the way that the agent faces.

        Args:
            strolling: `[step]`: whether the agent moved onto the floor.
        """
        changes = entries[walk.before] != entries[walk.after]
        shares = [changes[steps].mean(axis=0) for steps in (strolling, slice(None))]
        restless = (np.max(shares, axis=0) > _RESTLESS) & ~_facing(entries, walk, strolling)
        # What differs between episodes and never within one, such as a level's number, is not held.
        fixed = ~changes.any(axis=0) & (entries != entries[:1]).any(axis=0)
        kept = {n: name for n, name in names.items() if not (restless[n] or fixed[n])}
        starts = Counter(map(tuple, entries[walk.starts or slice(None)].tolist()))
        return cls(legend, kept, starts.most_common(1)[0][0])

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
        held, shown = self._parts.get(cell, (self._legend.floor, self.nothing))
        values = dict(enumerate(self._usual)) | dict(zip(self._names, shown, strict=True))
        return held, list(values.values())

    def carries(self, thing: Cell, action: int) -> bool:
        """Whether a thing that vanishes by this action is then carried."""
        return self.remembered and (thing[0] in self._portable or action in self._taking)

    def taken_after(
        self, taken: Taken | None, action: int, swap: Swap, agent: Place
    ) -> tuple[Taken | None, bool]:
        """After a step that changed one cell and showed no change in the inventory.

        Returns:
            Also whether the step has shown more about what is carried.
        """
        floor = self._legend.floor
        if swap.new == floor:
            fresh = Taken(swap.old, -1 if swap.place == agent else action, swap.place)
            keeps = taken and self.carries(*taken[:2]) and not self.carries(*fresh[:2])
            return taken if keeps else fresh, False
        if taken is None or (swap.old, swap.new) != (floor, taken.thing):
            return taken, False
        # What comes back in its own place may be a door that closes.
        if swap.place == taken.place or action < 0 or self.carries(*taken[:2]):
            return None, False
        self._put_down[action] += 1
        most = max(self._put_down.values())
        self.remembered |= most >= _SIGHTINGS and 2 * most > self._put_down.total()
        self._portable.add(taken.thing[0])
        self._taking |= {taken.action} - {-1}
        return None, True

    def to_tree(self) -> Tree:
        tables = self._names, self._listed, self._parts, self._put_down
        return {
            "tables": [list(table.items()) for table in tables],
            "usual": self._usual,
            "remembered": self.remembered,
            "sets": [sorted(self._portable), sorted(self._taking)],
        }

    @classmethod
    def from_tree(cls, tree: Tree, legend: Legend) -> Self:
        names, listed, parts, put_down = map(dict, frozen(tree["tables"]))
        inventory = cls(legend, names, tuple(tree["usual"]))
        inventory._listed, inventory._parts, inventory._put_down = listed, parts, Counter(put_down)
        inventory._portable, inventory._taking = map(set, tree["sets"])
        inventory.remembered = tree["remembered"]
        return inventory


def _facing(entries: Floats, walk: Walk, strolling: Bools) -> Bools:
    """`[entry]`: whether each move sets it to a value of its own, which other actions leave."""
    actions, after = walk.steps.actions, entries[walk.after]
    moves = np.unique(actions[strolling])
    others = ~np.isin(actions, moves)
    set_by_moves = [np.ptp(after[strolling & (actions == move)], axis=0) == 0 for move in moves]
    left = (after == entries[walk.before])[others].all(axis=0)
    return np.asarray(np.all(set_by_moves, axis=0) & left & others.any())
