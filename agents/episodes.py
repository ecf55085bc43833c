"""`play`: one whole episode of an agent in the real env."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..contracts.arrays import Array, Observation
from ..contracts.errors import InvmdpError, NotExploredError, UnreachableError
from ..contracts.step import Step
from ..envs.playing import Played, play_policy
from ..envs.single import single_env
from ..envs.spaces import Env
from ..envs.success import Criterion
from ..models.inverse.rewards import judge_episode
from ..planners.goals.parsing import GoalLike
from .planner.agent import PlannerAgent

if TYPE_CHECKING:
    from .control.agent import ControlAgent

MAX_FRAMES = 200


@dataclass
class Episode:
    success: bool = False
    steps: int = 0
    total_reward: float = 0.0
    gave_up: str | None = None
    """Why the agent had no action, if so."""
    frames: list[Array] = field(default_factory=list)
    criterion: Criterion | None = None
    """The rule that judged a controller's episode; `None` if nothing shows what success is."""


def evaluation_seeds(seed: int, episodes: int) -> list[int]:
    """Seeds apart from the one that training reset the env with."""
    return list(map(int, np.random.SeedSequence([seed, 2]).generate_state(episodes)))


def play(
    agent: "PlannerAgent | ControlAgent",
    env: Env,
    seed: int | None = None,
    goal: GoalLike = None,
    film: bool = False,
) -> Episode:
    """Play one episode. A planner stops at its goal; a controller plays on to the end.

    With `film`, an env in `rgb_array` mode is rendered at each step.
    """
    if agent.kind not in ("planner", "control"):
        raise InvmdpError(f"play takes a planner or a controller, not an agent of {agent.kind}")
    if goal is not None and agent.kind == "control":
        raise InvmdpError("a controller follows the env's reward; leave out the `goal`")
    observation, info = (env := single_env(env)).reset(seed=seed)
    agent.reset()
    episode = Episode(frames=[env.render()] if film else [])  # type: ignore[list-item]
    if isinstance(agent, PlannerAgent):
        played = play_policy(env, observation, lambda seen, _: agent.act(seen, goal))
        episode.success = _arrived(agent, goal, Step(observation), info)
        if not episode.success:
            _play_to_goal(agent, goal, _recorded(played, episode, env), episode)
    else:
        played = play_policy(env, observation, lambda seen, _: agent.act(seen))
        steps = [step._replace(observation=None) for step, _ in _recorded(played, episode, env)]
        episode.success, episode.criterion = judge_episode(steps, agent.experience)
    return episode


def _recorded(played: Played, episode: Episode, env: Env) -> Played:
    for step, info in played:
        episode.steps += 1
        episode.total_reward += step.reward
        if 0 < len(episode.frames) < MAX_FRAMES:
            episode.frames.append(env.render())  # type: ignore[arg-type]
        yield step, info


def _play_to_goal(agent: PlannerAgent, goal: GoalLike, played: Played, episode: Episode) -> None:
    try:
        episode.success = any(_arrived(agent, goal, step, info) for step, info in played)
    except (NotExploredError, UnreachableError) as error:
        episode.gave_up = str(error)


def _arrived(
    agent: PlannerAgent, goal: GoalLike, step: Step[Observation], info: Mapping[str, Any]
) -> bool:
    """The agent hears of every step, the last included, since a local model learns from them."""
    return agent.arrived(step.observation, goal, step.reward if step.terminated else None, info)
