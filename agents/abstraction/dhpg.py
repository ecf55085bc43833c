"""Gathering experience over a quantised DHPG homomorphism, for the planner."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from ...contracts.arrays import Floats
from ...contracts.errors import InvmdpError
from ...contracts.settings import Bounds
from ...envs.recorder import Recorder
from ...envs.spaces import Env
from ...envs.transitions import Transitions
from ...models.abstraction.dhpg.networks import Networks
from ...models.abstraction.dhpg.quantised import Quantised, action_codes, quantise
from ...models.abstraction.dhpg.settings import DHPGSettings
from ...models.inverse.transition_counts import TransitionCounts
from ..control.agent import learn_control
from ..control.settings import ControlSettings
from ..gathering import Gathered, Request

DEFAULT_STEPS = 60_000
_SAMPLES_PER_PAIR = 16
_MAX_CELLS = 5000
_ACTOR_SHARE, _KEEP_ACTION = 0.15, 0.5

restore = Quantised.from_tree


@dataclass(frozen=True, kw_only=True)
class QuantisedSettings(DHPGSettings):
    training_share: Annotated[float, Bounds(above=0, most=1)] = 0.1
    """The share of the steps that trains DHPG. The rest try abstract actions in every state."""
    cells: Annotated[int, Bounds(least=1, most=_MAX_CELLS)] | None = None
    """The most abstract states. By default, as many as leave 16 tries of each action in each."""


def gather(request: Request) -> Gathered:
    """Train DHPG on the env's reward, survey the env, and count over the quantised (f, g)."""
    source, settings = request.source, request.settings
    own = QuantisedSettings.of(settings.abstraction_settings)
    budget = source.budget(settings.steps, DEFAULT_STEPS)
    control = ControlSettings(
        seed=settings.seed,
        steps=int(own.training_share * budget) * source.lanes,
        trainer=settings.trainer,
        **DHPGSettings.within(own),
    )
    agent = learn_control(source, control, request.monitor)
    report = agent.summary()
    if agent.experience is None or not report["updates"]:
        raise InvmdpError(
            f"{budget:,} steps leave DHPG nothing to train on, as it gets {own.training_share:.0%} "
            f"of them and warms up for {own.warm_up:,}; allow more `steps`"
        )
    experience, left = agent.experience, budget - report.pop("env_steps") // source.lanes
    if left:
        experience = Transitions.join(
            [experience, _survey(source.env, agent.networks, left, request)]
        )
    abstraction = _quantised(agent.networks, experience, own.cells)
    report["goal_reward"] = least = _least_goal_reward(experience)
    return Gathered(abstraction, _tally(abstraction, experience, least), budget, report=report)


def _survey(env: Env, networks: Networks, steps: int, request: Request) -> Transitions:
    """Mostly random codes, briefly held. The actor's steps lead to where chance seldom goes.

    The replay buffer alone says little about the actions that the actor avoids.
    """
    recorder = Recorder(env, networks.codec.row, request.settings.seed + 1, steps)
    codes, rng = networks.actions.to_env(action_codes(networks.actions.size)), recorder.rng
    action = codes[0, ...]
    while not recorder.spent:
        if recorder.ended:
            recorder.reset()
        if (draw := rng.random()) < _ACTOR_SHARE:
            action = networks.actions.to_env(networks.policy(recorder.current[None]))[0, ...]
        elif draw < 1 - _KEEP_ACTION:
            action = codes[rng.integers(len(codes)), ...]
        recorder.step(action)
        if recorder.steps % 1000 == 0:
            request.monitor.progress("survey", recorder.steps, steps)
    return recorder.transitions()


def _quantised(networks: Networks, experience: Transitions, cells: int | None) -> Quantised:
    pairs = len(experience) // _SAMPLES_PER_PAIR
    cells = cells or min(max(pairs // len(action_codes(networks.actions.size)), 1), _MAX_CELLS)
    return quantise(networks, experience.observations, experience.next_observations, cells)


def _least_goal_reward(experience: Transitions) -> float:
    """Where steps cost nothing, a goal is an ending that pays more than a usual step.

    Elsewhere it is one with a positive reward or, failing that, one no worse than a usual step.
    """
    usual = float(np.median(experience.rewards))
    if usual >= 0:
        return max(float(np.finfo(np.float32).tiny), usual * (1 + 1e-6))
    endings: Floats = experience.rewards[experience.terminated]
    return float(np.finfo(np.float32).tiny) if (endings > 0).any() else usual


def _tally(
    abstraction: Quantised, experience: Transitions, least_goal_reward: float
) -> TransitionCounts:
    """The planner sees no reward but a mark on the endings that are goals."""
    marked = replace(
        experience.encoded(abstraction.encode),
        actions=abstraction.encode_action(experience.observations, experience.actions),
        rewards=1.0 * (experience.terminated & (experience.rewards >= least_goal_reward)),
    )
    return TransitionCounts.of(marked, abstraction.n_states, abstraction.n_actions)
