"""Inferred skills in the four rooms and in DoorKey."""

from collections.abc import Iterator
from functools import partial
from statistics import median

import numpy as np

from ....agents.skills.agent import SkillAgent
from ....envs.factory import make
from ....skills.information import mutual_information
from ...cases import Row, Seeds
from ...oracles.tables import Truth, true_dynamics
from ...runs.run import Run
from .trials import Trial, row, trials


def small_rooms(run: Run, seeds: Seeds) -> Iterator[Row]:
    rooms = partial(make, "invmdp/SmallRooms-v0")
    yield row("24 uniform", trials(run, rooms, seeds(5), skills=24, horizon=8))


def classic_rooms(run: Run, seeds: Seeds) -> Iterator[Row]:
    rooms = partial(make, "invmdp/ClassicRooms-v0")
    yield row("learned prior", trials(run, rooms, seeds(5), horizon=20))
    yield row("128 uniform", trials(run, rooms, seeds(5), horizon=20, skills=128))


def slippery_rooms(run: Run, seeds: Seeds) -> Iterator[Row]:
    rooms = partial(make, "invmdp/ClassicRooms-v0", slip=0.1)
    done, truth = trials(run, rooms, seeds(5), horizon=20, steps=200_000), true_dynamics(rooms())
    yield row("under the true dynamics", done, [truly_effective(t.agent, truth) for t in done])
    yield row("by rollouts", done)


def door_key(run: Run, seeds: Seeds) -> Iterator[Row]:
    done = trials(run, partial(make, "MiniGrid-DoorKey-8x8-v0", layout=3), seeds(5), horizon=25)
    yield {**row("learned prior", done), "past the door": median(map(_past_the_door, done))}


def truly_effective(agent: SkillAgent, truth: Truth) -> float:
    """exp I(Z; S_H) from the likeliest start, by following `act` through the true dynamics."""
    transition, shown, start = truth.dense(), truth.observations, int(truth.starts.argmax())
    transition[:, truth.terminal] = np.eye(len(shown))[truth.terminal]
    prior = agent.prior(shown[start])
    channel = np.zeros((len(prior), len(shown)))
    channel[:, start] = 1
    for skill in np.flatnonzero(prior).tolist():
        for step in range(agent.horizon):
            live = np.flatnonzero(channel[skill])
            actions = [
                0 if truth.terminal[state] else agent.act(shown[state], skill, step, shown[start])
                for state in live
            ]
            channel[skill] = channel[skill, live] @ transition[actions, live]
    return float(np.exp(mutual_information(channel, prior)))


def _past_the_door(trial: Trial) -> int:
    """How many skills really ended beyond the door's column, which begins locked."""
    from minigrid.core.constants import OBJECT_TO_IDX

    rollouts, codec = trial.evaluation.rollouts[0], trial.agent.feature.codec
    grid = codec.observation(rollouts.start)["grid"]
    door = np.argwhere(grid[..., 0] == OBJECT_TO_IDX["door"])[0, 1]
    beyond = [codec.observation(end)["pose"][1] > door for end in rollouts.ends]
    return len(set(rollouts.played[beyond]))
