"""Planning in a homomorphic image and acting in the original world."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from ...contracts.arrays import Action, Ints, Observation, Tree
from ...contracts.errors import InvmdpError
from ...models.abstraction.homomorphism import Homomorphism
from ...planners.plan import Plan, as_costs
from ...planners.tabular.goal_policy import GoalPolicy
from ...planners.tabular.shortest_path import Routes
from ...planners.tabular.world import World
from ..abstraction.homomorphism import ImageSettings, describe, goal_image, learn_original
from ..gathering import Request
from ..goals import Goal
from ..world import restore_world
from .navigator import Costs
from .table import TableNavigator

_CACHED_IMAGES = 8


def train(request: Request) -> "ImageNavigator":
    settings = ImageSettings.of(request.settings.abstraction_settings)
    if settings.preserve == "reward":
        raise InvmdpError("a planner's image preserves its goal; leave out the setting preserve")
    if settings.radius:
        raise InvmdpError(
            "merging within a radius can lose the way to the goal, so the planner does not take "
            "one; use it with `invmdp abstract`"
        )
    return ImageNavigator(learn_original(request), settings)


def restore(tree: Tree) -> "ImageNavigator":
    return ImageNavigator(restore_world(tree["world"]), ImageSettings.of(tree["settings"]))


@dataclass(frozen=True)
class _ImageTask:
    """One goal and its costs, as the planners see them in the image."""

    homomorphism: Homomorphism
    goals: Ints
    costs: Costs

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.homomorphism.image.dynamics)

    @cached_property
    def policy(self) -> GoalPolicy:
        return GoalPolicy(self.routes, self.goals, self.costs)


class ImageNavigator(TableNavigator):
    """Each goal, and each set of costs, gets an image of its own when it is first asked for."""

    def __init__(self, world: World, settings: ImageSettings) -> None:
        super().__init__(world)
        self._settings = settings
        self._tasks: dict[tuple[bytes, bytes], _ImageTask] = {}

    def image(self, goal: Goal = None, costs: Costs = None) -> Homomorphism:
        """The homomorphism in whose image this goal is planned."""
        return self._task(goal, costs).homomorphism

    def _plan(
        self, observation: Observation, goal: Goal, probability: float | None, costs: Costs
    ) -> Plan:
        """Blind actions under chance cannot know which g_s applies, so the table plans those."""
        start = self.world.state_of(observation)
        if (
            probability is not None
            or not self.world.dynamics.deterministic
            or self._met(start, goal)
        ):
            return super()._plan(observation, goal, probability, costs)
        task = self._task(goal, costs)
        abstract = task.routes.plan(task.homomorphism.state_of(start), task.goals, task.costs)
        actions = task.homomorphism.lift_plan(start, abstract.actions)
        plan = replace(abstract, actions=actions, states=self._walk(start, actions))
        return replace(plan, actions=self._lifted(plan, observation))

    def _act(self, observation: Observation, goal: Goal, step: int, costs: Costs) -> Action:
        world = self.world
        state = world.state_of(observation)
        if self._met(state, goal):
            # The image ends at the goal, so only the table knows how to stay there.
            return super()._act(observation, goal, step, costs)
        task, left = self._task(goal, costs), world.step_limit and world.step_limit - step
        abstract = task.policy.action(task.homomorphism.state_of(state), left)
        action = int(task.homomorphism.action_lift[state, abstract])
        return world.abstraction.lift_action(observation, action)

    def summary(self) -> Tree:
        """With the size of the image that was made last, once there is one."""
        latest = next(reversed(self._tasks.values()), None)
        return super().summary() | (describe(latest.homomorphism) if latest else {})

    def to_tree(self) -> Tree:
        return {"world": self.world.to_tree(), "settings": asdict(self._settings)}

    def _met(self, state: int, goal: Goal) -> bool:
        return state in self.goal_states(goal)

    def _task(self, goal: Goal, costs: Costs) -> _ImageTask:
        goals = self.goal_states(goal)
        key = (goals.tobytes(), b"" if costs is None else as_costs(costs).tobytes())
        if key not in self._tasks:
            made = goal_image(self.world, goals, costs, self._settings)
            image = made.image
            image_costs = None if costs is None else np.where(image.goal[:, None], 1, -image.reward)
            if len(self._tasks) >= _CACHED_IMAGES:
                del self._tasks[next(iter(self._tasks))]
            self._tasks[key] = _ImageTask(made, np.flatnonzero(image.goal), image_costs)
        return self._tasks[key]

    def _walk(self, start: int, actions: tuple[int, ...]) -> Ints:
        dynamics, states = self.world.dynamics, [start]
        for action in actions:
            entry = dynamics.transition.indptr[states[-1] * dynamics.n_actions + action]
            states.append(int(dynamics.transition.indices[entry]))
        return np.array(states)
