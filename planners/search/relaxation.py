"""A lower bound on the steps to a goal, drawn from the learned effects alone.

In the relaxed world a cell holds at once everything that it could ever come to hold, and so does
the load. Only the pose is left to search over. Whatever can happen in the inferred dynamics can
happen here, so the bound is admissible and consistent, and where it is infinite no plan exists.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from ...envs.minigrid.missions import Position, Sought
from ...models.grid.cells import ANSWER_ROWS, OUTSIDE
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.effects import Effect
from ...models.grid.frame import AHEAD, LOAD, UNDERFOOT
from ...models.grid.outcomes import fitting
from ...models.grid.rules import Question, Rule
from ...models.inference.edges import NEVER

Options: TypeAlias = dict[int, set[int]]
"""For each slot, the bytes that it may hold."""


class Relaxation:
    """The relaxed world of a layout, with the effects of probability `least` or more."""

    def __init__(self, dynamics: LocalDynamics, goal: Sought | Position, least: float) -> None:
        self._dynamics, self._goal, self._least = dynamics, goal, least * (1 - 1e-9)
        self._model = dynamics.model
        self._scene, self._pose = dynamics.parts(dynamics.start)
        self._wanted = fitting(goal) if isinstance(goal, Sought) else frozenset()
        self._place = goal.place if isinstance(goal, Sought) else None
        self._loads = {self._scene[-1]}
        self._futures = {value: {value} for value in self._scene[:-1]}
        """What a cell can come to hold, by what it holds at the start."""
        while self._widen():
            pass

    def distances(self) -> list[int]:
        """For each pose, at least how many steps remain from a state that is not a goal."""
        arrivals, layer = self._pose_graph()
        distances, steps = [NEVER] * self._dynamics.frame.n_poses, 1
        while layer:
            for pose in layer:
                distances[pose] = steps
            earlier = {origin for pose in layer for origin in arrivals[pose]}
            layer, steps = {pose for pose in earlier if distances[pose] == NEVER}, steps + 1
        return distances

    def _pose_graph(self) -> tuple[dict[int, list[int]], set[int]]:
        """The poses that lead to each, and those from which one step may meet the goal."""
        known: dict[tuple[int, ...], tuple[list[list[int]], bool]] = {}
        arrivals: dict[int, list[int]] = {self._pose: []}
        queue, last = [self._pose], set()
        for pose in queue:
            key = self._dynamics.readers[pose](self._scene)
            if key not in known:
                known[key] = self._steps_from(key)
            changes, may_write_goal = known[key]
            if may_write_goal:
                last.add(pose)
            for change in changes[pose & 3]:
                if pose + change not in arrivals:
                    arrivals[pose + change] = []
                    queue.append(pose + change)
                arrivals[pose + change].append(pose)
        return arrivals, last.union(*(arrivals[pose] for pose in self._goal_poses(queue)))

    def _goal_poses(self, poses: list[int]) -> list[int]:
        frame, goal = self._dynamics.frame, self._goal
        if isinstance(goal, Position):
            return [pose for pose in poses if frame.place(pose)[:2] == (goal.row, goal.column)]
        if goal.place not in ("underfoot", "ahead"):
            return []
        slot = UNDERFOOT if goal.place == "underfoot" else AHEAD
        hopeful = {value for value, future in self._futures.items() if future & self._wanted}
        return [pose for pose in poses if self._scene[frame.indices[pose][slot]] in hopeful]

    def _steps_from(self, values: tuple[int, ...]) -> tuple[list[list[int]], bool]:
        """The pose's possible changes in each direction, and whether the goal may be written."""
        slots = zip(self._model.slots, values, strict=True)
        options = {slot: self._futures[value] for slot, value in slots if slot != LOAD}
        possible = list(self._possible(options | {LOAD: self._loads}))
        motions = {effect[:3] for effect, _ in possible}
        change = self._dynamics.frame.pose_change
        changes = [[change(facing, *motion) for motion in motions] for facing in range(4)]
        return changes, any(
            self._is_goal(write.slot, write.of(old))
            for effect, narrowed in possible
            for write in effect.writes
            for old in narrowed[write.source]
        )

    def _widen(self) -> bool:
        """Apply every effect once more, wherever it could apply. Returns whether anything grew."""
        sets = [self._loads, *self._futures.values()]
        before = sum(map(len, sets))
        anything: set[int] = set().union(*self._futures.values())
        options = dict.fromkeys(self._model.slots, anything) | {LOAD: set(self._loads)}
        for effect, narrowed in self._possible(options):
            for write in effect.writes:
                # The search ends at the goal, so nothing follows from holding it.
                written = {write.of(old) for old in narrowed[write.source]}
                written = {new for new in written if not self._is_goal(write.slot, new)}
                for target in [self._loads] if write.slot == LOAD else self._futures.values():
                    if not target.isdisjoint(narrowed[write.slot]):
                        target |= written
        return sum(map(len, sets)) > before

    def _is_goal(self, slot: int, value: int) -> bool:
        return value in self._wanted and self._place == ("carried" if slot == LOAD else "anywhere")

    def _possible(self, options: Options) -> Iterator[tuple[Effect, Options]]:
        """Each effect that some context among `options` allows, with the options that allow it."""
        for rule in self._model.rules:
            for leaf, narrowed in _leaves(rule, options):
                enough = self._least * sum(leaf.counts.values())
                for index, count in leaf.counts.items():
                    effect = self._model.effects[index]
                    touched = effect.touched(self._model.radius)
                    inside = {slot: narrowed[slot] - {OUTSIDE} for slot in touched}
                    if count >= enough and all(inside.values()):
                        yield effect, narrowed | inside


def _leaves(rule: Rule, options: Options) -> Iterator[tuple[Rule, Options]]:
    if rule.question is None:
        yield rule, options
        return
    for answer, narrowed in _answers(rule.question, options).items():
        if answer in rule.branches:
            yield from _leaves(rule.branches[answer], options | narrowed)


def _answers(question: Question, options: Options) -> dict[int, Options]:
    """The answers that the options can give, each with the options that give it."""
    attribute, slot, other = question
    found: dict[int, Options] = defaultdict(lambda: defaultdict(set))
    for first in options[slot]:
        for second in (first,) if slot == other else options[other]:
            narrowed = found[ANSWER_ROWS[attribute][first][second]]
            narrowed[slot].add(first)
            narrowed[other].add(second)
    return found
