"""What plans claim, beside how often they arrive when taken open-loop in the true env."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from ....contracts.errors import NotExploredError
from ....envs.factory import make
from ....envs.playing import play_policy
from ....envs.spaces import Env
from ....planners.plan import Plan
from ...cases import Row, Seeds
from ...runs.run import Run
from .scoring import trained
from .variants import VARIANTS

_LAYOUTS = 1000
_WORLDS: dict[str, Callable[[], Env | str]] = {
    "DoorKey-8x8": lambda: "MiniGrid-DoorKey-8x8-v0",
    "DoorKey-8x8, slip": VARIANTS["slip-0.9"],
    "Dynamic-Obstacles-6x6": lambda: "MiniGrid-Dynamic-Obstacles-6x6-v0",
    "Dynamic-Obstacles-8x8": lambda: "MiniGrid-Dynamic-Obstacles-8x8-v0",
    "ObstructedMaze-1Dlhb": lambda: "MiniGrid-ObstructedMaze-1Dlhb-v0",
}


def calibration(run: Run, seeds: Seeds) -> Iterator[Row]:
    for name, build in _WORLDS.items():
        for seed in seeds(3):
            (agent, _), env, tried = trained([make(build())], seed), make(build()), []
            for layout in range(_LAYOUTS):
                observation, _ = env.reset(seed=layout)
                with suppress(NotExploredError):
                    plan = agent.plan(observation)
                    tried.append((plan.probability, arrives(env, observation, plan)))
            claimed, arrived = np.mean(tried, axis=0)
            yield {
                "world": name,
                "seed": seed,
                "plans": len(tried),
                "claimed": claimed,
                "arrived": arrived,
            }


def arrives(env: Env, observation: object, plan: Plan) -> bool:
    """These levels pay for success alone."""
    played = play_policy(env, observation, lambda _, time: plan.actions[time], len(plan))
    return any(step.reward > 0 for step, _ in played)
