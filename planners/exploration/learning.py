"""Learning a local model by reward-free play on one or several grids."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Observation
from ...contracts.monitor import Monitor
from ...envs.codec import Codec
from ...envs.recorder import Recorder
from ...envs.spaces import Env
from ...envs.transitions import Transitions
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.effects import reach_between
from ...models.grid.model import LocalInverseModel
from ...models.grid.outcomes import LocalOutcomes
from ..search.stages import mission_ruled_out
from .contexts import Explorer

_PATIENCE = 10
"""Learning ends once this many episodes in a row, on every env, have brought nothing new."""
_BAFFLED_WEIGHT = 0.2
"""An episode counts for less if the model rules its mission out: a rare effect may be missing."""
_WANDER = 15
"""Random steps that end each episode: they can meet what no view of a context singles out."""
_STILL_STEPS = 50
"""A change far away is put down to the agent once this many more steps changed no cell than did."""

_Policy: TypeAlias = Callable[[Observation], int | None]


class OutreachedError(Exception):
    """An effect reached past the model's radius, after `steps` steps."""

    def __init__(self, reach: int, steps: int) -> None:
        self.reach, self.steps = reach, steps


class _Watch:
    """Looks out for effects past `radius`, but within `widest`."""

    def __init__(self, radius: int, widest: int) -> None:
        self._radius, self._widest = radius, widest
        self._steps = self._stillness = 0

    def __call__(self, before: Observation, after: Observation) -> None:
        moved, changed = reach_between(before, after)
        self._steps += 1
        self._stillness += -1 if changed else 1
        reach = max(moved, changed if self._stillness >= _STILL_STEPS else 0)
        if self._radius < reach <= self._widest:
            raise OutreachedError(reach, self._steps)


def learn_local(
    model: LocalInverseModel,
    envs: Sequence[Env],
    budget: int,
    seed: int,
    monitor: Monitor,
    planned: bool = True,
    widest: int = 0,
) -> int:
    """Teach `model` by exploring the envs in turn. Returns the number of steps that it took.

    Raises:
        OutreachedError: A model of a larger radius, up to `widest`, is called for.
    """
    watch = _Watch(model.radius, widest)
    rng, outcomes = np.random.default_rng(seed), LocalOutcomes(model)
    # Seeds drawn at random keep the training layouts apart from those of small seeds.
    recorders = [Recorder(env, _same, int(rng.integers(2**30, 2**31)), budget) for env in envs]
    spent, quiet = 0, 0.0
    model.inheritance.on_trial = True
    for recorder in cycle(recorders):
        if spent >= budget or (planned and quiet >= _PATIENCE * len(envs)):
            break
        known = model.discoveries
        model.begin_episode()
        baffled = mission_ruled_out(LocalDynamics(outcomes, recorder.reset()))
        policy = _exploring(Explorer(outcomes, rng), baffled) if planned else _uniform(model, rng)
        spent += _play(model, recorder, policy, watch, budget - spent)
        quiet = quiet + (_BAFFLED_WEIGHT if baffled else 1) if model.discoveries == known else 0
        monitor.progress("exploring", spent, budget)
        monitor.log({"explore/steps": spent, "explore/discoveries": model.discoveries})
    model.inheritance.on_trial = False
    model.settle()
    return spent


def learn_from_data(model: LocalInverseModel, data: Transitions, codec: Codec) -> None:
    """Teach `model` the saved transitions whose action is known."""
    data.require_successors()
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


def _exploring(explorer: Explorer, insist: bool) -> _Policy:
    """Heads for what is unfamiliar. When nothing is, it wanders for a while, and then gives up."""
    wanders = iter(range(_WANDER))

    def choose(observation: Observation) -> int | None:
        action = explorer.act(observation, insist)
        if action is None and next(wanders, None) is not None:
            return explorer.wander(observation)
        return action

    return choose


def _uniform(model: LocalInverseModel, rng: np.random.Generator) -> _Policy:
    return lambda observation: int(rng.integers(model.n_actions))


def _play(
    model: LocalInverseModel,
    recorder: Recorder[Observation],
    policy: _Policy,
    watch: _Watch,
    budget: int,
) -> int:
    """Learn from the rest of an episode. Returns the number of steps."""
    steps = 0
    while not recorder.ended and steps < budget:
        observation = recorder.current
        if (action := policy(observation)) is None:
            break
        following, reward, terminated, _ = recorder.step(action)
        watch(observation, following)
        model.observe(observation, action, following, reward, terminated)
        steps += 1
    return steps
