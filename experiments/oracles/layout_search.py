"""Breadth-first search of a stock MiniGrid level through its own `step`, with no learned model.

A stock step reads and changes only the pose, the cell ahead and the load. So the env is asked once
for each combination of those, and its answers are remembered.
"""

from copy import deepcopy
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from minigrid.core.constants import DIR_TO_VEC
from minigrid.core.world_object import WorldObj
from minigrid.minigrid_env import MiniGridEnv

from ...envs.minigrid.full_view import skip_unused_view
from ...envs.spaces import discrete_actions

_Pose: TypeAlias = tuple[int, int, int]
_State: TypeAlias = tuple[_Pose, bytes, int]
"""The pose, which thing is in each cell, and which is carried."""


class Shortest(NamedTuple):
    finished: bool
    steps: int | None
    """`None` if the search did not finish, or no episode within the step limit is rewarded."""


def shortest_solution(world: MiniGridEnv, max_states: int = 3_000_000) -> Shortest:
    """The fewest steps to a reward from where `world` is now. It is left as it was."""
    probe = _Probe(deepcopy(world))
    layer, seen = [probe.start], {probe.start}
    for steps in range(1, world.max_steps + 1):
        following = []
        for pose, cells, load in layer:
            ahead = probe.ahead(pose)
            rewarded, results = probe.results(pose, cells[ahead], load)
            if rewarded:
                return Shortest(True, steps)
            for next_pose, thing, next_load in results:
                same = thing == cells[ahead]
                next_cells = cells if same else cells[:ahead] + bytes([thing]) + cells[ahead + 1 :]
                if (state := (next_pose, next_cells, next_load)) not in seen:
                    seen.add(state)
                    following.append(state)
        if len(seen) > max_states:
            return Shortest(False, None)
        layer = following
    return Shortest(True, None)


class _Probe:
    """Puts a world into any local situation, and steps it. A thing is an object in one state."""

    def __init__(self, world: MiniGridEnv) -> None:
        skip_unused_view(world)
        self._world = world
        self._things: list[tuple[WorldObj | None, dict[str, Any]]] = [(None, {})]
        self._numbers: dict[object, int] = {}
        self.ahead, self.results = cache(self._ahead), cache(self._results)
        cells = bytes(map(self._number, world.grid.grid))
        self.start: _State = (self._pose(), cells, self._number(world.carrying))

    def _pose(self) -> _Pose:
        x, y = self._world.agent_pos
        return int(x), int(y), int(self._world.agent_dir)

    def _ahead(self, pose: _Pose) -> int:
        x, y = DIR_TO_VEC[pose[2]] + pose[:2]
        return int(y * self._world.width + x)

    def _number(self, cell: WorldObj | None) -> int:
        if cell is None:
            return 0
        key = (None if cell.type in ("wall", "lava") else id(cell), cell.encode())
        if key not in self._numbers:
            self._numbers[key] = len(self._things)
            self._things.append((cell, dict(vars(cell))))
        return self._numbers[key]

    def _restored(self, number: int) -> WorldObj | None:
        cell, attributes = self._things[number]
        if cell is not None:
            vars(cell).update(attributes)
        return cell

    def _results(
        self, pose: _Pose, thing: int, load: int
    ) -> tuple[bool, set[tuple[_Pose, int, int]]]:
        """Whether some action is rewarded, and where those that do not end the episode lead."""
        world, ahead, results = self._world, self._ahead(pose), set()
        for action in discrete_actions(world.action_space):
            world.agent_pos, world.agent_dir, world.step_count = pose[:2], pose[2], 0
            world.grid.grid[ahead] = self._restored(thing)
            world.carrying = self._restored(load)  # type: ignore[assignment]
            _, reward, terminated, _, _ = world.step(action)
            if float(reward) > 0:
                return True, set()
            if not terminated:
                now = self._number(world.grid.grid[ahead]), self._number(world.carrying)
                results.add((self._pose(), *now))
        return False, results - {(pose, thing, load)}
