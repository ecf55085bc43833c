"""Adding views up to a map. What is seen replaces what was remembered."""

import numpy as np

from ...contracts.arrays import Ints
from ...contracts.cells import HEADINGS, UNSEEN
from ...contracts.grid import Mission
from .cells import EMPTY, KIND, OUTSIDE, UNKNOWN, CellTable
from .frame import Frame, frame_of
from .percept import Memory, Percept, View

_FEW_CHANGES = 2
"""An object that has moved changes two cells. More suggest that the agent has lost its place."""


def first_map(view: View, mission: Mission, radius: int) -> Percept:
    """The agent is taken to start on an empty cell, and with empty hands unless it sees them."""
    heading = view.pose[2] if view.compass is None else view.compass
    frame = frame_of(*((1, 1) if view.egocentric else view.cells.shape), radius)
    place = (0, 0, heading) if view.egocentric else view.pose
    scene = np.full(frame.n_cells + 1, UNKNOWN if view.egocentric else OUTSIDE, np.int32)
    frame.inside(scene)[:] = UNKNOWN
    scene[-1] = EMPTY if view.inventory == UNKNOWN else view.inventory
    pose, blank = frame.pose(*place), scene.tobytes()
    nothing = Percept(blank, pose, frame, mission, Memory(blank, pose, view, 0 * scene, 1))
    return updated_map(nothing, view, place, located=False)


def updated_map(
    before: Percept,
    view: View,
    place: tuple[int, int, int],
    located: bool,
    cells: Ints | None = None,
) -> Percept:
    """The map with a view from `place`, which is given in the coordinates of `before`.

    Args:
        cells: What to enter on the map, if not just the view's cells.
    """
    memory, frame = before.memory, before.frame
    planes: Ints = np.zeros((3, frame.n_cells + 1), np.int32)
    planes[0], planes[1] = (np.frombuffer(x, np.int32) for x in (before.scene, memory.start_scene))
    planes[2] = memory.seen_at
    rows, columns, ids = placed(view if cells is None else view._replace(cells=cells), place)
    places = [place, frame.place(before.pose), frame.place(memory.start_pose)]
    top, left = min(rows.min(initial=place[0]), 0), min(columns.min(initial=place[1]), 0)
    bottom, right = rows.max(initial=place[0]) + 1, columns.max(initial=place[1]) + 1
    size = int(max(bottom, frame.rows) - top), int(max(right, frame.columns) - left)
    if size != (frame.rows, frame.columns):
        planes, frame = _grown(planes, frame, frame_of(*size, frame.radius), -top, -left)
    pose, earlier_pose, start_pose = (
        frame.pose(int(r - top), int(c - left), h) for r, c, h in places
    )
    (earlier, first, seen_at), here = planes, pose >> 2
    visible = (rows - top + frame.radius) * frame.width + columns - left + frame.radius
    remembered = (seen_at[visible] > 0) & (seen_at[visible] < memory.clock)
    n_differing = int(np.count_nonzero(remembered & (earlier[visible] != ids)))
    sound = memory.sound and n_differing <= _FEW_CHANGES and (located or not memory.seen_at.any())
    # Only a cell that both views show can have been changed by this step.
    earlier[visible] = np.where(seen_at[visible] == memory.clock, earlier[visible], ids)
    seen_at[visible] = clock = memory.clock + 1
    first[visible] = np.where(first[visible] == UNKNOWN, ids, first[visible])
    if earlier[here] == UNKNOWN:
        earlier[here] = first[here] = EMPTY
    scene = earlier.copy()
    scene[visible] = ids
    _account_for_hidden(earlier, scene, here if seen_at[here] < clock else None, view.inventory)
    start, last = (first.tobytes(), start_pose), (earlier.tobytes(), earlier_pose)
    trust = located, sound, sound and n_differing > 0
    kept = Memory(*start, view, seen_at, clock, last, before.context(), *trust)
    return Percept(scene.tobytes(), pose, frame, before.mission, kept)


def with_last_actions(before: Percept, action: int, view: View, table: CellTable) -> Ints:
    """The cells of a whole-grid view, with what was last done to each in place of a hidden state.

    Where an open door looks like a shut one, rules can then learn which action opens it.
    """
    remembered, cells = (
        before.frame.inside(np.frombuffer(before.scene, np.int32)),
        view.cells.copy(),
    )
    shown = table.array[cells]
    hiding = (shown[..., -1] == UNSEEN) & (cells != UNKNOWN)
    hiding &= shown[..., KIND] == table.array[remembered, KIND]
    cells[hiding] = remembered[hiding]
    (row, column, heading), still = view.pose, view.pose == before.frame.place(before.pose)
    ahead = row + HEADINGS[heading][0], column + HEADINGS[heading][1]
    if still and ahead in zip(*hiding.nonzero(), strict=True):
        cells[ahead] = table.id((*shown[ahead][:-1].tolist(), UNSEEN - 1 - action))
    return cells


def seen_offsets(view: View) -> tuple[Ints, Ints, Ints]:
    """How far ahead and to the right each cell of an egocentric view lies, and its id."""
    rows, columns = np.nonzero(view.cells != UNKNOWN)
    return view.pose[0] - rows, columns - view.pose[1], view.cells[rows, columns]


def placed(view: View, place: tuple[int, int, int]) -> tuple[Ints, Ints, Ints]:
    """The row, column and id of each cell that is seen from `place`."""
    if not view.egocentric:
        rows, columns = np.nonzero(view.cells != UNKNOWN)
        return rows, columns, view.cells[rows, columns]
    (ahead, right, ids), (row, column, heading) = seen_offsets(view), place
    down, across = HEADINGS[heading]
    return row + ahead * down + right * across, column + ahead * across - right * down, ids


def _grown(planes: Ints, old: Frame, new: Frame, top: int, left: int) -> tuple[Ints, Frame]:
    grown = np.zeros((3, new.n_cells + 1), np.int32)
    grown[:2], grown[:, -1] = UNKNOWN, planes[:, -1]
    for plane, larger in zip(planes, grown, strict=True):
        new.inside(larger)[top : top + old.rows, left : left + old.columns] = old.inside(plane)
    return grown, new


def _account_for_hidden(earlier: Ints, scene: Ints, underfoot: int | None, inventory: int) -> None:
    """Set the cell underfoot and the inventory, where unseen, so that objects are conserved.

    An object that turns up in view has left one of them, and one that vanishes has been taken.
    """
    changed = np.flatnonzero(earlier != scene).tolist()
    if inventory != UNKNOWN:
        scene[-1] = inventory
    if not changed:
        return
    gone, come = earlier[changed].tolist(), scene[changed].tolist()
    hidden = [underfoot] * (underfoot is not None) + [-1] * (inventory == UNKNOWN)
    for old, new in zip(gone, come, strict=True):
        if EMPTY != new not in gone:
            if (source := next((at for at in hidden if scene[at] == new), None)) is not None:
                scene[source] = old
        elif new == EMPTY and old not in come and inventory == UNKNOWN:
            scene[-1] = old
