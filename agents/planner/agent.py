"""`train_planner` and the agent that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ...contracts.arrays import Action, Floats, Observation, Tree
from ...contracts.errors import InvmdpError, require_whole
from ...contracts.limits import check_horizon, check_memory
from ...contracts.monitor import Monitor
from ...contracts.step import Step, reported_success
from ...envs.arrays.finding import Found, find_format
from ...envs.data.demonstrations import DemonstrationsLike, load_demonstrations
from ...envs.source import DataLike, EnvLike, Source
from ...envs.spaces import discrete_actions
from ...models.inference.dynamics import TabularDynamics
from ...models.inference.labels import Labels, checked_gap
from ...models.inverse.protocol import INVERSE_MODELS
from ...planners.exploration.tabular import DEFAULT_BUDGET
from ...planners.goals.parsing import GoalLike, GoalParser
from ...planners.horizons import HorizonQuery
from ...planners.plan import Plan
from ...planners.tabular.world import World
from ..abstraction.reduction import abstraction_names
from ..base import Agent
from ..gathering import Request
from ..loading import load_as
from ..settings import WorldSettings
from .kept_goal import KeptGoal
from .navigator import (
    ABSTRACTION_NAVIGATORS,
    MODEL_NAVIGATORS,
    TABLE,
    Costs,
    Navigator,
    navigator_kind,
)

_MODEL_FOR_NEW_LAYOUTS = "local"


class PlannerAgent(Agent):
    """Reaches goals in a learned model. New goals need no new learning.

    A goal is an observation, a set or list of them, a predicate on one, a text of numbers or
    words, or a `Goal`. `None` is the goal given at training, and without one the task's own.
    `plan` and `act` raise `UnreachableError` or `NotExploredError` rather than guess.
    """

    kind = "planner"

    def __init__(self, kind: str, navigator: Navigator, goal: KeptGoal | None = None) -> None:
        self.navigator_kind = kind
        self.navigator = navigator
        self._kept = goal or KeptGoal()
        self._step = 0

    def plan(
        self,
        observation: Observation,
        goal: GoalLike = None,
        probability: float | None = None,
        costs: Costs = None,
        horizon: int | None = None,
    ) -> Plan:
        """Actions to take open-loop: the shortest way, or in a stochastic world the likeliest.

        Args:
            probability: Ask instead for the shortest sequence that arrives with this probability.
            costs: A positive cost for each action; the cheapest way is then the best.
            horizon: Ask instead for the sequence likeliest to be at the goal after so many steps.
        """
        if horizon is None:
            return self.navigator.plan(observation, self._or_default(goal), probability, costs)
        if probability is not None or costs is not None:
            raise InvmdpError("a plan with a `horizon` takes no `probability` and no `costs`")
        return self._at_horizon(observation, goal, horizon).best_plan()

    def posterior(
        self,
        observation: Observation,
        goal: GoalLike = None,
        horizon: int | None = None,
        within: bool = False,
    ) -> Floats:
        """`[k]`: p(a | s, g, i), the first of i uniformly random actions that ended at the goal.

        Args:
            horizon: i. By default, the least at which the goal can be met.
            within: The goal may be met at any of the i steps, or at the start.
        """
        return self._at_horizon(observation, goal, horizon).posterior(within)

    def sample_plans(
        self,
        observation: Observation,
        goal: GoalLike = None,
        n: int = 1,
        horizon: int | None = None,
        seed: int | np.random.Generator | None = None,
    ) -> list[Plan]:
        """n independent draws from p(a₁…aᵢ | s, g), by default at the least horizon.

        In a deterministic world, every plan of that length is equally likely.
        """
        if seed is not None and not isinstance(seed, np.random.Generator):
            seed = require_whole("`seed`", seed, 0)
        n, query = require_whole("`n`", n, 0), self._at_horizon(observation, goal, horizon)
        check_memory(64 * n * (query.horizon + 1), f"{n:,} plans", "ask for fewer")
        return query.sample_plans(n, np.random.default_rng(seed))

    def _at_horizon(
        self, observation: Observation, goal: GoalLike, horizon: int | None
    ) -> HorizonQuery:
        if horizon is not None:
            check_horizon(horizon := require_whole("`horizon`", horizon))
        return self.navigator.at_horizon(observation, self._or_default(goal), horizon, None)

    def label(self, observations: Any, gap: int = 1) -> Labels:
        """The actions behind n frames that were taken `gap` steps apart.

        A gap that the model cannot explain is left unlabelled, and so is one that sets out from
        where the episode must have ended.

        Args:
            observations: A list of them, or a batch.
        """
        labels = self.navigator.label(observations, checked_gap(gap))
        labels.erase(np.roll(labels.terminated, 1) & (np.arange(len(labels.labelled)) > 0))
        first = discrete_actions(self.navigator.spaces[1]).start
        return replace(labels, actions=labels.actions + first)

    def act(
        self,
        observation: Observation,
        goal: GoalLike = None,
        costs: Costs = None,
        step: int | None = None,
    ) -> Action:
        """The action likeliest to arrive in the time left, and then the quickest and cheapest.

        Args:
            step: The steps taken in this episode; by default, the calls since `reset`.
        """
        step = self._step if step is None else require_whole("step", step, 0)
        self._step = step + 1
        return self.navigator.act(observation, self._or_default(goal), step, costs)

    def arrived(
        self,
        observation: Observation,
        goal: GoalLike = None,
        ending: float | None = None,
        info: Mapping[str, Any] | None = None,
    ) -> bool:
        """Whether the goal is met.

        Args:
            ending: The last reward, if the episode has just terminated.
            info: The last step's. Its `is_success` or `success` decides the task's own goal.
        """
        flag = reported_success(info or {})
        step = Step(observation, ending or 0.0, ending is not None, success=flag)
        return self.navigator.arrived(step, self._or_default(goal))

    def reset(self) -> None:
        """A new episode begins."""
        self._step = 0
        self.navigator.reset()

    def summary(self) -> Tree:
        """What was learned, and from how many `env_steps`."""
        return self.navigator.summary()

    @property
    def world(self) -> World | None:
        """The learned table of states; a local model has none."""
        return self.navigator.world

    @property
    def dynamics(self) -> TabularDynamics:
        """The inferred dynamics, for the queries of `invmdp.models.inference`."""
        if self.world is None:
            raise InvmdpError("a local model keeps no table of states; use a pinned layout")
        return self.world.dynamics

    @property
    def goal(self) -> GoalLike:
        """The goal given at training, or `None` for the task's own."""
        return self._kept.goal()

    def _or_default(self, goal: GoalLike) -> GoalLike:
        return self.goal if goal is None else goal

    def to_tree(self) -> Tree:
        return {
            "navigator_kind": self.navigator_kind,
            "navigator": self.navigator.to_tree(),
            "goal": self._kept.saved,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        kind = tree["navigator_kind"]
        return cls(kind, navigator_kind(kind).restore(tree["navigator"]), KeptGoal(tree["goal"]))


def train_planner(
    env: EnvLike | Sequence[EnvLike] | None = None,
    *,
    goal: GoalLike = None,
    data: DataLike | Sequence[DataLike] | None = None,
    demonstrations: DemonstrationsLike | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> PlannerAgent:
    """Explore without rewards, learn the inverse model, and infer what planning needs.

    Args:
        env: What `invmdp.make` takes or returns. A local model can learn from a list of envs.
        goal: The agent's default. Exploration of a large world stops once no shorter way to it
            can exist.
        data: Saved experience. With it, the env is stepped only if `steps` is given.
        demonstrations: Successful episodes as observations alone. They show the goal.
        monitor: Receives progress and curves: a `Run`, for instance.
        **settings: Those of `WorldSettings`: `seed`, `steps`, `model`, `abstraction`, …
    """
    chosen, source = WorldSettings.of(settings), Source.of(env, data)
    kind, found = _chosen_kind(chosen), Found()
    if chosen.start_from is None and kind in (None, _MODEL_FOR_NEW_LAYOUTS):
        budget = source.budget(chosen.steps, DEFAULT_BUDGET)
        found = find_format(source, chosen.seed, budget, needed=kind is not None)
    kind = kind or (_MODEL_FOR_NEW_LAYOUTS if found.beyond_tables else TABLE)
    request = Request(source, chosen, monitor or Monitor(), found=found)
    if demonstrations is not None:
        if goal is not None:
            raise InvmdpError("`demonstrations` show the goal; leave out them or the `goal`")
        shown = load_demonstrations(demonstrations, source.observation_space, source.action_space)
        request = replace(request, demonstrations=shown)
        # A table knows its states only as wholes, so its goal is to end where one of them did.
        goal = None if kind in MODEL_NAVIGATORS else [episode[-1] for episode in shown]
    local = kind == _MODEL_FOR_NEW_LAYOUTS
    if goal is not None and (found.grid or not local):
        parser = GoalParser(source.observation_space, found.grid if local else None)
        request = replace(request, is_goal=parser.test(goal))
    navigator = navigator_kind(kind).train(request)
    return PlannerAgent(kind, navigator, KeptGoal.of(goal, source.observation_space))


def _chosen_kind(settings: WorldSettings) -> str | None:
    """`None` if the settings leave it to the observations."""
    model, abstraction = settings.model, settings.abstraction
    _check_name("model", model, [*INVERSE_MODELS, *MODEL_NAVIGATORS])
    _check_name("abstraction", abstraction, abstraction_names())
    if model in MODEL_NAVIGATORS:
        return str(model)
    if abstraction in ABSTRACTION_NAVIGATORS:
        return str(abstraction)
    if model is not None or abstraction is not None:
        return TABLE
    if settings.start_from is not None:
        earlier = load_as(PlannerAgent, settings.start_from)
        return earlier.navigator_kind if earlier else TABLE
    return None


def _check_name(what: str, name: str | None, choices: list[str]) -> None:
    if name is not None and name not in choices:
        raise InvmdpError(f"unknown {what} {name!r}; choose from {', '.join(choices)}")
