"""Closed-loop planning on the slippery lake, evaluated exactly."""

from collections.abc import Iterator

import numpy as np

from ....agents.planner.agent import PlannerAgent, train_planner
from ....contracts.errors import InvmdpError
from ....envs.factory import make, step_limit
from ...cases import Row, Seeds
from ...oracles.tables import Truth, true_dynamics
from ...runs.run import Run


def frozen_lake(_run: Run, seeds: Seeds) -> Iterator[Row]:
    env = make("FrozenLake8x8-v1")
    truth, limit = true_dynamics(env), step_limit(env) or 0
    for seed in seeds(10):
        agent = train_planner(env, seed=seed)
        yield {
            "seed": seed,
            "env_steps": agent.summary()["env_steps"],
            "success": exact_success(truth, limit, agent),
            "optimum": exact_success(truth, limit, None),
        }


def exact_success(truth: Truth, limit: int, agent: PlannerAgent | None) -> float:
    """The agent's probability of arriving, by backward induction; with no agent, the best."""
    values = truth.rewarded.astype(float)
    for step in reversed(range(limit)):
        options = (truth.transition @ values).reshape(len(values), -1)
        for state in np.flatnonzero(~truth.terminal):
            try:
                action = agent and agent.act(truth.observations[state], step=step)
                values[state] = options[state].max() if action is None else options[state, action]
            except InvmdpError:
                values[state] = 0
    return float(truth.starts @ values)
