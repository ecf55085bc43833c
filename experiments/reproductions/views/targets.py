"""Learning and playing on envs that give away nothing but their observations."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
from minigrid import wrappers as minigrid_wrappers

from ....envs.spaces import Env
from ...cases import Row, Seeds
from ...runs.run import Run
from ...timing import run_command
from ..layouts.scoring import LAYOUTS, score, trained
from ..layouts.targets import DOOR_KEY, HARD
from ..layouts.variants import VARIANTS

_LARGER = (
    "DoorKey-16x16-v0",
    "LavaCrossingS11N5-v0",
    "MultiRoom-N6-v0",
    "FourRooms-v0",
    "LockedRoom-v0",
)
_WRAPPERS: dict[str, Callable[[Env], Env]] = {
    "ImgObsWrapper": minigrid_wrappers.ImgObsWrapper,
    "OneHotPartialObsWrapper": minigrid_wrappers.OneHotPartialObsWrapper,
    "ViewSizeWrapper(3)": partial(minigrid_wrappers.ViewSizeWrapper, agent_view_size=3),
    "ViewSizeWrapper(11)": partial(minigrid_wrappers.ViewSizeWrapper, agent_view_size=11),
    "FullyObsWrapper": minigrid_wrappers.FullyObsWrapper,
    "SymbolicObsWrapper": minigrid_wrappers.SymbolicObsWrapper,
}


class Sealed(gym.Env[Any, Any]):
    """Another env's spaces, `reset` and `step`, with no way to the env itself."""

    def __init__(self, env: Env) -> None:
        self.observation_space, self.action_space = env.observation_space, env.action_space
        vars(self).update(
            reset=lambda **keywords: env.reset(**keywords), step=lambda action: env.step(action)
        )


def door_key(run: Run, seeds: Seeds) -> Iterator[Row]:
    for row in _rows(_levels(DOOR_KEY), seeds):
        command = ["plan", f"MiniGrid-{DOOR_KEY}", "--view", "partial", "--episodes", LAYOUTS]
        cost, summary = run_command([*command, "--seed", row["seed"]])
        yield {**row, "command success": summary["success_rate"], "command s": cost.seconds}


def larger(run: Run, seeds: Seeds) -> Iterator[Row]:
    return _rows(_levels(*_LARGER), seeds)


def hard(run: Run, seeds: Seeds) -> Iterator[Row]:
    return _rows(_levels(*HARD), seeds)


def variants(run: Run, seeds: Seeds) -> Iterator[Row]:
    narrow = {"5×5 view": partial(_level, DOOR_KEY, agent_view_size=5)}
    return _rows(VARIANTS | _levels("Dynamic-Obstacles-8x8-v0") | narrow, seeds)


def wrappers(run: Run, seeds: Seeds) -> Iterator[Row]:
    def wrapped(name: str) -> Env:
        return _WRAPPERS[name](_level(DOOR_KEY))

    return _rows({name: partial(wrapped, name) for name in _WRAPPERS}, seeds)


def _level(name: str, **keywords: Any) -> Env:
    return gym.make(f"MiniGrid-{name}", disable_env_checker=True, **keywords)


def _levels(*names: str) -> dict[str, Callable[[], Env]]:
    return {name: partial(_level, name) for name in names}


def _rows(worlds: Mapping[str, Callable[[], Env]], seeds: Seeds) -> Iterator[Row]:
    for name, build in worlds.items():
        for seed in seeds(3):
            agent, cost = trained([Sealed(build())], seed)
            yield {"world": name, **cost, **score(agent, Sealed(build()))}
