"""Every `MiniGrid-*` family, each learned from one of its levels alone."""

from collections.abc import Iterator

import gymnasium as gym

from ....contracts.errors import InvmdpError
from ....envs.factory import make
from ...cases import Row, Seeds
from ...runs.run import Run
from .scoring import score, trained

LEVELS = (
    "BlockedUnlockPickup-v0",
    "DistShift2-v0",
    "DoorKey-16x16-v0",
    "Dynamic-Obstacles-8x8-v0",
    "Empty-16x16-v0",
    "Fetch-8x8-N3-v0",
    "FourRooms-v0",
    "GoToDoor-8x8-v0",
    "GoToObject-8x8-N2-v1",
    "KeyCorridorS6R3-v0",
    "LavaCrossingS11N5-v0",
    "LavaGapS7-v0",
    "LockedRoom-v0",
    "MazeLavaS15-v0",
    "MazeS15-v0",
    "MemoryS13-v0",
    "MultiRoom-N6-v0",
    "ObstructedMaze-Full-v1",
    "Playground-v0",
    "PutNear-8x8-N3-v1",
    "RedBlueDoors-8x8-v0",
    "SimpleCrossingS11N5-v0",
    "Unlock-v0",
    "UnlockPickup-v0",
    "WFC-MazeSimple-v0",
)


def families(run: Run, seeds: Seeds, view: str = "full") -> Iterator[Row]:
    for level in LEVELS:
        for seed in seeds(1):
            try:
                env = make(f"MiniGrid-{level}", view=view)
                agent, cost = trained([env], seed)
                yield {"level": level, **cost, **score(agent, env)}
            except (InvmdpError, OSError, gym.error.Error) as error:
                yield {"level": level, "seed": seed, "stopped": str(error).partition(";")[0]}
