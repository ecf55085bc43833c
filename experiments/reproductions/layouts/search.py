"""How fast the search generates states, and in how much memory."""

import resource
from collections.abc import Iterator
from time import process_time
from typing import cast

from ....agents.planner.local import LocalNavigator
from ....envs.factory import make
from ....models.grid.dynamics import LocalDynamics
from ....planners.goals.kinds import TASK
from ....planners.search.astar import search
from ....planners.search.heuristics import GoalHeuristic
from ....planners.search.stages import UNLIKELY
from ...cases import Row, Seeds
from ...runs.run import Run
from .scoring import trained

_TAUGHT_ON, _SEARCHED = "MiniGrid-ObstructedMaze-1Dlhb-v0", "MiniGrid-ObstructedMaze-Full-v1"
_LEARNING_STEPS = 5000
_SIZES = (300_000, 5_000_000)
_TURNS = 3


def search_rate(run: Run, seeds: Seeds) -> Iterator[Row]:
    """A blind search, since one with a bound finds the goal long before these sizes."""
    for seed in seeds(1):
        navigator = cast(LocalNavigator, trained([_TAUGHT_ON], seed, _LEARNING_STEPS)[0].navigator)
        observation, _ = make(_SEARCHED).reset(seed=seed)
        for size in _SIZES:
            n_states, seconds = min(
                (_timed(navigator.dynamics(observation), size) for _ in range(_TURNS)),
                key=lambda turn: turn[1],
            )
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            yield {"states": n_states, "states a second": n_states / seconds, "peak MB": peak}


def _timed(dynamics: LocalDynamics, size: int) -> tuple[int, float]:
    began, blind = process_time(), GoalHeuristic(dynamics, TASK, UNLIKELY)
    found = search(dynamics, dynamics.start, blind, lambda n: n > size, min_probability=UNLIKELY)
    return found.n_nodes, process_time() - began
