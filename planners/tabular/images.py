"""From a learned world to its homomorphic image, for a goal or for the rewards that were seen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np

from ...contracts.arrays import Floats, Ints, Tree
from ...contracts.errors import InvmdpError, NotExploredError, UnreachableError
from ...contracts.settings import Bounds, Discount
from ...envs.success import Criterion
from ...models.abstraction.homomorphism import (
    Evidence,
    FiniteMDP,
    Homomorphism,
    Tolerance,
    check,
    estimated_image,
    merge_within,
)
from ..plan import Plan, no_way, step_costs
from .goal_policy import GoalPolicy
from .likeliest_states import likeliest_states
from .shortest_path import Routes
from .task import PolicyCosts
from .world import World


@dataclass(frozen=True, kw_only=True)
class ImageSettings(Tolerance):
    """What `abstraction_settings` takes for a homomorphism."""

    preserve: Literal["auto", "goal", "reward"] = "auto"
    """With no goal named: the task's goal, or the reward. auto takes the goal where the reward
    says no more than that."""
    radius: Annotated[float, Bounds(least=0)] = 0.0
    """Also merge the image's states that lie this near in the lax bisimulation metric."""
    discount: Discount = 0.9
    """The metric's γ."""


def goal_image(
    world: World, goals: Ints, costs: Floats | list[float] | None, settings: ImageSettings
) -> Homomorphism:
    """The image that preserves the cost of reaching these states."""
    dynamics = world.dynamics
    # A numbered observation has a state even if it was never seen.
    goals = goals[np.isin(goals, dynamics.transition.indices) | dynamics.known[goals].any(axis=1)]
    if not len(goals):
        raise no_way(not world.confirmed, dynamics.obstacle)
    mdp = FiniteMDP.with_goal(dynamics, goals, step_costs(costs, *dynamics.known.shape))
    return _reduce(mdp, Evidence(_by_pair(world, world.counts.count)), settings)


@dataclass(frozen=True)
class ImageTask:
    """One goal and its objective, as the planners see them in the image made for them.

    The image forgets the evidence, so the `original` says what may be claimed.
    """

    original: Routes
    original_costs: Floats | list[float] | None
    homomorphism: Homomorphism
    goals: Ints
    policy_costs: PolicyCosts

    @classmethod
    def of(
        cls, world: World, goals: Ints, policy_costs: PolicyCosts, settings: ImageSettings
    ) -> "ImageTask":
        costs, tries = policy_costs
        made = goal_image(world, goals, costs, settings)
        image, first = made.image, made.representatives
        if costs is not None:
            costs = np.where(image.goal[:, None], 1, -image.reward)
        if tries is not None:
            tries = np.take_along_axis(tries[first], made.action_lift[first], axis=1)
        return cls(
            world.routes,
            policy_costs.costs,
            made,
            np.flatnonzero(image.goal),
            PolicyCosts(costs, tries),
        )

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.homomorphism.image.dynamics)

    @cached_property
    def policy(self) -> GoalPolicy:
        return GoalPolicy(self.routes, self.goals, *self.policy_costs)

    def plan(self, start: int) -> Plan:
        """The cheapest way in the image, lifted to a deterministic original."""
        made = self.homomorphism
        proven = self.original.plan(start, made.original.goal, self.original_costs).shortest
        abstract = self.routes.plan(made.state_of(start), self.goals, self.policy_costs.costs)
        actions = made.lift_plan(start, abstract.actions)
        states = likeliest_states(made.original.dynamics, start, actions)
        return self.original.supported(Plan(actions, 1.0, proven, np.array(states)))

    def action(self, state: int, steps_left: int | None) -> int:
        """The image's best action, lifted."""
        try:
            abstract = self.policy.action(self.homomorphism.state_of(state), steps_left)
        except (NotExploredError, UnreachableError):
            raise self.original.failure(state) from None
        return int(self.homomorphism.action_lift[state, abstract])


def describe(homomorphism: Homomorphism) -> Tree:
    """An image's size and its fit to the learned dynamics, for a run's summary."""
    image, defects = homomorphism.image, check(homomorphism)
    return {
        "image_states": homomorphism.n_states,
        "image_pairs": int((homomorphism.available & image.dynamics.known).sum()),
        "states_left_unmerged_as_untried": int(image.dynamics.frontier.sum()),
        "image_exact": defects.exact,
        "image_reward_error": defects.reward,
        "image_transition_error": defects.transition,
    }


def pays_only_goals(world: World) -> bool:
    """Whether successes alone pay, and all alike. A mission's reward only tells the time."""
    counts, terminations = world.counts, world.terminations
    others = terminations.terminal & ~terminations.success
    if counts.reward[~counts.terminated].any() or terminations.reward[others].any():
        return False
    paid = counts.mean_reward[counts.reward != 0]
    if not len(paid):
        return True
    timed = terminations.criterion == Criterion.MISSION
    return terminations.evident and (timed or bool(np.allclose(paid, paid[:1], atol=0)))


def reward_image(world: World, settings: ImageSettings) -> Homomorphism:
    """The image that preserves the mean reward of each state and action."""
    counts = world.counts
    if not counts.reward.any():
        raise InvmdpError("no reward was seen, so all states would be alike; name a `goal`")
    tries = _by_pair(world, counts.count)
    mean, square = (
        _by_pair(world, sums) / np.maximum(tries, 1)
        for sums in (counts.reward, counts.squared_reward)
    )
    variance = np.where(np.isclose(square, mean**2, rtol=1e-12, atol=0), 0, square - mean**2)
    evidence = Evidence(tries, np.sqrt(variance / np.maximum(tries, 1)))
    return _reduce(FiniteMDP.with_reward(world.dynamics, mean), evidence, settings)


def _reduce(mdp: FiniteMDP, evidence: Evidence, settings: ImageSettings) -> Homomorphism:
    reduced = estimated_image(mdp, evidence, settings)
    if not settings.radius:
        return reduced
    return reduced.then(merge_within(reduced.image, settings.radius, settings.discount))


def _by_pair(world: World, column: Floats) -> Floats:
    """`[d, k]` sums of a column of the counts."""
    return world.terminations.per_state(world.counts.by_state_and_action(column))
