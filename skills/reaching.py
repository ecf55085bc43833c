"""Reaching a goal in the real env by playing one skill after another."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..contracts.arrays import Observation
from ..contracts.step import Step
from ..envs.spaces import Env
from .playing import play_skill
from .protocol import Skilled


@dataclass
class Attempt:
    observation: Observation
    """Where it ended."""
    success: bool
    skills: list[int] = field(default_factory=list)
    steps: int = 0


def follow_chains(
    agent: Skilled,
    env: Env,
    observation: Observation,
    chain: Callable[[Observation], list[int]],
    arrived: Callable[[Step[Observation]], bool],
    most_skills: int,
) -> Attempt:
    """Play the first skill of `chain(observation)`, and again, until a step has `arrived`."""
    attempt, ended = Attempt(observation, arrived(Step(observation))), False
    while not (attempt.success or ended) and len(attempt.skills) < most_skills:
        if not (skills := chain(attempt.observation)):
            break  # The model takes this for the goal, and the env does not.
        attempt.skills.append(skills[0])
        for step, _ in play_skill(env, agent, attempt.observation, skills[0]):
            attempt.observation, attempt.success = step.observation, arrived(step)
            attempt.steps += 1
            ended = step.terminated or step.truncated
            if attempt.success:
                break
    return attempt
