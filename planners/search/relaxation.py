"""A lower bound on the steps until a pattern holds, drawn from the learned effects alone.

This is the delete relaxation: a cell holds at once everything that it could ever come to hold, and
so does the inventory. Only the pose is left to search over. Whatever can happen in the inferred
dynamics can happen here, so the bound is admissible, and where it is infinite no plan exists.

An object that can be carried would then be everywhere at once. But it stays where it is until some
step moves it, so the bound is the distance to where the pattern holds or such a step can be taken.
"""

from functools import lru_cache

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.cells import CellPattern
from ...contracts.compiled import compiled
from ...models.grid.cells import OUTSIDE
from ...models.grid.dynamics import SLOT_OF_PLACE
from ...models.grid.frame import AHEAD, Frame
from ...models.grid.model import LocalInverseModel
from .operators import operators_of

_ROUNDING = 1e-9
_INVENTORY_COLUMN = 0


class DeleteRelaxation:
    """The relaxed world that begins with one scene.

    Args:
        min_probability: Rarer effects are left out.
    """

    def __init__(
        self, model: LocalInverseModel, scene: Ints, frame: Frame, min_probability: float
    ) -> None:
        self._cells, self._scene, self._frame = model.cells, scene, frame
        operators = operators_of(model)
        self._allowed, probability, motions, writes, results, conversions, destinations = operators
        likely = probability >= min_probability * (1 - _ROUNDING)
        self._conversions = conversions[likely[conversions[:, 0]]]
        self._writes, self._results = writes[likely[writes[:, 0]]], results[likely[writes[:, 0]]]
        present = np.flatnonzero(np.bincount(scene[:-1]))
        self._firsts, self._rows = np.append(present, scene[-1]), present.searchsorted(scene[:-1])
        self._futures = self._firsts[:, None] == np.arange(results.shape[1])
        """`[row, id]`: what a cell can come to hold, by its first content; last, the inventory."""
        _widen(self._futures, self._allowed, self._writes, self._results, self._conversions)
        self._offsets, self._poses = frame.offsets[:, model.effect_slots], _poses_inside(frame)
        carrying = likely & (destinations != OUTSIDE)
        self._destinations = destinations[carrying]
        self._departures = self._where(self._allowed[carrying], self._futures)
        """The poses from which the agent may be carried off. A bound goes no further than them."""
        moving = likely & motions.any(axis=1)
        distinct = sorted(set(map(tuple, motions[moving].tolist())))
        # Each pose has one way in for each motion. One that is not open leads back to itself.
        self._earlier = np.arange(frame.n_poses)[:, None].repeat(len(distinct), axis=1)
        for column, motion in enumerate(distinct):
            origins = self._where(self._allowed[moving & (motions == motion).all(1)], self._futures)
            self._earlier[origins + _pose_changes(frame, *motion)[origins & 3], column] = origins

    def anchors(self, pattern: CellPattern) -> Bools:
        """`[id]`: the cells on which `last_steps` rests. It holds until one is put elsewhere."""
        fitting = self._fitting(pattern.beside or pattern)
        return fitting & (pattern.position is None and pattern.place != "nowhere")

    def last_steps(self, pattern: CellPattern, anchors_stay: bool = False) -> Floats:
        """For each pose, 0 if the pattern may hold there, 1 if a step from there may move or make
        one of its anchors, and otherwise infinity.

        Args:
            anchors_stay: Leave out such steps where the pattern can hold without them.
        """
        steps, holding = np.full(self._frame.n_poses, np.inf), self._holding(pattern)
        if not (anchors_stay and len(holding)):
            steps[self._writing(pattern)] = 1
        steps[holding] = 0
        return steps

    def distances(self, last_steps: Floats) -> Floats:
        """For each pose, the least over all poses of the steps to it plus its `last_steps`."""
        if len(self._departures) and np.isfinite(least := last_steps.min()):
            last_steps = last_steps.copy()
            last_steps[self._departures] = last_steps[self._departures].clip(max=least + 1)
        ends = np.flatnonzero(last_steps < np.inf)
        return _spread(self._earlier, last_steps, ends[last_steps[ends].argsort()])

    def may_vanish(self, pattern: CellPattern) -> bool:
        """Whether something fits the pattern, and an effect turns such things into others."""
        fitting, (operator, column, source) = self._fitting(pattern), self._writes.T
        lost = self._allowed[operator, column] & fitting & ~fitting[self._results]
        return bool(fitting[self._firsts].any() and lost[column == source].any())

    def takings(self, pattern: CellPattern, starts: list[int]) -> tuple[Ints, float]:
        """The ways in which a step may take a cell that fits the pattern from its place.

        Returns:
            `[3, way]`: the pose, the index of the place, and the index to which the cell is sure to
            move, or −1. Then the most such cells that one step takes.
        """
        fitting, reachable = self._fitting(pattern), self._reachable(starts)
        ways, operators = [np.zeros((3, 0), int)], []
        for (operator, column, source), result in zip(self._writes, self._results, strict=True):
            allowed, lost = self._allowed[operator].copy(), ~fitting[result]
            allowed[source] &= lost
            allowed[column] &= fitting
            if column == _INVENTORY_COLUMN or not allowed.any(axis=1).all():
                continue
            poses = self._where(allowed[None], self._futures)
            poses, landing = poses[reachable[poses]], self._landing(operator, allowed, fitting)
            indices = (poses >> 2) + self._offsets[poses & 3].T
            lands = np.full(len(poses), -1) if landing is None else indices[landing]
            ways.append(np.stack([poses, indices[column], lands]))
            operators.append(operator)
        found, at_once = np.hstack(ways), float(np.bincount(operators, minlength=1).max(initial=1))
        _, old, new = self._conversions.T
        if (fitting[old] & ~fitting[new]).any():
            at_once = np.inf
        found[2, : found.shape[1] * (at_once > 1)] = -1
        return found, at_once

    def _landing(self, operator: int, allowed: Bools, fitting: Bools) -> int | None:
        """A column on the grid in which the operator always puts a further cell that fits."""
        own = self._writes[:, 0] == operator
        for (_, column, source), result in zip(self._writes[own], self._results[own], strict=True):
            further = not (allowed[column] & fitting).any()
            if column != _INVENTORY_COLUMN and further and fitting[result[allowed[source]]].all():
                return int(column)
        return None

    def _reachable(self, starts: list[int]) -> Bools:
        """`[pose]`."""
        poses, motions = np.nonzero(self._earlier != np.arange(len(self._earlier))[:, None])
        later = np.arange(len(self._earlier))[:, None].repeat(self._earlier.shape[1], axis=1)
        later[self._earlier[poses, motions], motions] = poses
        arrived_at = self._futures[:, self._destinations].any(axis=1)
        firsts = np.append(self._poses[arrived_at[self._rows[self._poses >> 2]]], starts)
        return np.asarray(_spread(later, np.zeros(len(later)), firsts) < np.inf)

    def _fitting(self, pattern: CellPattern) -> Bools:
        return self._cells.fitting(pattern)[: self._futures.shape[1]]

    def _holding(self, pattern: CellPattern) -> Ints:
        """The poses at which the pattern may hold while its anchors are where they were."""
        poses, frame, fitting = self._poses, self._frame, self._fitting(pattern)
        if pattern.position is not None:
            poses = poses[poses >> 2 == frame.index(*pattern.position)]
        elif pattern.when == "on change":
            return poses[:0]
        if pattern.place == "nowhere":
            return poses
        anchored = pattern.position is None and pattern.beside is None
        hopeful = fitting[self._firsts] if anchored else (self._futures & fitting).any(axis=1)
        if pattern.place in ("inventory", "anywhere"):
            rows = hopeful[-1:] if pattern.place == "inventory" else hopeful[:-1]
            return poses if rows.any() else poses[:0]
        at = (poses >> 2) + frame.offsets[poses & 3, SLOT_OF_PLACE[pattern.place]]
        kept = np.flatnonzero(hopeful[self._rows[at]])
        poses, at = poses[kept], at[kept]
        if pattern.beside is None or pattern.position is not None:
            return poses
        around = at[:, None] + np.array(pattern.neighbours) @ (frame.width, 1)
        return poses.compress(self._fitting(pattern.beside)[self._scene[around]].any(axis=1))

    def _writing(self, pattern: CellPattern) -> Ints:
        """The poses from which a step may be the first to move or make one of the anchors."""
        anchors, (operator, column, source) = self.anchors(pattern), self._writes.T
        allowed, each = self._allowed[operator], np.arange(len(operator))
        making = anchors[self._results]
        if pattern.when != "on change":
            making &= ~((column == source)[:, None] & anchors)
        allowed[each, source] &= making
        unmoved = self._futures & (anchors[self._firsts, None] | ~anchors)
        converting = self._allowed[self._conversions[anchors[self._conversions[:, 2]], 0]]
        return self._where(np.r_[allowed[allowed[each, source].any(axis=1)], converting], unmoved)

    def _where(self, allowed: Bools, futures: Bools) -> Ints:
        """The poses at which one of these operators may apply."""
        return _applicable(allowed, futures, self._rows, self._offsets, self._poses)


@lru_cache(64)
def _poses_inside(frame: Frame) -> Ints:
    indices = frame.inside(np.arange(frame.n_cells)).ravel()
    return (4 * indices[:, None] + np.arange(4)).ravel()


def _pose_changes(frame: Frame, ahead: int, right: int, turn: int) -> Ints:
    """What a motion adds to a pose of each heading."""
    headings, strides = np.arange(4), frame.offsets[:, AHEAD]
    return 4 * (ahead * strides + right * strides[[1, 2, 3, 0]]) + (headings + turn) % 4 - headings


@compiled
def _overlap(one: Bools, other: Bools) -> bool:
    for each in range(len(one)):  # noqa: SIM110
        if one[each] and other[each]:
            return True
    return False


@compiled
def _widen(futures: Bools, allowed: Bools, writes: Ints, results: Ints, conversions: Ints) -> None:
    """Apply every write, wherever it could apply, until no future grows."""
    (n_rows, n_ids), grew = futures.shape, True
    on_grid = np.zeros(n_ids, np.bool_)
    while grew:
        grew = False
        for row in range(n_rows - 1):
            for each in range(len(conversions)):
                if futures[row, conversions[each, 1]] and not futures[row, conversions[each, 2]]:
                    futures[row, conversions[each, 2]] = grew = True
            for cell in range(n_ids):
                on_grid[cell] |= futures[row, cell]
        for write in range(len(writes)):
            operator, column, source = writes[write, 0], writes[write, 1], writes[write, 2]
            applies = _overlap(allowed[operator, _INVENTORY_COLUMN], futures[-1])
            for other in range(1, allowed.shape[1]):
                applies = applies and _overlap(allowed[operator, other], on_grid)
            held = column == _INVENTORY_COLUMN
            for row in range((n_rows - 1) * held, (n_rows - 1 + held) * applies):
                if not _overlap(allowed[operator, column], futures[row]):
                    continue
                olds = futures[-1] if source == _INVENTORY_COLUMN else on_grid
                olds = futures[row] if source == column else olds
                for old in range(n_ids):
                    new = results[write, old]
                    if olds[old] and allowed[operator, source, old] and not futures[row, new]:
                        futures[row, new] = grew = True


@compiled
def _applicable(allowed: Bools, futures: Bools, rows: Ints, offsets: Ints, poses: Ints) -> Ints:
    found = np.zeros(len(poses), np.bool_)
    fits = np.empty((allowed.shape[1], len(futures)), np.bool_)
    for operator in range(len(allowed)):
        if not _overlap(allowed[operator, _INVENTORY_COLUMN], futures[-1]):
            continue
        for column in range(1, allowed.shape[1]):
            for row in range(len(futures) - 1):
                fits[column, row] = _overlap(allowed[operator, column], futures[row])
        for position, pose in enumerate(poses):
            applies = True
            for column in range(1, allowed.shape[1]):
                applies &= fits[column, rows[(pose >> 2) + offsets[pose & 3, column]]]
            found[position] |= applies
    return poses[found]


@compiled
def _spread(earlier: Ints, last_steps: Floats, ends: Ints) -> Floats:
    """Breadth-first search backwards, which each of the sorted `ends` joins at its own depth."""
    distances, queue = np.full(len(earlier), np.inf), np.empty(len(earlier), np.int64)
    head = size = joined = 0
    while head < size or joined < len(ends):
        if joined < len(ends) and (
            head == size or last_steps[ends[joined]] <= distances[queue[head]]
        ):
            pose, joined = ends[joined], joined + 1
            if distances[pose] <= last_steps[pose]:
                continue
            distances[pose] = last_steps[pose]
        else:
            pose, head = queue[head], head + 1
        for origin in earlier[pose]:
            if distances[origin] == np.inf:
                distances[origin], queue[size] = distances[pose] + 1, origin
                size += 1
    return distances
