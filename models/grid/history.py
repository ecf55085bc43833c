"""Following an episode for its goals: what each step changed, and where each object began."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...contracts.cells import HEADINGS, UNSEEN, CellPattern, Origin, Place
from .cells import KIND, CellTable
from .frame import AHEAD, Frame
from .percept import History, Percept, Spot

_QUARTER_TURNS = {"front": 0, "right": 1, "behind": 2, "left": 3}


def history_after(before: Percept, after: Percept, cells: CellTable) -> History:
    """The history one step on. Its progress is still that before the step."""
    past, earlier = before.history, after.since(before).scene
    if earlier == after.scene:
        quiet = past.stepped and not past.changed
        return past if quiet else History(True, (), past.moved, past.progress)
    old, new = np.frombuffer(earlier, np.int32), np.frombuffer(after.scene, np.int32)
    changed = np.flatnonzero(old != new).tolist()
    sources, moved = {old[at]: at for at in changed}, dict(past.moved)
    for at in changed:
        if new[at] in sources:
            source = _spot(after, sources[new[at]])
            moved[_spot(after, at)] = past.moved.get(source, source)
        elif cells.kind(new[at]) != cells.kind(old[at]):
            moved[_spot(after, at)] = None
    ahead = (after.pose >> 2) + after.frame.offsets[after.pose & 3, AHEAD]
    watched: dict[Place, int] = {"ahead": ahead, "inventory": after.frame.n_cells}
    places = tuple(place for place, at in watched.items() if at in changed)
    return History(True, places, moved, past.progress)


class PerceivedPast:
    """The `Past` of a percept."""

    def __init__(self, percept: Percept, cells: CellTable) -> None:
        self._percept, self._cells = percept, cells

    def happened(self, pattern: CellPattern) -> bool:
        history = self._percept.history
        return pattern.place in history.changed if pattern.when == "on change" else history.stepped

    def began(self, origin: Origin) -> tuple[Bools, bool]:
        percept, start = self._percept, self._percept.start
        region = _region(start.scene, start.pose, start.frame, origin, self._cells)
        top, left, _ = start.frame.place(start.pose)
        now, held = region.copy(), False
        for spot, first in percept.history.moved.items():
            within = first is not None and bool(region[top + first[0], left + first[1]])
            if spot is None:
                held = within
            else:
                now[top + spot[0], left + spot[1]] = within
        return now, held


def marked_scene(percept: Percept, patterns: Iterable[CellPattern], cells: CellTable) -> Ints:
    """A copy of the scene, with marks on the objects of each pattern's kind and origin.

    Effects move ids, so a search then follows those objects wherever they are taken.
    """
    scene, past = np.frombuffer(percept.scene, np.int32).copy(), PerceivedPast(percept, cells)
    indices = percept.frame.inside(np.arange(len(scene)))
    for pattern in patterns:
        for each in (pattern, pattern.beside):
            if each is None or each.origin is None:
                continue
            named = cells.fitting(replace(cells.subject(each), origin=None))[scene]
            there, held = past.began(each.origin)
            for at in [*indices[there & named[indices]].tolist(), *[-1] * bool(held and named[-1])]:
                cell = scene[at]
                scene[at] = cells.marked(cells.plain[cell], cells.marks[cell] | {each.origin})
    return scene


def _spot(percept: Percept, index: int) -> Spot:
    frame = percept.frame
    if index == frame.n_cells:
        return None
    (row, column, _), (top, left, _) = map(frame.place, (4 * index, percept.memory.start_pose))
    return row - top, column - left


@lru_cache(16)
def _region(scene: bytes, pose: int, frame: Frame, origin: Origin, cells: CellTable) -> Bools:
    """`[row, column]`: the origin's half of the start's room, as far as that has been seen."""
    from scipy import ndimage

    kinds = cells.array[frame.inside(np.frombuffer(scene, np.int32)), KIND]
    row, column, heading = frame.place(pose)
    floor = ~np.isin(kinds, [UNSEEN, *origin.walls])
    floor[row, column] = True
    rooms, _ = ndimage.label(floor)
    room = ndimage.binary_dilation(rooms == rooms[row, column])
    down, across = HEADINGS[(heading + _QUARTER_TURNS[origin.side]) % 4]
    rows, columns = np.indices(kinds.shape)
    return np.asarray(room & ((rows - row) * down + (columns - column) * across > 0))
