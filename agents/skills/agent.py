"""`discover_skills` and the agent that it returns."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, SupportsIndex, cast

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Action, Array, Floats, Ints, Observation, Tree
from ...contracts.errors import InvmdpError
from ...contracts.monitor import Monitor
from ...envs.codec import Codec
from ...envs.grid_formats import observed
from ...envs.source import DataLike
from ...envs.spaces import Env, Space, discrete_actions, space_from_tree, space_to_tree
from ...models.abstraction.protocol import UNSEEN
from ...planners.goals.parsing import GoalLike, GoalParser
from ...planners.tabular.goals import goal_states
from ...planners.tabular.world import World
from ...skills.chaining import chain_skills, likeliest_skill
from ...skills.evaluation import Ceiling, evaluate
from ...skills.features import Feature, FeatureLike
from ...skills.inferred.repertoire import InferredSkills
from ...skills.protocol import SkillsInTable
from ...skills.rollouts import roll_out
from ...skills.start_memory import StartMemory
from ..base import Agent
from ..loading import load_agent
from ..world import restore_world
from .settings import Discovery, SkillRequest, SkillSettings, Table, method_named
from .source import EnvsLike, prepare

_CURVE_ROLLOUTS = 4
"""Rollouts of each skill for one point of a learning curve: few, as there are many points."""


class SkillAgent(Agent):
    """Plays skills 0…n_skills−1, each for `horizon` steps from wherever it begins."""

    kind = "skills"

    def __init__(
        self, method: str, found: Discovery, feature: Feature, action_space: Space
    ) -> None:
        self.method, self.feature, self.action_space = method, feature, action_space
        self.skills, self.table, self.env_steps = found.skills, found.table, found.env_steps
        self.n_skills, self.horizon = found.skills.n_skills, found.skills.horizon
        self._starts = StartMemory(self.world)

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
            start: Where the skill began. By default, where it last had its step 0; so give it
                when one skill is under way from several starts at once.
        """
        skill, step = _index("skill", skill, self.n_skills), _index("step", step, self.horizon)
        state = self._state(observation)
        began = self._starts.began(skill, state, step) if start is None else self._state(start)
        action = self.skills.action(began, state, skill, step)
        if self.table is not None:
            return self.table.world.abstraction.lift_action(observation, int(action))
        discrete = isinstance(self.action_space, spaces.Discrete)
        return discrete_actions(self.action_space)[action] if discrete else action

    def chain(self, observation: Observation, goal: GoalLike = None) -> list[int]:
        """Skills to play in turn so as to end at a goal, given as `PlannerAgent` takes it.

        In a stochastic world, ask again after each skill. Without a model, the goal must be
        observations, and the chain is the one skill that the discriminator finds likeliest there.
        """
        start, world = self._state(observation), self.world
        if world is None:
            return [likeliest_skill(self.skills, start, observations_of(goal, self.feature.codec))]
        distances = world.dynamics.distances_to(goal_states(goal, world))[0]
        if distances[start] == np.inf:
            raise world.routes.failure(int(start))
        ends = cast(SkillsInTable, self.skills).ends
        return chain_skills(ends, int(start), distances, self.horizon)

    def outcomes(self, rows: Array) -> Ints:
        """Labels that tell `Codec` rows apart as the skills do. All unseen states share one."""
        if self.table is None:
            return self.feature.labels(rows)
        states, labels = self.table.world.abstraction.encode(rows), self.table.outcomes
        return np.where(states == UNSEEN, labels.max() + 1, labels[states])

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
            "observation": observed(self.feature.codec.space),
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
        table = saved and Table(restore_world(saved["world"]), saved["outcomes"])
        skills = method_named(tree["method"]).restore(tree["skills"], table)
        feature = Feature(space_from_tree(tree["observation_space"]), tree["feature"])
        found = Discovery(skills, tree["env_steps"], table)
        return cls(tree["method"], found, feature, space_from_tree(tree["action_space"]))


def discover_skills(
    env: EnvsLike = None,
    *,
    feature: FeatureLike = None,
    goal: GoalLike = None,
    data: DataLike | Sequence[DataLike] | None = None,
    monitor: Monitor | None = None,
    evaluation_env: Env | None = None,
    **settings: Any,
) -> SkillAgent:
    """Discover skills that can be told apart by where they end. No reward is used.

    Args:
        env: What `invmdp.make` takes or returns. Neural skills learn faster on several: give a
            name or a function, of which `num_envs` are made, a list, or a vector env.
        feature: Measure information on this alone: `"position"`, a key of a Dict observation,
            columns such as `"0,1"`, or, with a model, a function of the observation.
        goal: What `abstraction="homomorphism"` preserves. By default, the env's task.
        data: Saved experience. With it, the env is stepped only if `steps` is given.
        monitor: Receives progress and curves: a `Run`, for instance.
        evaluation_env: Another copy, whose rollouts give neural training a true learning curve.
            Nothing is learned from them.
        **settings: Those of `SkillSettings`: `method`, `skills`, `horizon`, `steps`, `seed`, …
    """
    asked, monitor = SkillSettings.of(settings), monitor or Monitor()
    source, chosen, probed = prepare(env, data, asked, _saved_method)
    method, seen = str(chosen.method), Feature(source.observation_space, feature)
    factory = _AgentFactory(method, seen, source.action_space, probed, evaluation_env)
    found = method_named(method).discover(
        SkillRequest(source, chosen, seen, monitor, factory, goal)
    )
    if found.skills.horizon < asked.horizon:
        monitor.note(
            f"Episodes end after {found.skills.horizon} steps, so that is the skills' horizon, "
            f"not {asked.horizon}."
        )
    return factory.agent(found)


def _saved_method(folder: str) -> str:
    if (earlier := load_agent(folder)).world is not None:
        return "inferred"
    return earlier.method if isinstance(earlier, SkillAgent) else "diayn"


@dataclass(frozen=True)
class _AgentFactory:
    """Makes agents of the skills found, at the end and as their `TrainingObserver`."""

    method: str
    feature: Feature
    action_space: Space
    steps_before: int
    evaluation_env: Env | None

    def agent(self, found: Discovery) -> SkillAgent:
        counted = replace(found, env_steps=found.env_steps + self.steps_before)
        return SkillAgent(self.method, counted, self.feature, self.action_space)

    def keep(self, found: Discovery, folder: Path) -> None:
        self.agent(found).save(folder)

    def assess(self, found: Discovery) -> dict[str, float]:
        if self.evaluation_env is None:
            return {}
        agent = self.agent(found)
        played = roll_out(self.evaluation_env, agent, seed=0, rollouts=_CURVE_ROLLOUTS, starts=1)
        scored = evaluate(played, agent.outcomes, [Ceiling(None, None)])
        return {"effective_skills": scored.effective_skills, "ends_covered": scored.ends_covered}


def observations_of(goal: GoalLike, codec: Codec) -> Array:
    """`Codec` rows of a goal that is observations, or one observation's numbers as a text."""
    try:
        return GoalParser(codec.space).rows(goal)
    except InvmdpError as error:
        raise InvmdpError(
            f"skills without a model need an observation as their goal, not {goal!r}; give "
            f"its {codec.size} numbers, or train with `in_model`"
        ) from error


def _index(name: str, value: SupportsIndex, size: int) -> int:
    with suppress(TypeError):
        if 0 <= (index := operator.index(value)) < size:
            return index
    raise InvmdpError(f"{name} must be a whole number from 0 to {size - 1}, not {value!r}")
