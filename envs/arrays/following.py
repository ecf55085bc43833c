"""Following the agent from frame to frame, and learning from that how to read the next."""

from typing import NamedTuple, Self

import numpy as np

from ...contracts.arrays import Ints, Tree
from ...contracts.cells import Cell, GridState
from ...contracts.grid import Assumption, Reading
from .inventory import Inventory, Swap, Taken
from .legend import Legend
from .locating import Locator, Sight, Strangers, cell_at
from .looks import Looks
from .motion import UP, Motion, Place
from .tracks import ABSENT
from .trees import frozen
from .underfoot import Stand, Underfoot

_FEW_CELLS, _MOST_CHANGED = 8, 0.3
"""A step changes no more cells than this, or than this share. More make a new layout, unless
the agent has moved as it usually does."""


class Trace(NamedTuple):
    """What a reading keeps for the next."""

    sight: Sight
    stand: Stand
    held: Cell
    """As the agent's look tells it."""
    taken: Taken | None = None


class Follower:
    """Gives each frame's reading.

    Args:
        position: The entries that give the agent's row and column, if it is never drawn.
    """

    def __init__(
        self, legend: Legend, motion: Motion, inventory: Inventory, position: tuple[int, int] | None
    ) -> None:
        self.legend, self.motion, self.inventory = legend, motion, inventory
        self.looks, self._underfoot = Looks(legend), Underfoot(legend.floor)
        self.locate, self._floor = Locator(legend, self.looks, motion, position), legend.floor
        self.told_headings = dict(motion.headings)
        """By the value of the entry that tells them, if one does."""
        self.revision = 0

    def __call__(self, before: Reading | None, action: int, sight: Sight) -> Reading:
        symbols = sight.symbols
        if before is None or before.trace.sight.symbols.shape != symbols.shape:
            return self._first(sight)
        state, earlier = before.state, before.trace.sight.symbols
        changed = np.flatnonzero(earlier != symbols).tolist()
        if len(changed) > max(_FEW_CELLS, _MOST_CHANGED * symbols.size):
            if (place := self.locate.surely(sight)) is None:
                # A closing screen says nothing of the cells, so only the agent is taken away.
                symbols, changed = earlier.copy(), []
                symbols[state.pose[:2]] = self.legend.symbol(cell_at(state.cells, state.pose[:2]))
                sight = Sight(symbols, sight.entries)
            elif place not in (state.pose[:2], *self.motion.landings(state.pose, action)):
                return self._first(sight)
        return self._next(before, action, sight, {divmod(n, symbols.shape[1]) for n in changed})

    def _first(self, sight: Sight) -> Reading:
        strangers = self.locate.strangers(sight.symbols)
        place, look = self.locate.first(sight, strangers)
        cells = self._cells(sight.symbols, strangers, look)
        trace = Trace(sight, Stand(look, None), self.looks.held(look) or self._floor)
        reading = self._reading(trace, cells, (*place, self._heading(sight, look, None)), None)
        return reading._replace(sure=not self.inventory.remembered)

    def _next(self, before: Reading, action: int, sight: Sight, changed: set[Place]) -> Reading:
        last: Trace = before.trace
        state, strangers = before.state, self.locate.strangers(sight.symbols)
        if last.stand.look != ABSENT:
            self.looks.headings.setdefault(last.stand.look, state.pose[2])
        place, look = self.locate.next(state, last.stand, action, sight, strangers)
        cells = self._cells(sight.symbols, strangers, look)
        shown = self.inventory.shown
        traded, sure = shown(sight.entries) != shown(last.sight.entries), True
        if moved := place != state.pose[:2]:
            stand = Stand(look, cell_at(state.cells, place), traded)
            sure = self._learn_from_leaving(state, last.stand, action, place, cells)
        else:
            entered = _with_its_like(last.stand.entered, state.cells, cells, changed, place)
            worked = sorted({*last.stand.worked, *[action] * self.motion.stays(action)})
            stand = Stand(look, entered, last.stand.traded or traded, tuple(worked))
        heading = self._next_heading(state, action, sight, stand, place)
        if look != ABSENT:
            cells[place] = self._underfoot(stand)
        swaps = _swaps(state.cells, cells, {*changed, place}, place)
        gained = next((swap.old for swap in swaps if swap.new == self._floor), None)
        if look != ABSENT:
            self.looks.headings.setdefault(look, heading)
            if self._floor == (stand.entered if moved else cell_at(cells, place)):
                eaten = self._eaten(last.stand)
                self.revision += self.looks.seen_on_floor(look, heading, last.held, gained or eaten)
        held, taken = self.looks.held(look) or last.held, last.taken
        if len(swaps) == 1 and not traded and held == last.held:
            taken, news = self.inventory.taken_after(taken, action, swaps[0], place)
            self.revision += news
        if shown(last.sight.entries) != self.inventory.nothing:
            # What changes a full inventory may as well be where it is delivered.
            gained = None
        reading = self._reading(Trace(sight, stand, held, taken), cells, (*place, heading), gained)
        sure = sure and all(each.stands() for each in before.assumptions)
        return reading if sure else reading._replace(sure=False)

    def _reading(
        self, trace: Trace, cells: Ints, pose: tuple[int, int, int], gained: Cell | None
    ) -> Reading:
        stand, inventory, looks = trace.stand, self.inventory, self.looks
        carried, assumptions = None, []
        if stand.look != ABSENT:
            cells[pose[:2]] = underfoot = self._underfoot(stand)
            looks.seen_over(stand.look, pose[2], trace.held, underfoot)
            assumptions.append(Assumption(self._underfoot, (stand,), underfoot))
            if looks.held(stand.look) is None:
                assumptions.append(Assumption(looks.may_hold, (stand.look, trace.held), True))
            if self._looks_tell_heading and stand.look not in looks.walked:
                assumptions.append(Assumption(looks.may_face, (stand.look, pose[2]), True))
        if trace.taken:
            carries = inventory.carries(*trace.taken[:2])
            assumptions.append(Assumption(inventory.carries, trace.taken[:2], carries))
            carried = trace.taken.thing if carries else None
        held = inventory.cell(trace.held, inventory.shown(trace.sight.entries), carried, gained)
        return Reading(GridState(cells, pose, held), trace, tuple(assumptions))

    def _cells(self, symbols: Ints, strangers: Strangers, look: int) -> Ints:
        """What is not the agent is a cell, even if it was once taken for a look."""
        # While the look is a guess, another of the new symbols may yet turn out to be the agent.
        lasting = bool(self.locate.position) or look in self.looks.headings
        for symbol in sorted(set(strangers.values()) - {look}):
            self.legend.add(symbol, lasting)
            self.looks.headings.pop(symbol, None)
        cells: Ints = self.legend.table[symbols]
        return cells

    def _learn_from_leaving(
        self, state: GridState, stand: Stand, action: int, place: Place, cells: Ints
    ) -> bool:
        """Returns false if the step shows that an episode's first frame was misread."""
        if stand.look == ABSENT:
            return True
        was = state.pose[:2]
        untested = self._looks_tell_heading and stand.look not in self.looks.walked
        if untested and (heading := self.motion.heading_shown(was, place, action)) is not None:
            self.looks.headings[stand.look] = heading
            self.looks.walked.add(stand.look)
            self.revision += 1
        self.revision += self._underfoot.left(stand, behind := cell_at(cells, was))
        return stand.entered is not None or behind == cell_at(state.cells, was)

    def _eaten(self, stand: Stand) -> Cell | None:
        gone = stand.entered != self._floor and self._underfoot(stand) == self._floor
        return stand.entered if gone else None

    @property
    def _looks_tell_heading(self) -> bool:
        return bool(self.motion.headings) and self.motion.entry is None

    def _next_heading(
        self, state: GridState, action: int, sight: Sight, stand: Stand, place: Place
    ) -> int:
        if not self.motion.headings:
            return UP
        expected = self.motion.turned(state.pose, action, place)
        heading = self._heading(sight, stand.look, expected)
        # Over some things the agent may look the same, whichever way it faces.
        onto_thing = place != state.pose[:2] and stand.entered != self._floor
        doubtful = self._looks_tell_heading and onto_thing and heading != state.pose[2]
        return expected if doubtful and expected is not None else heading

    def _heading(self, sight: Sight, look: int, expected: int | None) -> int:
        """A new look has the heading that is expected, or else that of the look most like it."""
        headings, entry = self.looks.headings, self.motion.entry
        if entry is not None:
            return self.told_headings.setdefault(sight.entries[entry], expected or 0)
        if not self.motion.headings:
            return UP
        if look in headings or expected is not None or look == ABSENT:
            return headings.get(look, expected or 0)
        return headings[self.looks.nearest(look)[1]]

    def to_tree(self) -> Tree:
        return {
            "motion": self.motion._replace(headings=tuple(self.told_headings.items())),
            "inventory": self.inventory.to_tree(),
            "position": self.locate.position,
            "entered": [sorted(self.locate.hiding), sorted(self.locate.showing)],
            "looks": self.looks.to_tree(),
            "underfoot": self._underfoot.to_tree(),
        }

    @classmethod
    def from_tree(cls, tree: Tree, legend: Legend) -> Self:
        inventory = Inventory.from_tree(tree["inventory"], legend)
        follower = cls(legend, Motion(*frozen(tree["motion"])), inventory, frozen(tree["position"]))
        follower.locate.hiding, follower.locate.showing = map(set, frozen(tree["entered"]))
        follower.looks.load(tree["looks"])
        follower._underfoot.load(tree["underfoot"])
        return follower


def _with_its_like(
    cell: Cell | None, old: Ints, new: Ints, changed: set[Place], agent: Place
) -> Cell | None:
    """A hidden cell changes as all others like it do, as gates do at a switch."""
    if cell is None or not changed - {agent}:
        return cell
    alike = (old == cell).all(axis=2)
    alike[agent] = False
    results = set(map(tuple, new[alike].tolist()))
    return results.pop() if len(results) == 1 else cell


def _swaps(old: Ints, new: Ints, places: set[Place], agent: Place) -> list[Swap]:
    """The cells that changed within the agent's touch, unless that is because it pushed them on."""
    swaps = [Swap(at, cell_at(old, at), cell_at(new, at)) for at in sorted(places)]
    away = {
        s: abs(s.place[0] - agent[0]) + abs(s.place[1] - agent[1]) for s in swaps if s.old != s.new
    }
    near = [swap for swap, cells in away.items() if cells <= 1]
    return [] if {0, 1} <= set(away.values()) else near
