"""The benchmark rows. A seed draws the hidden parts of the world as well as the experience."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from ....agents.episodes import play
from ....agents.planner.agent import PlannerAgent, train_planner
from ....envs.factory import make
from ....envs.spaces import Env
from ...cases import Row, Seeds
from ...runs.run import Run
from .scoring import agreement, closed_loop_success, is_exact, open_loop_success

TABLE_STEPS = {"Control": 3_200, "Periodic": 3_200, "SingleLoop": 6_400, "DoubleLoop": 32_000}
_EPISODES = 200


def learn(env: Env, seed: int, **settings: Any) -> tuple[PlannerAgent, dict[str, object]]:
    """An agent, and the columns that every row has."""
    began = time.process_time()
    agent = train_planner(env, abstraction="exbmdp", seed=seed, **settings)
    summary = agent.summary()
    row = {name: summary[name] for name in ("env_steps", "states", "encoder", "verdict")}
    return agent, {"seed": seed, **row, "cpu_seconds": round(time.process_time() - began, 2)}


def exact(agent: PlannerAgent, env: Env) -> bool:
    return agent.world is not None and is_exact(agent.world.abstraction, env)


def agreed(agent: PlannerAgent, env: Env) -> float:
    assert agent.world is not None
    return agreement(agent.world.abstraction, env)


def blind_success(agent: PlannerAgent, env: Env) -> float:
    return open_loop_success(lambda start, goal: agent.plan(start, goal).actions, env)


def tables(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """ACDF's four tables, from random actions as published and from planned exploration."""
    for name, steps in TABLE_STEPS.items():
        env = make(f"invmdp/{name}Table-v0")
        for exploration in ("uniform", "planned"):
            runs = [learn(env, seed, steps=steps, exploration=exploration) for seed in seeds(10)]
            yield {
                "table": name,
                "exploration": exploration,
                "exact": f"{sum(exact(agent, env) for agent, _ in runs)} of {len(runs)}",
                "most_env_steps": np.array([row["env_steps"] for _, row in runs]).max(),
                "most_cpu_seconds": np.array([row["cpu_seconds"] for _, row in runs]).max(),
            }


def plans(name: str, steps: int, _run: Run, seeds: Seeds, slip: float = 0.0) -> Iterator[Row]:
    """Exactness, and success between random observations: blind, or with slip in closed loop."""
    for seed in seeds(10):
        world: dict[str, Any] = {"world_seed": seed, "slip": slip}
        agent, row = learn(make(f"invmdp/{name}-v0", **world), seed, steps=steps)
        anywhere = make(f"invmdp/{name}-v0", start=None, **world)
        success = (closed_loop_success if slip else blind_success)(agent, anywhere)
        yield row | {"exact": exact(agent, anywhere), "success": success}


def nonlinear(name: str, _run: Run, seeds: Seeds, **task: Any) -> Iterator[Row]:
    """A world that no linear map reads, with every setting at its default."""
    for seed in seeds(5):
        agent, row = learn(make(f"invmdp/{name}-v0", **task), seed)
        anywhere = make(f"invmdp/{name}-v0", **task | {"start": None})
        success = closed_loop_success(agent, anywhere)
        yield row | {"agreement": agreed(agent, anywhere), "success": success}


def minigrid(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """SimpleCrossingS9N2 from RGB frames under moving squares, on the seed's layout."""
    for seed in seeds(3):
        env = make("invmdp/DistractedCrossing-v0", layout_seed=seed)
        agent, row = learn(env, seed)
        episodes = [play(agent, env, 1_000_000 + number) for number in range(_EPISODES)]
        success, steps = np.mean([(e.success, e.steps) for e in episodes], axis=0)
        yield row | {"success": success, "mean_steps": steps}
