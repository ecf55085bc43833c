"""Inferring the agent's own motion from its views, with no knowledge of what an action means.

Each candidate motion m aligns the new view with the map. Its posterior is

    p(m | action, the cell where m lands) × Π over the cells that both show,

in which a cell that differs counts as rarely as such objects change. One that agrees counts for
more the rarer it is, and for nothing if it merely continues its neighbour. The first factor is
counted only where the views decide by themselves, so that a guess never confirms itself.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.cells import HEADINGS
from ...contracts.compiled import compiled
from ...contracts.hashing import with_room
from .cells import UNKNOWN, CellTable
from .frame import CENSUS, slots_by_offset
from .maps import seen_offsets
from .percept import Percept, View
from .transitions import LocalTransition

_MOTION_PRIOR = 0.1
"""The probability of a motion before any is seen, for each cell or quarter turn of its size."""
_CHANGE_RATE, _CHANGE_SAMPLES = 0.02, 20
"""How often an object is at first taken to change between two views, and that guess's weight."""
_DECISIVE = 3.0
"""In nats. The views rule out a motion that is this far behind, with the prior above."""
_SURE = 0.9
"""A motion with a smaller posterior moves the agent on its map, but teaches nothing."""
_LOST = -25.0
"""A best alignment with a lower log-likelihood is none: this view is of some other place."""
_ROUNDS = 3
"""Each round after the first knows better which objects change by themselves."""
_STAY = 0


class Fix(NamedTuple):
    place: tuple[int, int, int]
    """In the coordinates of the map before the step."""
    located: bool


class Odometry:
    def __init__(self, n_actions: int, radius: int, cells: CellTable) -> None:
        slots, self._cells = slots_by_offset(radius), cells
        motions = [(*offset, turn) for offset, turn in product(slots, range(4))]
        self._numbers = {motion: number for number, motion in enumerate(motions)}
        self._motions = np.array(motions)
        self._landing_slots = np.array([slots[motion[:2]] for motion in motions])
        sizes = np.abs(self._motions[:, :2]).sum(1) + (2 - abs(self._motions[:, 2] - 2))
        self._prior = _MOTION_PRIOR ** sizes.astype(float)
        self._counts = np.zeros((1, 2, n_actions, len(motions)))
        """`[shape, 2, action, motion]`: how often it would have landed on that shape, and did."""
        self._sightings = np.zeros((1, 3))
        """`[cell, 3]`: how often it was seen, seen twice in a row, and then had changed."""
        self._waiting: list[LocalTransition] | None = []

    def learn_from(self, transitions: list[LocalTransition]) -> None:
        """Those known before the first view is located are counted then. Later ones are its own."""
        if self._waiting is not None:
            self._waiting += transitions

    def calibrate(self, steps: Sequence[tuple[Percept, int, View]]) -> float:
        """Count the motions afresh, in steps from a map of one view to the next view.

        Returns:
            The least share of an action's steps that are then located.
        """
        self._waiting, n_actions = None, self._counts.shape[2]
        for _ in range(_ROUNDS):
            self._counts[:] = 0
            for step in steps:
                self.locate(*step)
        actions = [action for _, action, _ in steps]
        located = [bool((fix := self._fix(*step)[0]) and fix.located) for step in steps]
        tries = np.bincount(actions, minlength=n_actions)
        return float((np.bincount(actions, located, n_actions) / tries.clip(1)).min())

    def locate(self, before: Percept, action: int, view: View) -> Fix | None:
        """Where on the map the view was taken; `None` if it fits nowhere near."""
        fix, best, scores = self._fix(before, action, view)
        if fix is not None:
            unbiased = scores + np.log(self._prior)
            self._count(before.context(), action, unbiased > unbiased.max() - _DECISIVE)
            if fix.located:
                self._note_changes(before, view, best)
        return fix

    def _fix(self, before: Percept, action: int, view: View) -> tuple[Fix | None, int, Floats]:
        """Also the likeliest motion, and each one's log-likelihood given the last view."""
        self._catch_up()
        scores, log_prior = self._scores(before, view), self._log_prior(before.context(), action)
        by_view, by_map = scores.T + log_prior
        best = int(by_map.argmax())
        if scores[best, 0] < _LOST:
            best = int(by_view.argmax())
        # A motion that only the older map calls for mends an earlier mistake, and is not real.
        located = bool(_SURE * np.exp(np.minimum(by_view - by_view[best], 1)).sum() <= 1)
        place = _moved(before.frame.place(before.pose), *self._motions[best].tolist())
        return None if scores[best, 0] < _LOST else Fix(place, located), best, scores[:, 0]

    def walkable(self) -> Bools:
        """`[cell]`: whether the agent has ever moved onto one of its shape, or it is unknown."""
        self._catch_up()
        self._counts = with_room(self._counts, len(shapes := self._cells.shapes))
        entered = self._counts[:, 1][..., self._motions[:, :2].any(axis=1)].sum(axis=(1, 2)) > 0
        entered[UNKNOWN] = True
        return np.asarray(entered[shapes])

    def _catch_up(self) -> None:
        for each in self._waiting or ():
            taken = np.arange(len(self._motions)) == self._numbers[each.effect[:3]]
            self._count(each.context, each.action, taken)
        self._waiting = None

    def _landings(self, context: tuple[int, ...]) -> Ints:
        self._counts = with_room(self._counts, len(shapes := self._cells.shapes))
        return np.take([shapes[cell] for cell in context[:CENSUS]], self._landing_slots)

    def _count(self, context: tuple[int, ...], action: int, possible: Bools) -> None:
        """Of several motions that are possible, none is counted."""
        landings, motions = self._landings(context), np.arange(len(possible))
        taken = possible & (possible.sum() == 1)
        self._counts[landings, 0, action, motions] += taken | ~possible
        self._counts[landings, 1, action, motions] += taken

    def _log_prior(self, context: tuple[int, ...], action: int) -> Floats:
        landings, counts = self._landings(context), self._counts[:, :, action]
        tried, landed = counts.sum(axis=0)
        # Moves that walls have blocked say nothing of the floor, so the prior only ever rises.
        anywhere = np.maximum(landed / (tried + 1), self._prior)
        tried, landed = counts[landings, :, np.arange(len(landings))].T
        rates = (landed + anywhere) / (tried + 1)
        rates[_STAY] = max(1 - rates[_STAY + 1 :].sum(), rates[_STAY] * _MOTION_PRIOR)
        return np.asarray(np.log(rates))

    def _scores(self, before: Percept, view: View) -> Floats:
        """`[motion, 2]`: the log-likelihood given the last view, and given the whole map."""
        self._sightings = with_room(self._sightings, len(self._cells.cells))
        seen, twice, changed = self._sightings.T
        rate = (changed + _CHANGE_RATE * _CHANGE_SAMPLES) / (twice + _CHANGE_SAMPLES)
        agreement, change = np.log((1 - rate) * (seen.sum() + 1) / (seen + 1)).clip(0), np.log(rate)
        place, last = before.frame.place(before.pose), before.memory.view
        turn = -1 if view.compass is None else (view.compass - place[2]) % 4
        given = *_planes(before), *seen_offsets(view), _edges(view), np.array(place)
        scores = _align(*given, self._motions, turn, agreement, change)
        if last is not None and _only_sight_differs(last, view):
            # Standing still before cells that stayed as they were, one sees the same cells.
            scores[_STAY] -= 2 * _DECISIVE
        return scores

    def _note_changes(self, before: Percept, view: View, motion: int) -> None:
        (known, recent), (ahead, right, ids) = _planes(before), seen_offsets(view)
        place = np.array(_moved(before.frame.place(before.pose), *self._motions[motion].tolist()))
        _count_changes(known, recent, ahead, right, ids, place, self._sightings)


def _only_sight_differs(last: View, view: View) -> bool:
    differing = last.cells != view.cells
    unseen = (last.cells == UNKNOWN) | (view.cells == UNKNOWN)
    return bool(differing.any() and unseen[differing].all())


def _edges(view: View) -> Bools:
    """For each seen cell, whether it differs from both its neighbours on the agent's side."""
    cells, middle = view.cells, view.pose[1]
    differs = np.ones(cells.shape, bool)
    differs[:-1] = cells[:-1] != cells[1:]
    differs[:, :middle] &= cells[:, :middle] != cells[:, 1 : middle + 1]
    differs[:, middle + 1 :] &= cells[:, middle + 1 :] != cells[:, middle:-1]
    return np.asarray(differs[cells != UNKNOWN])


def _planes(percept: Percept) -> tuple[Ints, Ints]:
    """`[row, column]`: the map, and whether the last view showed each cell."""
    scene = np.frombuffer(percept.scene, np.int32)
    recent = (percept.memory.seen_at == percept.memory.clock).astype(np.int32)
    return percept.frame.inside(scene).copy(), percept.frame.inside(recent).copy()


def _moved(place: tuple[int, int, int], ahead: int, right: int, turn: int) -> tuple[int, int, int]:
    (row, column, heading), (down, across) = place, HEADINGS[place[2]]
    row, column = row + ahead * down + right * across, column + ahead * across - right * down
    return row, column, (heading + turn) % 4


@compiled
def _align(
    known: Ints,
    recent: Ints,
    ahead: Ints,
    right: Ints,
    ids: Ints,
    edges: Bools,
    place: Ints,
    motions: Ints,
    only_turn: int,
    agreement: Floats,
    change: Floats,
) -> Floats:
    scores = np.zeros((len(motions), 2))
    for motion in range(len(motions)):
        if 0 <= only_turn != motions[motion, 2]:
            scores[motion, 0] = scores[motion, 1] = -np.inf
            continue
        down, across = HEADINGS[place[2]]
        row = place[0] + motions[motion, 0] * down + motions[motion, 1] * across
        column = place[1] + motions[motion, 0] * across - motions[motion, 1] * down
        down, across = HEADINGS[(place[2] + motions[motion, 2]) % 4]
        for cell, new in enumerate(ids):
            r = row + ahead[cell] * down + right[cell] * across
            c = column + ahead[cell] * across - right[cell] * down
            if 0 <= r < known.shape[0] and 0 <= c < known.shape[1] and known[r, c] != UNKNOWN:
                old = known[r, c]
                score = (
                    agreement[new] * edges[cell] if old == new else max(change[old], change[new])
                )
                scores[motion, 0] += score * recent[r, c]
                scores[motion, 1] += score
    return scores


@compiled
def _count_changes(
    known: Ints, recent: Ints, ahead: Ints, right: Ints, ids: Ints, place: Ints, sightings: Floats
) -> None:
    down, across = HEADINGS[place[2]]
    for cell, new in enumerate(ids):
        r = place[0] + ahead[cell] * down + right[cell] * across
        c = place[1] + ahead[cell] * across - right[cell] * down
        sightings[new, 0] += 1
        if 0 <= r < known.shape[0] and 0 <= c < known.shape[1] and recent[r, c]:
            # A change is put down to the rarer of the two cells.
            old = known[r, c]
            rarer = old if sightings[old, 0] < sightings[new, 0] else new
            sightings[rarer, 1] += 1
            sightings[rarer, 2] += old != new
