"""The planner for layouts never seen before: a local inverse model, and search."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from gymnasium.spaces import Discrete

from ...contracts.arrays import Bools, Floats, Observation, Tree
from ...contracts.errors import InvmdpError
from ...contracts.grid import Grid
from ...contracts.settings import Bounds, Count, Settings
from ...contracts.step import Step
from ...envs.arrays.grid import ArrayGrid
from ...envs.codec import Codec
from ...envs.data.columns import NO_ACTIONS
from ...envs.factory import needs_map
from ...envs.grid_formats import grid_of, observed
from ...envs.minigrid.migration import migrated
from ...envs.source import Source
from ...envs.spaces import Env, Space, discrete_actions, space_from_tree, space_to_tree
from ...models.grid.confirmation import obstacle
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import slot_name
from ...models.grid.imitation import imitate
from ...models.grid.labels import label_on_layouts
from ...models.grid.model import MAX_RADIUS, LocalInverseModel
from ...models.grid.success import TaskRecord
from ...models.grid.wording import goal_in_words, rules_in_words, successes_in_words
from ...models.inference.labels import Gaps, Labels
from ...planners.exploration.learning import LocalExploration, learn_local
from ...planners.goals.parsing import GoalLike, GoalParser
from ...planners.plan import Plan, step_costs
from ...planners.replanning.policy import ReplanningPolicy
from ...planners.search.horizons import LayoutHorizon
from ...planners.search.planning import LayoutQuery
from ...planners.search.stages import Cap
from ..gathering import Request
from ..loading import load_as
from .agent import PlannerAgent
from .navigator import Costs

DEFAULT_STEPS = 50_000
"""Enough to confirm the rules of several levels with all their colours."""
STEPS_WITH_MAP = 20_000
"""For each env that shows only a part. Its steps take longer, and a plan on a map is seldom known
to be shortest, so confirming the last colours buys less."""
DEFAULT_RADIUS = 2
"""It covers pushing or jumping over the cell ahead."""


@dataclass(frozen=True, kw_only=True)
class LocalSettings(Settings):
    """What `model_settings` may hold."""

    radius: Annotated[int, Bounds(least=1, most=MAX_RADIUS)] | None = None
    """How many cells around the agent a context covers: 2, or more if effects need it."""
    search_states: Count = Cap.states
    search_seconds: Annotated[float, Bounds(least=0)] = Cap.seconds


class LocalNavigator:
    """Plans in any layout of any size.

    Args:
        ceiling: The most env steps to spend on learning, in play included.
    """

    world = None

    def __init__(
        self, policy: ReplanningPolicy, space: Space, actions: range, seed: int, ceiling: int
    ) -> None:
        self.policy, self.model, self.actions = policy, policy.model, actions
        self.observation_space, self._seed, self._ceiling = space, seed, ceiling
        self._parse = GoalParser(space, self.model.perceive.grid)

    @property
    def spaces(self) -> tuple[Space, Space]:
        return self.observation_space, Discrete(len(self.actions), start=self.actions.start)

    def at_horizon(
        self, observation: Observation, goal: GoalLike, horizon: int | None, max_states: int | None
    ) -> LayoutHorizon:
        query = self._query(observation, goal, None)
        return LayoutHorizon(query, horizon, self.actions, max_states or self.policy.cap.states)

    def label(self, observations: Any, gaps: Gaps | int, codec: Codec | None = None) -> Labels:
        percepts = self.model.perceive.in_turn(self._parse.codec.each(observations))
        if any(percept.memory.view is not None for percept in percepts):
            raise InvmdpError(
                "a local model labels only frames that show the whole state; use `view=full`, or "
                "`model=neural`, which labels any single step"
            )
        gaps = Gaps.of(gaps, len(percepts))
        return label_on_layouts(self.policy.predictor, percepts, gaps, codec)

    def paid_as_success(self, observations: Any, rewards: Floats) -> Bools:
        def judge(observation: Observation, reward: float) -> bool:
            mission = self.model.perceive.grid.mission(observation)
            record = self.model.terminations.tasks.get(mission.task)
            met = None if mission.goal is None else True
            return (record or TaskRecord(self.model.radius)).would_succeed(reward, met)

        return np.array(list(map(judge, self._parse.codec.each(observations), rewards)), bool)

    def _query(self, observation: Observation, goal: GoalLike, costs: Costs) -> LayoutQuery:
        policy, percept = self.policy, self.policy.for_planning(observation)
        return LayoutQuery(
            policy.predictor, percept, self._parse(goal), policy.cap, self._costs(costs)
        )

    def dynamics(self, observation: Observation) -> LocalDynamics:
        """The inferred dynamics of this observation's layout, starting from it."""
        return LocalDynamics(self.policy.predictor, self.model.perceive(observation))

    def rules(self) -> str:
        """What the model has learned about each action, in words."""
        return rules_in_words(self.model)

    def plan(
        self, observation: Observation, goal: GoalLike, probability: float | None, costs: Costs
    ) -> Plan:
        plan = self._query(observation, goal, costs).plan()
        if probability is not None and not plan.probability >= probability:
            raise InvmdpError(
                f"the local model's plan arrives with probability {plan.probability:.3g}, not "
                f"{probability}; use `act`, which plans again after a surprise, or pin a `layout`"
            )
        return replace(plan, actions=tuple(self.actions[action] for action in plan.actions))

    def act(self, observation: Observation, goal: GoalLike, step: int, costs: Costs) -> int:
        return self.actions[
            self.policy.act(observation, self._parse(goal), step, self._costs(costs))
        ]

    def _costs(self, costs: Costs) -> Floats | None:
        return None if costs is None else step_costs(costs, 1, self.model.n_actions)[0]

    def reset(self) -> None:
        self.policy.reset()

    def arrived(self, step: Step[Observation], goal: GoalLike) -> bool:
        return self.policy.arrived(step, self._parse(goal))

    def describe_goal(self, goal: GoalLike) -> str:
        terminations = self.model.terminations
        learned = filter(None, map(terminations.goal_of, list(terminations.tasks) or [""]))
        words = sorted({goal_in_words(each, self.model.cells) for each in learned})
        if goal is None and words:
            return "; ".join(words)
        if goal is None and successes_in_words(self.model):
            return "any step that the rules call a success"
        if goal is None:
            return "each episode's own task"
        return goal if isinstance(goal, str) else "the goal given"

    def summary(self) -> Tree:
        model = self.model
        matter = sorted(set().union(*(rule.slots() for rule in model.rules)))
        criteria = sorted({str(record.criterion) for record in model.terminations.tasks.values()})
        if model.terminations.demonstrated:
            criteria = ["the goal of the demonstrations"]
        events = dict(self.policy.events) if self.policy.events.total() else {}
        if model.unlabelled or model.n_unexplained:
            events["unexplained_steps"] = model.n_unexplained
        if model.saved.overturned:
            events["saved_rules_overturned"] = len(model.saved.overturned)
        return {
            "model": "local",
            "observation": "; ".join(self._observed),
            "env_steps": self._env_steps,
            "effects": len(model.effects),
            "what_matters": ", ".join(slot_name(slot, model.radius) for slot in matter),
            "all_changes_local": model.closed,
            "success_criterion": "; ".join(criteria) or None,
            **events,
        }

    @property
    def _observed(self) -> list[str]:
        """All that the model has been shown, in learning or in play."""
        return sorted(set(filter(None, self.model.perceive.observed.values())))

    @property
    def _env_steps(self) -> int:
        return self._ceiling - self.policy.spare_steps

    def to_tree(self) -> Tree:
        return {
            "model": self.model.to_tree(),
            "observation_space": space_to_tree(self.observation_space),
            "grid_format": type(self.model.perceive.grid).__name__,
            "fitted_format": self.model.perceive.grid.to_tree(),
            "observed": self._observed,
            "first_action": self.actions.start,
            "cap": {"states": self.policy.cap.states, "seconds": self.policy.cap.seconds},
            "seed": self._seed,
            "env_steps": self._env_steps,
            "ceiling": self._ceiling,
        }


def restore(tree: Tree) -> LocalNavigator:
    tree = migrated(tree)
    space, first = space_from_tree(tree["observation_space"]), tree["first_action"]
    fitted, saved_format = tree.get("fitted_format"), tree["grid_format"]
    grid = ArrayGrid.from_tree(fitted, space) if fitted else grid_of(space)
    if grid is None or type(grid).__name__ != saved_format:
        raise InvmdpError(f"this model reads the grid format {saved_format}; register that first")
    model = LocalInverseModel.from_tree(tree["model"], grid)
    model.perceive.observed.update(enumerate(tree.get("observed", [observed(space)])))
    seed, ceiling = tree["seed"], tree["ceiling"]
    policy = ReplanningPolicy(model, Cap(**tree["cap"]), seed, ceiling - tree["env_steps"])
    return LocalNavigator(policy, space, range(first, first + model.n_actions), seed, ceiling)


def train(request: Request) -> LocalNavigator:
    source, settings = request.source, request.settings
    if settings.abstraction is not None:
        raise InvmdpError(
            f"the local model reads the grid itself, so it takes no `abstraction` "
            f"{settings.abstraction}; leave one of them out"
        )
    own = LocalSettings.of(settings.model_settings)
    cap, actions = Cap(own.search_states, own.search_seconds), _shared_actions(source)
    if settings.start_from is not None:
        model = _saved_model(settings.start_from, source, actions, own.radius)
    elif request.found.grid is not None:
        model = LocalInverseModel(request.found.grid, len(actions), own.radius or DEFAULT_RADIUS)
    else:
        raise InvmdpError(
            f"the local model needs a grid, but {request.found.missing}; "
            "use `model=counts` or neural"
        )
    if not _reads_all(model.perceive.grid, source):
        raise InvmdpError("the envs' cells have different attributes; learn a model for each")
    usual = sum(STEPS_WITH_MAP if needs_map(env) else DEFAULT_STEPS for env in source.envs)
    budget = source.budget(settings.steps, min(usual, DEFAULT_STEPS))
    may_grow = not (own.radius or settings.start_from)
    model, steps = _taught(request, model, cap, budget - request.found.steps, may_grow)
    steps += request.found.steps
    if source.data is not None and not (model.transitions or model.only_inferred):
        raise InvmdpError(NO_ACTIONS)
    unlabelled = source.data is not None and not source.data.labelled.all()
    if unlabelled and not (model.unlabelled or model.n_beyond_radius):
        request.monitor.note(
            "The unlabelled steps are left out: the local model cannot place an egocentric view "
            "on its map without the action."
        )
    if reason := obstacle(model):
        request.monitor.note(f"No plan is certain: {reason}.")
    if overturned := len(model.saved.overturned):
        request.monitor.note(
            f"This env contradicts {overturned} of the rules in {settings.start_from}, "
            "so they were learned anew."
        )
    ceiling = budget * source.lanes
    policy = ReplanningPolicy(model, cap, settings.seed, ceiling - steps * source.lanes)
    return LocalNavigator(policy, source.observation_space, actions, settings.seed, ceiling)


def _taught(
    request: Request, model: LocalInverseModel, cap: Cap, budget: int, may_grow: bool
) -> tuple[LocalInverseModel, int]:
    source, settings = request.source, request.settings

    def explore(exploration: LocalExploration) -> None:
        if source.data is not None:
            exploration.model.observe_all(source.data, Codec(source.observation_space))
        if planned := settings.exploration == "planned":
            exploration.discover(cap, seek_goal=not request.demonstrations)
        else:
            exploration.uniform()
        if request.demonstrations:
            exploration.model.settle()
            imitate(exploration.model, request.demonstrations)
        if planned:
            exploration.test(cap, whole_budget=settings.steps is not None)

    return learn_local(
        model, source.envs, explore, budget, settings.seed, request.monitor, may_grow
    )


def _reads_all(grid: Grid, source: Source) -> bool:
    spaces = [source.observation_space, *(env.observation_space for env in source.envs)]
    if isinstance(grid, ArrayGrid):
        return all(map(grid.serves, spaces))
    return all(each and each.attributes == grid.attributes for each in map(grid_of, spaces))


def _shared_actions(source: Source) -> range:
    """Those that all the envs, and the data, have."""
    parts: list[Source | Env] = [source, *source.envs]
    choices = {discrete_actions(part.action_space) for part in parts}
    if len(choices) > 1:
        counts = " and ".join(str(len(actions)) for actions in sorted(choices, key=len))
        raise InvmdpError(f"the envs have different actions ({counts}); learn a model for each")
    return choices.pop()


def _saved_model(
    folder: str, source: Source, actions: range, radius: int | None
) -> LocalInverseModel:
    agent = load_as(PlannerAgent, folder)
    earlier = agent and agent.navigator
    if not isinstance(earlier, LocalNavigator) or not _reads_all(
        earlier.model.perceive.grid, source
    ):
        raise InvmdpError(f"{folder} holds no local model of such grids; leave out `start_from`")
    if earlier.actions != actions or radius not in (None, earlier.model.radius):
        raise InvmdpError(
            f"the model in {folder} has {len(earlier.actions)} actions and the radius "
            f"{earlier.model.radius}, but this run has {len(actions)} and "
            f"{radius or earlier.model.radius}; leave out `start_from`"
        )
    return earlier.model
