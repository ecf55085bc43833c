"""Learning on some levels, and playing the same or larger ones."""

import resource
from collections.abc import Iterator, Sequence
from functools import cache
from tempfile import TemporaryDirectory

from ....agents.planner.agent import PlannerAgent, train_planner
from ....envs.factory import make
from ...cases import Row, Seeds
from ...runs.run import Run
from ...timing import run_command
from .scoring import LAYOUTS, score, trained
from .variants import VARIANTS

DOOR_KEY = "DoorKey-8x8-v0"
SMALL = (
    "DoorKey-6x6-v0",
    "LavaGapS7-v0",
    "KeyCorridorS3R2-v0",
    "ObstructedMaze-1Dlhb-v0",
    "PutNear-6x6-N2-v1",
)
"""None is larger than 11×7, and ObstructedMaze has its key in a box."""
LARGER = (
    "DoorKey-16x16-v0",
    "FourRooms-v0",
    "MultiRoom-N6-v0",
    "LavaCrossingS11N5-v0",
    "LockedRoom-v0",
    "UnlockPickup-v0",
    "BlockedUnlockPickup-v0",
    "KeyCorridorS3R3-v0",
)
HARD = ("KeyCorridorS6R3-v0", "ObstructedMaze-2Dlhb-v1", "ObstructedMaze-Full-v1")
OTHERS = ("Unlock-v0", "Fetch-8x8-N3-v0")


def door_key(run: Run, seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(3):
        command = ["plan", _id(DOOR_KEY), "--episodes", LAYOUTS, "--seed", seed]
        cost, summary = run_command(command)
        yield {
            **_alone(DOOR_KEY, seed),
            "command success": summary["success_rate"],
            "command s": cost.seconds,
            "command cpu s": cost.cpu_seconds,
        }


def transfer(run: Run, seeds: Seeds) -> Iterator[Row]:
    return _transferred(LARGER, seeds)


def hard(run: Run, seeds: Seeds) -> Iterator[Row]:
    for row in _transferred(HARD, seeds):
        yield {**row, "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}


def alone(run: Run, seeds: Seeds) -> Iterator[Row]:
    return (_alone(level, seed) for seed in seeds(1) for level in (*LARGER, *HARD, *OTHERS))


def variants(run: Run, seeds: Seeds) -> Iterator[Row]:
    for name, build in VARIANTS.items():
        for seed in seeds(3):
            agent, cost = trained([make(build())], seed)
            yield {"variant": name, **cost, **score(agent, make(build()))}


def _id(level: str) -> str:
    return f"MiniGrid-{level}"


def _scored(agent: PlannerAgent, level: str) -> Row:
    return score(agent, make(_id(level)), name=None if level in HARD else _id(level))


def _alone(level: str, seed: int) -> Row:
    agent, cost = trained([_id(level)], seed)
    return {"level": level, **cost, **_scored(agent, level)}


@cache
def _taught_on_small(seed: int) -> tuple[PlannerAgent, Row]:
    return trained([_id(level) for level in SMALL], seed)


def _transferred(levels: Sequence[str], seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(3):
        agent, cost = _taught_on_small(seed)
        for level in levels:
            # As `--from RUN --steps 0` has it: a fresh copy for each level, which never explores.
            with TemporaryDirectory() as folder:
                agent.save(folder)
                fresh = train_planner(_id(level), start_from=folder, steps=0)
            yield {"level": level, **cost, **_scored(fresh, level)}
