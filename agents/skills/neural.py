"""The neural methods: on real steps, or inside the inferred model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...models.control.loop import vectorise
from ...models.inference.simulator import Simulator
from ...models.networks.learner import seeded
from ...models.networks.training import fit
from ...skills.neural.design import Design
from ...skills.neural.judges import ModelPosterior
from ...skills.neural.learner import SkillLearner, Training
from ...skills.neural.networks import JudgedSkills, SkillsInModel
from ..loading import load
from .settings import Discovery, SkillRequest, Table

DEFAULT_SKILLS = 16
DEFAULT_STEPS = (50_000, 2_000_000)
"""The least and the most."""
_EPISODES_A_SKILL = {True: 1600, False: 500}
"""The default budget, for discrete actions and for continuous ones."""


def discover(request: SkillRequest) -> Discovery:
    return _in_model(request) if request.settings.in_model else _on_real_steps(request)


def restore(tree: Tree, table: Table | None) -> JudgedSkills | SkillsInModel:
    if table is None:
        return JudgedSkills.from_tree(tree)
    return SkillsInModel.from_tree(tree, table.world.dynamics, table.outcomes)


def _on_real_steps(request: SkillRequest) -> Discovery:
    settings, source = request.settings, request.source
    if source.data is not None or settings.abstraction or settings.model or settings.model_steps:
        raise InvmdpError(
            f"`data`, `abstraction`, `model` and `model_steps` shape a model, which "
            f"{settings.method} does not use by default; add `in_model`"
        )
    if callable(feature := request.feature.given):
        raise InvmdpError("a discriminator takes a feature by name or by columns, not a function")
    design = replace(_design(request), feature=feature)
    with seeded(settings.seed):
        skills = JudgedSkills(design)
        if settings.start_from is not None:
            _start_from(skills, settings.start_from)
        envs = vectorise([TimeLimit(env, design.horizon) for env in source.envs])
        learner = SkillLearner(skills, skills.discriminator, envs, _plan(request, design))
        return _train(request, learner, lambda: Discovery(skills, learner.env_steps))


def _in_model(request: SkillRequest) -> Discovery:
    settings = request.settings
    table, horizon = request.learn_table()
    dynamics, starts = table.world.dynamics, table.world.starts
    design = replace(
        _design(request, discrete=True),
        horizon=horizon,
        observation_space=spaces.Discrete(dynamics.n_states),
        action_space=spaces.Discrete(dynamics.n_actions),
    )
    drawn = np.repeat(np.arange(len(starts)), np.ceil(1000 * starts).astype(int))
    with seeded(settings.seed):
        skills = SkillsInModel(design, dynamics, table.outcomes)
        judge = ModelPosterior(design, dynamics, starts, table.outcomes)
        envs = Simulator(dynamics, settings.num_envs, drawn, horizon)
        learner = SkillLearner(skills, judge, envs, _plan(request, design))
        return _train(request, learner, lambda: Discovery(skills, table.world.env_steps, table))


def _design(request: SkillRequest, discrete: bool = False) -> Design:
    settings, source = request.settings, request.source
    discrete = discrete or isinstance(source.action_space, spaces.Discrete)
    if not discrete and not isinstance(source.action_space, spaces.Box):
        raise InvmdpError(
            f"actions must be Discrete or Box, not {source.action_space}; wrap the env"
        )
    return Design(
        method=str(settings.method),
        published=settings.published,
        n_skills=settings.skills or DEFAULT_SKILLS,
        horizon=settings.horizon,
        observation_space=source.observation_space,
        action_space=source.action_space,
        width=settings.width or (128 if discrete else 64),
    )


def _start_from(skills: JudgedSkills, folder: str) -> None:
    earlier = getattr(load(folder), "skills", None)
    if not isinstance(earlier, JudgedSkills):
        raise InvmdpError(f"{folder} holds no discriminator; to use its model, add `in_model`")
    for name in skills.design.to_tree():
        if (saved := getattr(earlier.design, name)) != getattr(skills.design, name):
            raise InvmdpError(f"{folder} was trained with {name} {saved}; keep to that")
    skills.load_state_dict(earlier.state_dict())


def _plan(request: SkillRequest, design: Design) -> Training:
    settings = request.settings
    steps = settings.model_steps if settings.in_model else settings.steps
    if steps is None:
        episodes = _EPISODES_A_SKILL[design.discrete] * design.n_skills
        steps = int(np.clip(episodes * design.horizon, *DEFAULT_STEPS))
    return Training(
        steps, settings.seed, settings.learning_rate, settings.batch_size, settings.updates_per_step
    )


def _train(
    request: SkillRequest, learner: SkillLearner, found: Callable[[], Discovery]
) -> Discovery:
    settings, steps, watcher = request.settings, learner.plan.steps, request.watcher
    if steps < 2 * learner.pace.warm_up and (steps or settings.start_from is None):
        raise InvmdpError(
            f"{steps:,} steps are too few to learn from, as the first {learner.pace.warm_up:,} "
            "only fill the replay buffer; allow many times more"
        )
    if watcher is not None:
        learner.assess = lambda: watcher.assess(found())
    keep = None if watcher is None else lambda folder: watcher.keep(found(), folder)
    name = learner.skills.design.method
    fit(learner, learner.rounds(steps), name, request.monitor, settings.trainer, keep)
    return found()
