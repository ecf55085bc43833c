"""Planning in a homomorphic image and acting in the original world."""

from dataclasses import asdict, replace
from functools import cached_property

from ...contracts.arrays import Action, Observation, Tree
from ...contracts.errors import InvmdpError
from ...models.abstraction.homomorphism import Homomorphism
from ...planners.goals.parsing import GoalLike
from ...planners.plan import Plan
from ...planners.tabular.goals import TabularGoal
from ...planners.tabular.images import ImageSettings, ImageTask, describe
from ...planners.tabular.task import PolicyCosts
from ...planners.tabular.world import World
from ..abstraction.homomorphism import learn_original
from ..gathering import Request
from ..world import restore_world
from .navigator import Costs
from .table import TableNavigator, cached, costs_key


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


class ImageNavigator(TableNavigator):
    """Each goal, and each set of costs, gets an image of its own when it is first asked for."""

    def __init__(self, world: World, settings: ImageSettings) -> None:
        super().__init__(world)
        self._settings = settings
        self._tasks: dict[tuple[TabularGoal, bytes, bool], ImageTask] = {}

    def image(self, goal: GoalLike = None, costs: Costs = None) -> Homomorphism:
        """The homomorphism in whose image this goal is planned."""
        return self._task(self.target(goal), costs).homomorphism

    def _plan(
        self, observation: Observation, target: TabularGoal, probability: float | None, costs: Costs
    ) -> Plan:
        """A stochastic open-loop plan cannot know which g_s applies, so the table makes those."""
        start = self.world.state_of(observation)
        if (
            probability is not None
            or not self.world.dynamics.deterministic
            or self._beyond_image(start, target)
        ):
            return super()._plan(observation, target, probability, costs)
        plan = self._task(target, costs).plan(start)
        return replace(plan, actions=self._lifted(plan, observation))

    def _act(
        self, observation: Observation, target: TabularGoal, step: int, costs: Costs
    ) -> Action:
        world = self.world
        state = world.state_of(observation)
        if self._beyond_image(state, target):
            return super()._act(observation, target, step, costs)
        left = world.step_limit and world.step_limit - step
        action = self._task(target, costs, acting=True).action(state, left)
        return world.abstraction.lift_action(observation, action)

    def summary(self) -> Tree:
        """With the size of the image that was made last, once there is one."""
        latest = next(reversed(self._tasks.values()), None)
        return super().summary() | (describe(latest.homomorphism) if latest else {})

    def to_tree(self) -> Tree:
        return {"world": self.world.to_tree(), "settings": asdict(self._settings)}

    def _beyond_image(self, state: int, target: TabularGoal) -> bool:
        """An image ends at the goal and keeps no history, so the table deals with both."""
        return target.n_stages > 1 or bool(target.advanced[0, state])

    def _task(self, target: TabularGoal, costs: Costs, acting: bool = False) -> ImageTask:
        """An image for acting preserves the penalties too; a plan is shortest whatever they are."""
        penalised = acting and self._has_penalties

        def build() -> ImageTask:
            policy_costs = self.policy_costs(costs) if penalised else PolicyCosts(costs)
            goals = target.in_table(target.states)
            return ImageTask.of(self.world, goals, policy_costs, self._settings)

        return cached(self._tasks, (target, costs_key(costs), penalised), build)

    @cached_property
    def _has_penalties(self) -> bool:
        return self.policy_costs(None).costs is not None
