"""Learning a local model by reward-free play on one or several grids."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from ..contracts.arrays import Observation
from ..contracts.monitor import Monitor
from ..envs.codec import Codec
from ..envs.recorder import Recorder
from ..envs.spaces import Env
from ..envs.transitions import Transitions
from ..models.inference.local_outcomes import LocalOutcomes
from ..models.inverse.local.model import LocalInverseModel
from ..planners.unfamiliar import Explorer

_PATIENCE = 10
"""Learning ends once this many episodes in a row, on every env, have brought nothing new."""
_WANDER = 15
"""Random steps that end each episode: they can meet what no view of a context singles out."""


def learn_local(
    model: LocalInverseModel,
    envs: Sequence[Env],
    budget: int,
    seed: int,
    monitor: Monitor,
    planned: bool = True,
) -> int:
    """Teach `model` by exploring the envs in turn. Returns the number of steps that it took."""
    rng, outcomes = np.random.default_rng(seed), LocalOutcomes(model)
    # Seeds drawn at random keep the training layouts apart from those of small seeds.
    recorders = [Recorder(env, _same, int(rng.integers(2**30, 2**31)), budget) for env in envs]
    spent = quiet = 0
    for recorder in cycle(recorders):
        if spent >= budget or (planned and quiet >= _PATIENCE * len(envs)):
            break
        known = model.discoveries
        spent += _play(model, recorder, Explorer(outcomes, rng) if planned else rng, budget - spent)
        quiet = quiet + 1 if model.discoveries == known else 0
        monitor.progress("exploring", spent, budget)
        monitor.log({"explore/steps": spent, "explore/discoveries": model.discoveries})
    model.settle()
    return spent


def learn_from_data(model: LocalInverseModel, data: Transitions, codec: Codec) -> None:
    """Teach `model` the saved transitions whose action is known."""
    model.begin_episode()
    for row in range(len(data.actions)):
        if data.labelled[row]:
            before = codec.observation(data.observations[row])
            after = codec.observation(data.next_observations[row])
            reward, terminated = float(data.rewards[row]), bool(data.terminated[row])
            model.observe(before, int(data.actions[row]), after, reward, terminated)
        if data.terminated[row] or data.truncated[row]:
            model.begin_episode()


def _same(observation: Observation) -> Observation:
    return observation


def _play(
    model: LocalInverseModel,
    recorder: Recorder[Observation],
    chooser: Explorer | np.random.Generator,
    budget: int,
) -> int:
    """One episode, given up when nothing unfamiliar is left in reach. Returns its length."""
    model.begin_episode()
    observation, steps, wandered = recorder.reset(), 0, 0
    while not recorder.ended and steps < budget and wandered < _WANDER:
        if not isinstance(chooser, Explorer):
            action = int(chooser.integers(model.n_actions))
        elif (planned := chooser.act(observation)) is not None:
            action = planned
        else:
            action, wandered = chooser.wander(observation), wandered + 1
        following, reward, terminated, _ = recorder.step(action)
        model.observe(observation, action, following, reward, terminated)
        observation, steps = following, steps + 1
    return steps
