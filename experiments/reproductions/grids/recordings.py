"""The goal from five recordings without actions, in an env that gives no reward."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, SupportsFloat

import gymnasium as gym
from minigrid.wrappers import FullyObsWrapper, ImgObsWrapper

from ....agents.planner.agent import train_planner
from ....contracts.arrays import Observation
from ....envs.factory import make
from ....envs.spaces import Env
from ...cases import Row, Seeds
from ...oracles.sokoban import solve
from ...runs.run import Run
from .games import DOOR_KEY
from .scoring import LEVELS, learned_and_scored, replayed, score, unseen
from .sokoban import GENERATED

_RECORDED = range(1000, 1005)
"""The seeds of the recorded levels."""
_CONDITIONS = ((True, True), (True, False), (False, True), (False, False))
"""Whether recordings are given, and whether the env still terminates, which hints at the goal."""


def recordings(run: Run, seeds: Seeds, levels: int = LEVELS) -> Iterator[Row]:
    """The rows without recordings are the control."""
    teacher = train_planner(DOOR_KEY)
    solvers: dict[str, Callable[[Observation], Sequence[Any] | None]] = {
        DOOR_KEY: lambda start: teacher.plan(start).actions,
        GENERATED: lambda start: solve(start).actions,
    }
    for name, solver in solvers.items():
        episodes = [
            replayed(_without_mission(name), seed, solver(make(name).reset(seed=seed)[0]))
            for seed in _RECORDED
        ]
        for shown, terminates in _CONDITIONS:
            disguise = partial(Unpaid, terminates=terminates)
            given = {"demonstrations": [each.observations for each in episodes]} if shown else {}
            rows = learned_and_scored(
                partial(disguise, _without_mission(name)),
                seeds,
                partial(score, env=_without_mission(name), seeds=unseen(levels), disguise=disguise),
                None,
                **given,
            )
            condition = {"recordings": shown * len(episodes), "terminates": terminates}
            yield from ({"world": name, **condition, **row} for row in rows)


def _without_mission(name: str) -> Env:
    return ImgObsWrapper(FullyObsWrapper(gym.make(name))) if name == DOOR_KEY else make(name)


class Unpaid(gym.Wrapper[Any, Any, Any, Any]):
    """Every reward is 0. Unless it `terminates`, an episode goes on past its goal."""

    def __init__(self, env: Env, terminates: bool) -> None:
        super().__init__(env)
        self._terminates = terminates

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        return observation, 0.0, terminated and self._terminates, truncated, info
