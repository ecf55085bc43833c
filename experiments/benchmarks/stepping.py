"""Work that is done once an env step."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.planner.agent import PlannerAgent, train_planner
from ...contracts.arrays import Ints, Observation
from ...envs.factory import make
from ...envs.recorder import collect
from ...envs.spaces import Env
from ...envs.textmap import TextMapEnv
from ...models.inference.simulator import Simulator
from ..cases import Row, Seeds
from ..runs.run import Run
from .mazes import random_map, random_maze
from .race import race

_DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"
_BATCH = 4096


def collecting(_run: Run, seeds: Seeds) -> Iterator[Row]:
    from minigrid.wrappers import FullyObsWrapper

    for seed in seeds(1):
        for name in (_DOOR_KEY, "MiniGrid-FourRooms-v0"):
            for steps in (2_000, 20_000):
                ours = partial(collect, make(name), steps, seed)
                theirs = partial(_bare_loop, FullyObsWrapper(gym.make(name)), steps, seed)
                yield race(f"{name}, {steps:,} steps", ours, "FullyObsWrapper", theirs, 1 / 5, 3)


def _bare_loop(env: Env, steps: int, seed: int) -> None:
    env.reset(seed=seed)
    for action in np.random.default_rng(seed).integers(7, size=steps).tolist():
        if any(env.step(action)[2:4]):
            env.reset()


def acting(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(1):
        for model, name, layout in (
            ("counts", _DOOR_KEY, seed),
            ("local", _DOOR_KEY, None),
            ("local", "MiniGrid-DoorKey-16x16-v0", None),
        ):
            env = make(name, layout)
            agent = train_planner(env, model=model, seed=seed)
            yield _race_an_episode(agent, env, gym.make(name), f"{model} model, {name}", seed)


def _race_an_episode(agent: PlannerAgent, env: Env, plain: Env, size: str, seed: int) -> Row:
    """Every action after the first, which makes the plan, against as many stock steps."""
    seen: list[Observation] = [env.reset(seed=seed)[0]]
    actions = agent.plan(seen[0]).actions
    seen += [env.step(action)[0] for action in actions[:-1]]

    def prepare() -> None:
        agent.reset()
        agent.act(seen[0])
        plain.reset(seed=seed)

    return race(
        f"{size}, {len(seen) - 1} calls",
        lambda: [agent.act(observation) for observation in seen[1:]],
        "MiniGrid's step",
        lambda: [plain.step(action) for action in actions[:-1]],
        2,
        rounds=20,
        prepare=prepare,
    )


def simulating(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(1):
        for cells in (100, 1000):
            text = random_map(cells, seed)
            theirs = gym.vector.SyncVectorEnv([partial(TextMapEnv, text, 0.1, stay=False)] * _BATCH)
            ours = Simulator(random_maze(cells, seed, 0.1), _BATCH, starts=0)
            actions = np.random.default_rng(seed).integers(4, size=(20, _BATCH))
            for envs in (ours, theirs):
                envs.reset(seed=seed)
            calls = [partial(_step_all, envs, actions) for envs in (ours, theirs)]
            yield race(f"{cells:,} states, 20 steps", calls[0], "SyncVectorEnv", calls[1], 1 / 100)


def _step_all(envs: gym.vector.VectorEnv[Any, Any, Any], actions: Ints) -> None:
    for batch in actions:
        envs.step(batch)
