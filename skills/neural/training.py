"""Setting up a skill learner: on real envs, or inside inferred dynamics."""

from collections.abc import Sequence

import numpy as np
from gymnasium.wrappers import TimeLimit

from ...contracts.arrays import Floats
from ...envs.spaces import Env
from ...models.control.loop import vectorise
from ...models.inference.simulator import Simulator
from .discriminators import ModelDiscriminator
from .learner import SkillLearner, TrainingSettings
from .networks import DiscriminatorSkills, SkillsInModel
from .spec import SkillSpec

DEFAULT_SKILLS = 16
"""Enough to cover a small world, and few enough to train in a minute or two."""
DISCRETE_WIDTH, CONTINUOUS_WIDTH = 128, 64
"""With discrete actions one network has an output for every action, step and skill."""
_DISCRETE_EPISODES, _CONTINUOUS_EPISODES = 1600, 500
"""The default budget, in episodes for each skill."""
_DEFAULT_STEPS = (50_000, 2_000_000)
"""Its least and its most, in steps."""
_START_RESOLUTION = 1000
"""The simulator draws starts from a list of about this length, in which each is repeated."""


def default_steps(spec: SkillSpec) -> int:
    episodes = (_DISCRETE_EPISODES if spec.discrete else _CONTINUOUS_EPISODES) * spec.n_skills
    return int(np.clip(episodes * spec.horizon, *_DEFAULT_STEPS))


def learner_on_envs(
    skills: DiscriminatorSkills, envs: Sequence[Env], settings: TrainingSettings
) -> SkillLearner:
    """Learns from real steps, with each episode cut at the horizon."""
    stepped = vectorise([TimeLimit(env, skills.horizon) for env in envs])
    return SkillLearner(skills, skills.discriminator, stepped, settings)


def learner_in_model(
    skills: SkillsInModel, starts: Floats, num_envs: int, settings: TrainingSettings
) -> SkillLearner:
    """Learns from simulated steps, which begin in each state with the probability `starts`."""
    listed = np.repeat(np.arange(len(starts)), np.ceil(_START_RESOLUTION * starts).astype(int))
    discriminator = ModelDiscriminator(skills.policy, skills.dynamics, starts, skills.outcomes)
    simulator = Simulator(skills.dynamics, num_envs, listed, skills.horizon)
    return SkillLearner(skills, discriminator, simulator, settings)
