"""Inferring the agent's own motion from its views, with no knowledge of what an action means.

Each candidate motion m aligns the new view with the map. Its posterior is

    p(m | action, the cell where m lands) × Π over the cells that both show,

in which a cell that differs counts as rarely as such objects change, and one that agrees counts
for more the rarer it is. The first factor is fitted to a short random walk by
expectation-maximisation, and then follows what the local model learns.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.cells import HEADINGS
from ...contracts.compiled import compiled
from ...contracts.hashing import with_room
from .cells import UNKNOWN, CellTable
from .frame import slots_by_offset
from .maps import seen_offsets
from .percept import Percept, View
from .transitions import LocalTransition

_UNSEEN_MOTION = 1e-3
"""The probability of a motion that an action has never had, for each cell or turn of its size."""
_CHANGE_RATE, _CHANGE_SAMPLES = 0.02, 20
"""How often an object is at first taken to change between two views, and that guess's weight."""
_AGREEMENT_WEIGHT = 0.25
"""Neighbouring cells are much alike, so each that agrees is only so much of a new observation."""
_SURE = 0.9
"""A motion with a smaller posterior moves the agent on its map, but teaches nothing."""
_LOST = -25.0
"""A best alignment with a lower log-likelihood is none: this view is of some other place."""
_ROUNDS, _EM_STEPS = 2, 30
"""Each round after the first knows which objects change by themselves."""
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
        self._sizes = np.abs(self._motions[:, :2]).sum(1) + (2 - abs(self._motions[:, 2] - 2))
        self._counts = np.zeros((1, 2, n_actions, len(motions)))
        """`[shape, 2, action, motion]`: how often it would have landed on that shape, and did."""
        self._totals = np.zeros((n_actions, len(motions)))
        self._sightings = np.zeros((1, 3))
        """`[cell, 3]`: how often it was seen, seen twice in a row, and then had changed."""
        self._waiting: list[LocalTransition] = []

    def learn_from(self, transitions: list[LocalTransition]) -> None:
        """They are counted when a view is next located, so a whole-grid model never pays."""
        self._waiting += transitions

    @property
    def calibrated(self) -> bool:
        self._catch_up()
        return bool(self._totals.any(axis=1).all())

    def walkable(self) -> Bools:
        """`[cell]`: whether the agent has ever moved onto one of its shape, or it is unknown."""
        self._catch_up()
        self._counts = with_room(self._counts, len(shapes := self._cells.shapes))
        moving = self._motions[:, :2].any(axis=1)
        entered = self._counts[:, 1][..., moving].max(axis=(1, 2)) >= _SURE
        entered[UNKNOWN] = True
        return np.asarray(entered[shapes])

    def calibrate(self, steps: Sequence[tuple[Percept, int, View]]) -> None:
        """Fit the motions to steps from a map of one view to the next view, and to no others."""
        self._waiting, self._counts[:], self._totals[:] = [], 0, 0
        actions = np.eye(len(self._totals))[[action for _, action, _ in steps]]
        for _ in range(_ROUNDS):
            scores = np.array([self._scores(before, view)[:, 0] for before, _, view in steps])
            log_prior = -np.ones(self._totals.shape) * self._sizes
            for _ in range(_EM_STEPS):
                posterior = softmax(scores + actions @ log_prior, axis=1)
                log_prior = np.log(actions.T @ posterior + _UNSEEN_MOTION ** (1.0 + self._sizes))
            for (before, _, view), motion in zip(steps, posterior.argmax(axis=1), strict=True):
                self._note_changes(before, view, motion)
        for (before, action, _), shares in zip(steps, posterior, strict=True):
            self._count(before.context(), action, shares)

    def locate(self, before: Percept, action: int, view: View) -> Fix | None:
        """Where on the map the view was taken; `None` if it fits nowhere near."""
        self._catch_up()
        scores, log_prior = self._scores(before, view), self._log_prior(before.context(), action)
        by_view, by_map = scores.T + log_prior
        best = int(by_map.argmax())
        if scores[best, 0] < _LOST:
            best = int(by_view.argmax())
            if scores[best, 0] < _LOST:
                return None
        # A motion that only the older map calls for mends an earlier mistake, and is not real.
        if located := bool(_SURE * np.exp(by_view - by_view[best]).sum() <= 1):
            self._note_changes(before, view, best)
        return Fix(_moved(before.frame.place(before.pose), *self._motions[best].tolist()), located)

    def _catch_up(self) -> None:
        waiting, self._waiting = self._waiting, []
        for each in waiting:
            certain = np.arange(len(self._motions)) == self._numbers[each.effect[:3]]
            self._count(each.context, each.action, certain)

    def _landings(self, context: tuple[int, ...]) -> Ints:
        self._counts = with_room(self._counts, len(shapes := self._cells.shapes))
        return np.take([shapes[cell] for cell in context], self._landing_slots)

    def _count(self, context: tuple[int, ...], action: int, shares: Floats) -> None:
        landings, motions = self._landings(context), np.arange(len(shares))
        self._counts[landings, 0, action, motions] += 1
        self._counts[landings, 1, action, motions] += shares
        self._totals[action] += shares

    def _log_prior(self, context: tuple[int, ...], action: int) -> Floats:
        landings, totals = self._landings(context), self._totals[action]
        tried, landed = self._counts[landings, :, action, np.arange(len(totals))].T
        rates = (landed + totals / max(totals.sum(), 1)) / (tried + 1)
        rates[_STAY] = 1 - rates[_STAY + 1 :].sum()
        return np.asarray(np.log(np.maximum(rates, _UNSEEN_MOTION ** np.maximum(self._sizes, 1))))

    def _scores(self, before: Percept, view: View) -> Floats:
        """`[motion, 2]`: the log-likelihood given the last view, and given the whole map."""
        self._sightings = with_room(self._sightings, len(self._cells.cells))
        seen, twice, changed = self._sightings.T
        agreement = _AGREEMENT_WEIGHT * np.log((seen.sum() + 1) / (seen + 1))
        change = np.log((changed + _CHANGE_RATE * _CHANGE_SAMPLES) / (twice + _CHANGE_SAMPLES))
        place, last = before.frame.place(before.pose), before.memory.view
        turn = -1 if view.compass is None else (view.compass - place[2]) % 4
        given = *_planes(before), *seen_offsets(view), np.array(place), self._motions, turn
        scores = _align(*given, agreement, change)
        if last is not None and _only_sight_differs(last, view):
            # Standing still before cells that stayed as they were, one sees the same cells.
            scores[_STAY] += np.log(_UNSEEN_MOTION)
        return scores

    def _note_changes(self, before: Percept, view: View, motion: int) -> None:
        (known, recent), (ahead, right, ids) = _planes(before), seen_offsets(view)
        place = np.array(_moved(before.frame.place(before.pose), *self._motions[motion].tolist()))
        _count_changes(known, recent, ahead, right, ids, place, self._sightings)


def _only_sight_differs(last: View, view: View) -> bool:
    differing = last.cells != view.cells
    unseen = (last.cells == UNKNOWN) | (view.cells == UNKNOWN)
    return bool(differing.any() and unseen[differing].all())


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
                score = agreement[new] if old == new else max(change[old], change[new])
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
