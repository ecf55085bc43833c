"""Searching a goal a *leg* at a time: only as far as the next step of its automaton."""

from functools import cache, lru_cache

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.cells import CellPattern
from ...contracts.goal import Exit, Goal
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.termination import TERMINAL
from .relaxation import DeleteRelaxation


class Stages:
    """What a goal's exits say of each of its stages."""

    def __init__(self, goal: Goal) -> None:
        self.exits: list[list[Exit]] = [*map(goal.exits, range(goal.n_stages)), []]
        self.blind = np.array([any(each.landmark is None for each in ways) for ways in self.exits])
        """Whether nothing is known of how it ends. A leg does not stop at such a stage."""
        self.legs_left = np.zeros(goal.n_stages + 1, int)
        self.landmarks: list[set[CellPattern]] = [set() for _ in self.exits]
        """Of its own exits and of all later ones."""
        for stage in reversed(range(goal.n_stages)):
            ways = self.exits[stage]
            self.legs_left[stage] = (not self.blind[stage]) + min(
                self.legs_left[to] for _, to in ways
            )
            for landmark, to in ways:
                self.landmarks[stage] |= self.landmarks[to] | ({landmark} if landmark else set())


stages_of = lru_cache(64)(Stages)


class Losses:
    """Tells the states that have lost the last known object of a kind that the goal still needs.

    A search that stops short of the goal could not see that such a state is a dead end.
    """

    def __init__(
        self, dynamics: LocalDynamics, relaxed: DeleteRelaxation, goal: Goal, progress: int
    ) -> None:
        landmarks = stages_of(goal).landmarks[progress]
        named = {each for mark in landmarks for each in (mark, mark.beside) if each}
        subjects = filter(relaxed.may_vanish, set(map(dynamics.model.cells.subject, named)))
        self._dynamics, self._subjects = dynamics, list(subjects)

    def __call__(self, states: Ints) -> Bools:
        lost = np.zeros(len(states), bool)
        for subject in self._subjects:
            lost |= ~self._dynamics.containing(states, subject)
        return lost


class LegHeuristic:
    """Leads to a stage with fewer legs left, by the exit that leaves the least way after it.

    The way is the relaxed tour of the landmarks, as far as they can be reached. It takes each
    object to stay where it is, so it is a guide and no bound.
    """

    def __init__(
        self, dynamics: LocalDynamics, goal: Goal, state: int, progress: int, min_probability: float
    ) -> None:
        self._dynamics, self._goal, self.n_stages = dynamics, goal, goal.n_stages
        self._stages = stages = stages_of(goal)
        self._pose, scene = int(dynamics.poses(np.array([state]))[0]), dynamics.scene(state)
        progress = dynamics.progress_along([state], goal, progress)
        self._relaxed = DeleteRelaxation(dynamics.model, scene, dynamics.frame, min_probability)
        self._last_steps = cache(lambda mark: self._relaxed.last_steps(mark, anchors_stay=True))
        self._lost = Losses(dynamics, self._relaxed, goal, progress)
        self._ends = (stages.legs_left < stages.legs_left[progress]) & ~stages.blind
        self._ends[-1] = True
        self._tours: dict[int, Floats | None] = {}
        self._later = 0.0
        """The least way that can be left after this leg. Without it, the guide ends near 0."""
        self._guides = np.full((goal.n_stages + 1, dynamics.frame.n_poses), np.nan)
        self._guides[self._ends] = 0
        if self._ends[progress] or stages.blind[progress]:
            return
        if self._tour(progress) is None:
            self._guides[progress] = np.inf
        else:
            self._later = max(self._way_out(progress).min() - 1, 0)

    def __call__(self, states: Ints, progress: Ints) -> tuple[Ints, Floats]:
        dynamics = self._dynamics
        progress = self._goal.read(progress, dynamics.arrivals(states))
        poses = dynamics.poses(states)
        if (unset := np.isnan(guides := self._guides[progress, poses])).any():
            for stage in set(progress[unset].tolist()):
                tour = self._tour(stage)
                self._guides[stage] = 1 if tour is None else np.maximum(tour - self._later, 1)
            guides = self._guides[progress, poses]
        stuck = self._lost(states) | (dynamics.statuses(states) & TERMINAL > 0)
        guides[stuck & (progress < self.n_stages)] = np.inf
        return progress, guides

    def _tour(self, stage: int) -> Floats | None:
        """For each pose, the way from this stage on; `None` if no exit is known to be in reach."""
        if stage not in self._tours:
            tour = (
                None if self._stages.blind[stage] else self._relaxed.distances(self._way_out(stage))
            )
            self._tours[stage] = None if tour is None or np.isinf(tour[self._pose]) else tour
        return self._tours[stage]

    def _way_out(self, stage: int) -> Floats:
        """For each pose, the way that is left if an exit is taken there."""
        way = np.full(self._dynamics.frame.n_poses, np.inf)
        for landmark, to in self._stages.exits[stage]:
            if np.isfinite(last := self._last_steps(landmark)).any():
                later = self._tour(to)
                way = np.minimum(way, last if later is None else last + later)
        return way
