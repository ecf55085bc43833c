"""Planning on one layout: exact search while it is affordable, and novelty pruning beyond."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from time import process_time
from typing import TypeAlias

from ...contracts.arrays import Observation
from ...contracts.errors import InvmdpError
from ...envs.minigrid.missions import Position, Sought, read_mission
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import AHEAD, LOAD, UNDERFOOT
from ...models.grid.outcomes import fitting
from ...models.inference.edges import NEVER
from .astar import USUAL, Cap, Estimate, Found, search
from .novelty import Novelty
from .relaxation import Relaxation

Predicate: TypeAlias = Callable[[Observation], bool]

RARE = 0.02
"""Outcomes less likely than this are never counted on."""
MAX_SEARCH_BYTES = 2**30
"""Reckoned as if each state had a scene of its own, with those of earlier searches still kept."""
_STATE_BYTES = 400
_SCHEDULE = (
    (USUAL, None, 0.1),
    (USUAL, False, 1.0),
    (RARE, False, 1.0),
    (USUAL, True, 0.3),
    (RARE, True, 0.3),
    (RARE, None, 1.0),
)
"""The searches to try: the least probability counted on, the pruning, and the share of the cap."""


def search_layout(
    dynamics: LocalDynamics, goal: Predicate, cap: Cap, prices: Sequence[float] | None = None
) -> Found:
    """A route from the start. It counts on luck, such as a box's contents, only if it must."""
    searcher = _Searcher(dynamics, goal, cap, prices)
    found = Found(None, False)
    for least, found in searcher.attempts():
        if found.route:
            if least == USUAL and not found.exact:
                proof = searcher.run(USUAL)
                return proof if proof.route else found
            return Found(found.route, found.exact and least == USUAL)
    return found


class _Searcher:
    def __init__(
        self, dynamics: LocalDynamics, goal: Predicate, cap: Cap, prices: Sequence[float] | None
    ) -> None:
        self._dynamics, self._cap, self._prices = dynamics, cap, prices
        self._deadline = process_time() + cap.seconds
        self._estimate = cache(lambda least: estimate_for(dynamics, goal, least))

    def attempts(self) -> Iterator[tuple[float, Found]]:
        """Searches from cheap to dear, less those that an exact failure has made needless."""
        hopeless = 1.0
        for least, placements, share in _SCHEDULE:
            if least < hopeless:
                found = self.run(least, placements, share)
                yield least, found
                hopeless = least if found.exact else hopeless

    def run(self, least: float, placements: bool | None = None, share: float = 1.0) -> Found:
        """One search: exact, unless `placements` says which kind of novelty prunes it."""
        dynamics, seconds = self._dynamics, max(self._deadline - process_time(), 0)
        room = MAX_SEARCH_BYTES // (dynamics.frame.n_cells + _STATE_BYTES) - len(dynamics.scenes)
        cap = Cap(max(min(round(share * self._cap.states), room), 1), seconds)
        keep = None if placements is None else Novelty(dynamics, placements)
        estimate = self._estimate(least)
        return search(
            dynamics, dynamics.start, estimate, least=least, keep=keep, cap=cap, prices=self._prices
        )


def mission_ruled_out(dynamics: LocalDynamics) -> bool:
    """Whether the mission can be read, and even the relaxed world has no way to fulfil it."""
    goal = read_mission(dynamics.mission)
    return isinstance(goal, Sought) and estimate_for(dynamics, goal, RARE)(dynamics.start) >= NEVER


def estimate_for(dynamics: LocalDynamics, goal: Predicate, least: float) -> Estimate:
    """The relaxed distance to a described goal. Any other predicate gets a blind search."""
    if not isinstance(goal, Sought | Position):
        return lambda state: 0 if goal(dynamics.observation(state)) else 1
    holds = _test_for(dynamics, goal)
    distances = Relaxation(dynamics, goal, least).distances()
    scenes, scene_shift, pose_mask = dynamics.scenes, dynamics.scene_shift, dynamics.pose_mask

    def estimate(state: int) -> int:
        pose = state & pose_mask
        return 0 if holds(scenes[state >> scene_shift], pose) else distances[pose]

    return estimate


def _test_for(dynamics: LocalDynamics, goal: Sought | Position) -> Callable[[bytes, int], bool]:
    """The goal's predicate, on a scene and a pose."""
    frame = dynamics.frame
    if isinstance(goal, Position):
        if not (0 <= goal.row < frame.rows and 0 <= goal.column < frame.columns):
            raise InvmdpError(
                f"the goal {goal.row},{goal.column} is off the grid; give a row below "
                f"{frame.rows} and a column below {frame.columns}, counted from 0"
            )
        cell = frame.pose(goal.row, goal.column, 0) >> 2
        return lambda scene, pose: pose >> 2 == cell
    wanted, indices = fitting(goal), frame.indices
    if goal.place == "anywhere":
        shown = cache(lambda scene: any(scene.find(value, 0, -1) >= 0 for value in wanted))
        return lambda scene, pose: shown(scene)
    slot = {"carried": LOAD, "underfoot": UNDERFOOT, "ahead": AHEAD}[goal.place]
    return lambda scene, pose: scene[indices[pose][slot]] in wanted
