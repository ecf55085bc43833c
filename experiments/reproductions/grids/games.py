"""Games with effects at a distance, and MiniGrid from pixels."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, cast

import gymnasium as gym
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Door, Goal
from minigrid.minigrid_env import MiniGridEnv
from minigrid.wrappers import RGBImgObsWrapper

from ....envs.factory import make
from ....envs.spaces import Env
from ....envs.worlds.board import Board
from ...cases import Row, Seeds
from ...oracles.boards import shortest_win
from ...runs.run import Run
from ..layouts.scoring import exact_search
from .scoring import LEVELS, learned_and_scored, random_play, score, unseen

GAMES = ("Mine", "Portals", "Vault")
DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"
_FROM_PIXELS = (
    DOOR_KEY,
    "MiniGrid-MultiRoom-N6-v0",
    "MiniGrid-LavaCrossingS11N5-v0",
    "MiniGrid-KeyCorridorS3R3-v0",
)
_PIXEL_STEPS = 50_000


def games(run: Run, seeds: Seeds, levels: int = LEVELS) -> Iterator[Row]:
    for name in GAMES:
        build = partial(make, f"invmdp/{name}-v0")
        yield from _rows(name, build, build(), seeds, levels, partial(_fewest_steps, name))


@cache
def _fewest_steps(name: str, seed: int) -> int:
    (env := make(f"invmdp/{name}-v0")).reset(seed=seed)
    return len(shortest_win(cast(Board, env.unwrapped)) or ())


def far_switch(run: Run, seeds: Seeds, levels: int = LEVELS) -> Iterator[Row]:
    return _rows("FarSwitch", lambda: make(FarSwitch()), make(FarSwitch()), seeds, levels)


def minigrid_pixels(run: Run, seeds: Seeds, levels: int = LEVELS) -> Iterator[Row]:
    def fewest_steps(name: str, seed: int) -> int | None:
        return exact_search(name, seed).steps

    worlds: list[tuple[str, str, Callable[[], Env]]] = [
        *((name, name, partial(make, name, view="pixels")) for name in _FROM_PIXELS),
        ("RGBImgObsWrapper", DOOR_KEY, lambda: RGBImgObsWrapper(gym.make(DOOR_KEY))),
    ]
    for title, name, build in worlds:
        searched = partial(fewest_steps, name)
        yield from _rows(title, build, make(name), seeds, levels, searched, _PIXEL_STEPS)


def _rows(
    title: str,
    build: Callable[[], Env],
    plain: Env,
    seeds: Seeds,
    levels: int,
    fewest_steps: Callable[[int], int | None] | None = None,
    steps: int | None = None,
) -> Iterator[Row]:
    """`plain` has the same levels, for random play, which needs no picture of them."""
    control = random_play(plain, unseen(levels))
    scored = partial(score, env=build(), seeds=unseen(levels), fewest_steps=fewest_steps)
    for row in learned_and_scored(build, seeds, scored, steps):
        yield {"world": title, **row, **control}


class FarSwitch(MiniGridEnv):
    """Toggling the ball opens a locked door eight columns away."""

    def __init__(self) -> None:
        missions = MissionSpace(mission_func=lambda: "get to the green goal square")
        super().__init__(mission_space=missions, width=13, height=7, max_steps=300)

    def _gen_grid(self, width: int, height: int) -> None:
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        self.grid.vert_wall(width - 4, 0)
        self.put_obj(door := Door("red", is_locked=True), width - 4, self._rand_int(1, height - 1))
        self.put_obj(_Switch(door), 1, self._rand_int(1, height - 1))
        self.put_obj(Goal(), width - 2, height - 2)
        self.place_agent(top=(2, 1), size=(width - 7, height - 2))  # type: ignore[no-untyped-call]


class _Switch(Ball):
    def __init__(self, door: Door) -> None:
        super().__init__("blue")  # type: ignore[no-untyped-call]
        self._door = door

    def can_pickup(self) -> bool:
        return False

    def toggle(self, env: MiniGridEnv, pos: Any) -> bool:
        self._door.is_locked, self._door.is_open = False, True
        return True
