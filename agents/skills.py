"""`discover_skills` and the agent that it returns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Action, Array, Floats, Observation, Tree
from ..contracts.errors import InvmdpError
from ..contracts.monitor import Monitor
from ..envs.factory import step_limit
from ..envs.recorder import Recorder, walk_uniformly
from ..envs.source import DataLike, EnvLike, Source
from ..envs.spaces import Env, Space, discrete_actions, space_from_tree, space_to_tree
from ..skills.chaining import chain_skills
from ..skills.features import Feature, FeatureLike
from ..skills.inferred import InferredSkills
from .base import Agent
from .goals import Goal, goal_rows, goal_states
from .loading import load
from .skills_settings import Discovery, SkillRequest, SkillSettings, Table, method_named
from .world import World


class SkillAgent(Agent):
    """Plays skills 0…n_skills−1, each for `horizon` steps from wherever it begins."""

    kind = "skills"

    def __init__(
        self, method: str, found: Discovery, feature: Feature, action_space: Space
    ) -> None:
        self.method, self.feature, self.action_space = method, feature, action_space
        self.skills, self.table, self.env_steps = found.skills, found.table, found.env_steps
        self.n_skills, self.horizon = found.skills.n_skills, found.skills.horizon
        self._starts: dict[int, Array] = {}

    @property
    def world(self) -> World | None:
        """The learned table of states. Neural skills that learned on real steps have none."""
        return None if self.table is None else self.table.world

    def prior(self, observation: Observation) -> Floats:
        """`[n_skills]`: p(z | s₀). A learned prior is zero for the skills of no use from here."""
        return self.skills.prior(self._state(observation))

    def posterior(self, start: Observation, end: Observation) -> Floats:
        """`[n_skills]`: the skill inverse model p(z | s₀, s_H); NaN if no skill ends there."""
        return self.skills.posterior(self._state(start), self._state(end))

    def act(
        self, observation: Observation, skill: int, step: int = 0, start: Observation = None
    ) -> Action:
        """The action of `skill` at `step`, which counts from 0.

        Args:
            start: Where the skill began. By default, where this skill last had its step 0.
        """
        _require_index("skill", skill, self.n_skills)
        _require_index("step", step, self.horizon)
        state = self._state(observation)
        if start is not None:
            began = self._state(start)
        else:
            began = self._starts[skill] = self._starts.get(skill, state) if step else state
        action = self.skills.action(began, state, int(skill), int(step))
        if self.table is not None:
            return self.table.world.abstraction.lift_action(observation, int(action))
        discrete = isinstance(self.action_space, spaces.Discrete)
        return discrete_actions(self.action_space)[action] if discrete else action

    def chain(self, observation: Observation, goal: Goal = None) -> list[int]:
        """Skills to play in turn so as to end at a goal, given as `PlannerAgent` takes it.

        Where chance plays a part, ask again after each skill. Without a model, the goal must be
        observations, and the chain is the one skill that the discriminator finds likeliest there.
        """
        start, world = self._state(observation), self.world
        if world is None:
            if goal is None or callable(goal):
                raise InvmdpError("skills without a model need a goal observation; give one")
            rows = goal_rows(goal, self.feature.codec)
            return [int(np.max([self.skills.posterior(start, row) for row in rows], 0).argmax())]
        distances = world.routes.distances_to(goal_states(goal, world))[0]
        if distances[start] == np.inf:
            raise world.routes.failure(int(start))
        return chain_skills(getattr(self.skills, "ends"), int(start), distances, self.horizon)  # noqa: B009

    def replanned(self, horizon: int, skills: int | None = None) -> "SkillAgent":
        """Inferred skills of another horizon or number, from the same model and no new steps."""
        if self.table is None:
            raise InvmdpError(f"these {self.method} skills have no model to plan in; train anew")
        SkillSettings(horizon=horizon, skills=skills)
        world = self.table.world
        horizon = min(horizon, world.step_limit or horizon)
        planned = InferredSkills(world.dynamics, horizon, skills, self.table.outcomes)
        found = Discovery(planned, self.env_steps, self.table)
        return SkillAgent("inferred", found, self.feature, self.action_space)

    def summary(self) -> Tree:
        """What was learned, and from how many `env_steps`."""
        learned = {} if self.world is None else self.world.summary()
        return {
            "method": self.method,
            "horizon": self.horizon,
            **learned,
            "env_steps": self.env_steps,
        }

    def _state(self, observation: Observation) -> Array:
        if self.table is None:
            return np.asarray(self.feature.codec.rows([observation])[0])
        return np.asarray(self.table.world.state_of(observation))

    def to_tree(self) -> Tree:
        table, feature = self.table, self.feature.given
        return {
            "method": self.method,
            "skills": self.skills.to_tree(),
            "env_steps": self.env_steps,
            "table": table and {"world": table.world.to_tree(), "outcomes": table.outcomes},
            "feature": feature if isinstance(feature, str) else None,
            "observation_space": space_to_tree(self.feature.codec.space),
            "action_space": space_to_tree(self.action_space),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        saved = tree["table"]
        table = saved and Table(World.from_tree(saved["world"]), saved["outcomes"])
        skills = method_named(tree["method"]).restore(tree["skills"], table)
        feature = Feature(space_from_tree(tree["observation_space"]), tree["feature"])
        found = Discovery(skills, tree["env_steps"], table)
        return cls(tree["method"], found, feature, space_from_tree(tree["action_space"]))


def discover_skills(
    env: EnvLike | Callable[[], Env] | Sequence[EnvLike] | None = None,
    *,
    feature: FeatureLike = None,
    data: DataLike | Sequence[DataLike] | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> SkillAgent:
    """Discover skills that can be told apart by where they end. No reward is used.

    Args:
        env: What `invmdp.make` takes or returns. Neural skills learn faster on several: give a
            name or a function, of which `num_envs` are made, or a list.
        feature: Measure information on this alone: `"position"`, a key of a Dict observation,
            columns such as `"0,1"`, or, with a model, a function of the observation.
        data: Saved experience. With it, the env is stepped only if `steps` is given.
        monitor: Receives progress and curves: a `Run`, for instance.
        **settings: Those of `SkillSettings`: `method`, `skills`, `horizon`, `steps`, `seed`, …
    """
    chosen, monitor = SkillSettings.of(settings), monitor or Monitor()
    source = Source.of(env() if callable(env) else env, data)
    method = chosen.method or _default_method(chosen, source)
    if method != "inferred" and not chosen.in_model and isinstance(env, str | Path | Callable):  # type: ignore[arg-type]
        more = [env() if callable(env) else env for _ in range(chosen.num_envs - 1)]
        source = replace(source, envs=Source.of([*source.envs, *more]).envs)  # type: ignore[list-item]
    horizon, probed = _horizon_allowed(source, chosen)
    steps = chosen.steps and chosen.steps - probed
    request = SkillRequest(
        source,
        replace(chosen, method=method, horizon=horizon, steps=steps),
        Feature(source.observation_space, feature),
        monitor,
    )
    found = method_named(method).discover(request)
    if found.skills.horizon < chosen.horizon:
        monitor.note(
            f"Episodes end after {found.skills.horizon} steps, so that is the skills' horizon, "
            f"not {chosen.horizon}."
        )
    found = replace(found, env_steps=found.env_steps + probed)
    return SkillAgent(method, found, request.feature, source.action_space)


def _default_method(settings: SkillSettings, source: Source) -> str:
    if settings.published or settings.in_model:
        return "diayn"
    if settings.start_from is not None:
        return str(getattr(load(settings.start_from), "method", "inferred"))
    if settings.abstraction or settings.model or source.data is not None:
        return "inferred"
    discrete = isinstance(source.action_space, spaces.Discrete)
    return "inferred" if discrete and not Feature(source.observation_space).continuous else "diayn"


def _horizon_allowed(source: Source, settings: SkillSettings) -> tuple[int, int]:
    """The horizon, cut to the episode limit, and the steps spent looking for an undeclared one."""
    limit = step_limit(source.envs[0]) if source.envs else None
    budget = source.budget(settings.steps, 100_000) // 10
    if limit is not None or not budget or settings.start_from is not None:
        return min(settings.horizon, limit or settings.horizon), 0
    recorder = Recorder(source.envs[0], lambda _: 0, settings.seed, min(budget, settings.horizon))
    recorder.reset()
    while not (recorder.ended or recorder.spent):
        walk_uniformly(recorder, 1)
    cut_short = recorder.transitions().truncated[-1]
    return recorder.steps if cut_short else settings.horizon, recorder.steps


def _require_index(name: str, value: object, size: int) -> None:
    if not isinstance(value, int | np.integer) or not 0 <= value < size:
        raise InvmdpError(f"{name} must be a whole number from 0 to {size - 1}, not {value!r}")
