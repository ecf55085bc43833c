"""Reaching a goal in the real env by playing skills, with no training."""

from dataclasses import dataclass, field

from ..contracts.arrays import Observation
from ..envs.spaces import Env
from ..skills.playing import play_skill
from .goals import Goal, goal_states
from .skills.agent import SkillAgent, observations_of


@dataclass
class Attempt:
    observation: Observation
    """Where it ended."""
    success: bool
    skills: list[int] = field(default_factory=list)
    steps: int = 0


def reach(
    agent: SkillAgent, env: Env, observation: Observation, goal: Goal = None, most_skills: int = 50
) -> Attempt:
    """From `observation`, play the first skill of the best chain, and again, until the goal is met.

    A skill is broken off if it passes through the goal.
    """
    if (world := agent.world) is None:
        label, wanted = (
            agent.feature.cells,
            agent.feature.cells(observations_of(goal, agent.feature.codec)),
        )
    else:
        label, wanted = world.abstraction.encode, world.endings.shows[goal_states(goal, world)]

    def arrived(seen: Observation) -> bool:
        return bool(label(agent.feature.codec.rows([seen]))[0] in wanted)

    attempt, ended = Attempt(observation, arrived(observation)), False
    while not (attempt.success or ended) and len(attempt.skills) < most_skills:
        attempt.skills.append(agent.chain(attempt.observation, goal)[0])
        for step in play_skill(env, agent, attempt.observation, attempt.skills[-1]):
            attempt.observation, attempt.success = step.observation, arrived(step.observation)
            attempt.steps += 1
            ended = step.terminated or step.truncated
            if attempt.success:
                break
    return attempt
