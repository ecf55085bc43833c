"""From observations of any grid format to scenes of cell ids, and back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ...contracts.arrays import Bools, Observation
from ...contracts.cells import CellPattern, GridState
from ...contracts.errors import InvmdpError
from ...contracts.grid import Grid, Mission, Reading
from ...envs.arrivals import ObservedArrivals
from ...envs.codec import require_whole_entries
from ..inverse.transition_counts import UNLABELLED
from .cells import OUTSIDE, CellTable
from .frame import Frame, frame_of
from .history import PerceivedPast, history_after
from .maps import first_map, updated_map, with_last_actions
from .occlusion import Occlusion
from .odometry import Odometry
from .percept import Memory, Percept, View


class Perception:
    """Call it with an episode's first observation, and `after` with each later one."""

    def __init__(self, grid: Grid, radius: int, n_actions: int) -> None:
        self.grid, self.radius = grid, radius
        self.cells = CellTable(grid.attributes, grid.empty)
        self.odometry, self.occlusion = Odometry(n_actions, radius, self.cells), Occlusion()
        self.observed: dict[object, str | None] = {}
        """Each sort of observation that has been read, in words."""
        self._latest: tuple[object, bytes] = (None, b"")

    def __call__(self, observation: Observation) -> Percept:
        return self.after(None, 0, observation)

    def after(self, before: Percept | None, action: int, observation: Observation) -> Percept:
        """The percept after an action. What plainly is no sequel to `before` begins anew."""
        reading, mission = self._read(before and before.memory.reading, action, observation)
        state = reading.state
        if before is not None and before.mission != mission:
            before = None
        if state.partial:
            return self._mapped(before, action, self._view(state), mission)
        frame = frame_of(*state.cells.shape[:2], self.radius)
        # Most steps change only the pose.
        if (key := (frame, state.inventory, state.cells.tobytes())) != self._latest[0]:
            self._latest = key, self._scene(state, frame)
        scene, pose = self._latest[1], frame.pose(*state.pose)
        goes_on = before is not None and before.frame is frame and before.memory.view is None
        before = before if goes_on else None
        memory = before.memory if before else Memory(scene, pose)
        if reading.trace is not None:
            start = memory.start_scene, memory.start_pose
            memory = Memory(*start, located=reading.sure, reading=reading)
        return self._followed(before, Percept(scene, pose, frame, mission, memory))

    def in_turn(self, observations: Iterable[Observation]) -> list[Percept]:
        """Of frames without actions. A format that follows the agent reads each after the last."""
        percepts: list[Percept] = []
        for observation in observations:
            followed = percepts and percepts[-1].memory.reading is not None
            percepts.append(self.after(percepts[-1] if followed else None, UNLABELLED, observation))
        return percepts

    def is_of(self, percept: Percept, observation: Observation) -> bool:
        """Whether this observation is the percept's latest."""
        if (reading := percept.memory.reading) is None:
            return self.afresh(percept) == self(observation)
        with _as_grid():
            return self.grid.shows(reading, observation)

    def _followed(self, before: Percept | None, percept: Percept) -> Percept:
        """With its history, in which a mission of several stages or events has read it."""
        if before is not None:
            percept = Percept(*percept[:5], history_after(before, percept, self.cells))
        goal, history = percept.mission.goal, percept.history
        if goal is None or history.progress == goal.n_stages:
            return percept
        if goal.n_stages == 1 and not percept.mission.sequential:
            return percept
        progress = int(goal.read(np.array([history.progress]), self.arrival(percept))[0])
        return percept._replace(history=replace(history, progress=progress))

    def afresh(self, percept: Percept) -> Percept:
        """The percept of its latest view alone."""
        view = percept.memory.view
        return percept if view is None else first_map(view, percept.mission, self.radius)

    def calibrate(self, steps: Iterable[tuple[Percept, int, Percept]]) -> float:
        """Learn how actions move the agent, from steps between egocentric views.

        Returns:
            The least share of an action's steps whose motion is then sure.
        """
        views = [(self.afresh(one), action, two.memory.view) for one, action, two in steps]
        return self.odometry.calibrate([(one, action, view) for one, action, view in views if view])

    def _read(
        self, before: Reading | None, action: int, observation: Observation
    ) -> tuple[Reading, Mission]:
        with _as_grid():
            reading = self.grid.follow(before, action, observation)
            state, mission = reading.state, self.grid.mission(observation)
            (_, _, width), (_, _, heading) = state.cells.shape, state.pose
            require_whole_entries(state.cells)
            if any(value % 1 for value in (*state.pose, *state.inventory)):
                raise ValueError("the pose and the inventory must be whole numbers")
            if not 0 <= heading < 4:
                raise ValueError(f"the heading is {heading}")
            if not width == len(state.inventory) == len(self.grid.attributes):
                raise ValueError(f"cells have {width} attributes")
        if (sort := (state.partial, state.egocentric and state.cells.shape)) not in self.observed:
            self.observed[sort] = self.grid.describe(observation)
        return reading, mission

    def _view(self, state: GridState) -> View:
        ids = self.cells.ids(state.cells.reshape(-1, len(state.inventory)))
        cells, inventory = ids.reshape(state.cells.shape[:2]), self.cells.id(state.inventory)
        view = View(cells, state.pose, inventory, state.egocentric, state.compass)
        if view.egocentric:
            self.occlusion.notice(view)
        return view

    def _mapped(self, before: Percept | None, action: int, view: View, mission: Mission) -> Percept:
        last = before and before.memory.view
        if (
            before
            and last
            and (last.cells.shape, last.egocentric) == (view.cells.shape, view.egocentric)
        ):
            if not view.egocentric:
                cells = with_last_actions(before, action, view, self.cells)
                return self._followed(before, updated_map(before, view, view.pose, True, cells))
            if fix := self.odometry.locate(before, action, view):
                return self._followed(before, updated_map(before, view, *fix))
        return self._followed(None, first_map(view, mission, self.radius))

    def _scene(self, state: GridState, frame: Frame) -> bytes:
        scene = np.full(frame.n_cells + 1, OUTSIDE, np.int32)
        ids = self.cells.ids(state.cells.reshape(frame.rows * frame.columns, -1))
        frame.inside(scene)[:] = ids.reshape(frame.rows, frame.columns)
        scene[-1] = self.cells.id(state.inventory)
        return scene.tobytes()

    def state(self, percept: Percept) -> GridState:
        scene, frame = np.frombuffer(percept.scene, np.int32), percept.frame
        cells = self.cells.array[frame.inside(scene)]
        place, inventory = frame.place(percept.pose), self.cells.cells[scene[-1]]
        return GridState(cells, place, inventory, egocentric=percept.egocentric)

    def observation(self, percept: Percept) -> Observation:
        return self.grid.write(self.state(percept), percept.mission)

    def mission_met(self, percept: Percept) -> bool | None:
        """Whether it meets its mission's last stage; `None` if no mission can be read."""
        if (goal := percept.mission.goal) is None:
            return None
        if percept.mission.sequential:
            return percept.history.progress == goal.n_stages
        return bool(
            goal.read(np.array([goal.n_stages - 1]), self.arrival(percept)) == goal.n_stages
        )

    def arrival(self, percept: Percept, success: bool = False) -> ObservedArrivals:
        """The end of one real step, for a goal to read. Patterns are matched on the whole map."""
        return _PerceivedArrival(self, percept, success)


@contextmanager
def _as_grid() -> Iterator[None]:
    try:
        yield
    except InvmdpError:
        raise
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InvmdpError(
            "the observation is not a grid of the format that was learned on; pass "
            "those of the env that was learned on, or of one that `invmdp.make` returns"
        ) from error


class _PerceivedArrival(ObservedArrivals):
    def __init__(self, perceive: Perception, percept: Percept, success: bool) -> None:
        shown = lambda: [perceive.observation(percept)]  # noqa: E731
        super().__init__(shown, lambda: np.array([success]), perceive.grid)
        self._state, self._past = perceive.state(percept), PerceivedPast(percept, perceive.cells)

    def matching(self, pattern: CellPattern) -> Bools:
        return np.array([pattern.holds(self._state, self._past)])
