"""From a learned world to its homomorphic image, for a goal or for the rewards that were seen."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np

from ...contracts.arrays import Floats, Ints, Tree
from ...contracts.errors import InvmdpError
from ...contracts.settings import Bounds, Discount
from ...envs.codec import Codec
from ...envs.factory import is_grid_space
from ...models.abstraction.homomorphism import (
    Evidence,
    FiniteMDP,
    Homomorphism,
    Tolerance,
    check,
    estimated_image,
    merge_within,
)
from ...planners.plan import no_way, step_costs
from ...planners.tabular.world import World
from ..gathering import Request
from ..goals import Goal, goal_predicate, goal_states, task_goal
from ..planner.navigator import Costs
from ..world import learn_world
from .reduction import Reduction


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


def reduce(request: Request, goal: Goal) -> Reduction:
    """Learn a world, and its image for the goal or else for the env's own task."""
    settings = ImageSettings.of(request.settings.abstraction_settings)
    # A goal that cannot be read is refused before any step is spent.
    goal_predicate(goal, Codec(request.source.observation_space))
    world = learn_original(request)
    homomorphism, preserves = task_image(world, goal, settings)
    if untried := int(homomorphism.image.dynamics.frontier.sum()):
        request.monitor.note(
            f"{untried:,} states have an untried action and so merge with no other; "
            "more `steps` may give a smaller image."
        )
    return Reduction(world, homomorphism, preserves)


def learn_original(request: Request) -> World:
    """A homomorphism comes after inference, so the loop runs without it."""
    settings = replace(request.settings, abstraction=None, abstraction_settings={})
    return learn_world(replace(request, settings=settings))


def task_image(world: World, goal: Goal, settings: ImageSettings) -> tuple[Homomorphism, str]:
    """The image for a goal or else for the env's own task, and what it preserves, in words."""
    if goal is not None:
        if settings.preserve == "reward":
            raise InvmdpError("an image preserves a goal or the reward; leave out one of them")
        words = f"the goal {goal}" if isinstance(goal, str) else "the goal that was given"
        return goal_image(world, goal_states(goal, world), None, settings), words
    if settings.preserve == "goal" or (settings.preserve == "auto" and _pays_only_goals(world)):
        goals, words = task_goal(world)
        return goal_image(world, goals, None, settings), f"the task's goal: {words}"
    return _reward_image(world, settings), "the reward"


def goal_image(world: World, goals: Ints, costs: Costs, settings: ImageSettings) -> Homomorphism:
    dynamics = world.dynamics
    # A numbered observation has a state even if it was never seen.
    goals = goals[np.isin(goals, dynamics.transition.indices) | dynamics.known[goals].any(axis=1)]
    if not len(goals):
        raise no_way(not world.complete)
    mdp = FiniteMDP.with_goal(dynamics, goals, step_costs(costs, *dynamics.known.shape))
    return _reduce(mdp, Evidence(_by_pair(world, world.tally.count)), settings)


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


def _pays_only_goals(world: World) -> bool:
    """Whether successes alone pay, and all alike. A mission's reward only tells the time."""
    counts, terminations = world.tally, world.endings
    others = terminations.terminal & ~terminations.success
    if counts.reward[~counts.terminated].any() or terminations.reward[others].any():
        return False
    paid = counts.mean_reward[counts.reward != 0]
    if not len(paid):
        return True
    timed = is_grid_space(world.abstraction.codec.space)
    return terminations.evident and (timed or bool(np.allclose(paid, paid[:1], atol=0)))


def _reward_image(world: World, settings: ImageSettings) -> Homomorphism:
    tally = world.tally
    if not tally.reward.any():
        raise InvmdpError("no reward was seen, so all states would be alike; name a `goal`")
    tries = _by_pair(world, tally.count)
    mean, square = (
        _by_pair(world, sums) / np.maximum(tries, 1)
        for sums in (tally.reward, tally.squared_reward)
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
    """`[d, k]` sums of a column of the tally."""
    return world.endings.per_state(world.tally.by_state_and_action(column))
