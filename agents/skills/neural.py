"""The neural methods: on real steps, or inside the inferred model."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from gymnasium import spaces

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...models.networks.learner import seeded
from ...models.networks.training import fit
from ...skills.neural.learner import SkillLearner, TrainingSettings
from ...skills.neural.networks import DiscriminatorSkills, SkillsInModel
from ...skills.neural.objective import OBJECTIVES
from ...skills.neural.spec import SkillSpec
from ...skills.neural.training import (
    CONTINUOUS_WIDTH,
    DEFAULT_SKILLS,
    DISCRETE_WIDTH,
    default_steps,
    learner_in_model,
    learner_on_envs,
)
from ..loading import load_as
from .agent import SkillAgent
from .settings import Discovery, SkillRequest, Table


def discover(request: SkillRequest) -> Discovery:
    return _in_model(request) if request.settings.in_model else _on_real_steps(request)


def restore(tree: Tree, table: Table | None) -> DiscriminatorSkills | SkillsInModel:
    if table is None:
        return DiscriminatorSkills.from_tree(tree)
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
    spec = replace(_spec(request), feature=feature)
    with seeded(settings.seed):
        skills = DiscriminatorSkills(spec)
        if settings.start_from is not None:
            _start_from(skills, settings.start_from)
        learner = learner_on_envs(skills, source.envs, _training_settings(request, spec))
        return _train(request, learner, lambda: Discovery(skills, learner.env_steps))


def _in_model(request: SkillRequest) -> Discovery:
    settings = request.settings
    table, horizon = request.learn_table()
    dynamics, starts = table.world.dynamics, table.world.starts
    spec = replace(
        _spec(request, discrete=True),
        horizon=horizon,
        observation_space=spaces.Discrete(dynamics.n_states),
        action_space=spaces.Discrete(dynamics.n_actions),
    )
    with seeded(settings.seed):
        skills = SkillsInModel(spec, dynamics, table.outcomes)
        learner = learner_in_model(
            skills, starts, settings.num_envs, _training_settings(request, spec)
        )
        return _train(request, learner, lambda: Discovery(skills, table.world.env_steps, table))


def _spec(request: SkillRequest, discrete: bool = False) -> SkillSpec:
    settings, source = request.settings, request.source
    discrete = discrete or isinstance(source.action_space, spaces.Discrete)
    if not discrete and not isinstance(source.action_space, spaces.Box):
        raise InvmdpError(
            f"actions must be Discrete or Box, not {source.action_space}; wrap the env"
        )
    return SkillSpec(
        method=str(settings.method),
        published=settings.published,
        n_skills=settings.skills or DEFAULT_SKILLS,
        horizon=settings.horizon,
        observation_space=source.observation_space,
        action_space=source.action_space,
        width=settings.width or (DISCRETE_WIDTH if discrete else CONTINUOUS_WIDTH),
    )


def _start_from(skills: DiscriminatorSkills, folder: str) -> None:
    agent = load_as(SkillAgent, folder)
    if agent is None or agent.method not in OBJECTIVES or agent.table is not None:
        raise InvmdpError(f"{folder} holds no discriminator; to use its model, add `in_model`")
    earlier = cast(DiscriminatorSkills, agent.skills)
    for name in skills.spec.to_tree():
        if (saved := getattr(earlier.spec, name)) != getattr(skills.spec, name):
            raise InvmdpError(f"{folder} was trained with {name} {saved}; keep to that")
    skills.load_state_dict(earlier.state_dict())


def _training_settings(request: SkillRequest, spec: SkillSpec) -> TrainingSettings:
    settings = request.settings
    steps = settings.model_steps if settings.in_model else settings.steps
    if steps is None:
        steps = default_steps(spec)
    return TrainingSettings(
        steps, settings.seed, settings.learning_rate, settings.batch_size, settings.updates_per_step
    )


def _train(
    request: SkillRequest, learner: SkillLearner, found: Callable[[], Discovery]
) -> Discovery:
    settings, steps, watcher = request.settings, learner.settings.steps, request.watcher
    if steps < 2 * learner.schedule.warm_up and (steps or settings.start_from is None):
        raise InvmdpError(
            f"{steps:,} steps are too few to learn from, as the first {learner.schedule.warm_up:,} "
            "only fill the replay buffer; allow many times more"
        )
    if watcher is not None:
        learner.assess = lambda: watcher.assess(found())
    keep = None if watcher is None else lambda folder: watcher.keep(found(), folder)
    name = learner.skills.spec.method
    fit(learner, learner.rounds(steps), name, request.monitor, settings.trainer, keep)
    return found()
