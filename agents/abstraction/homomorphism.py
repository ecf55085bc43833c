"""Wiring a homomorphic image to the learning loop and to goals."""

from dataclasses import replace

from ...contracts.errors import InvmdpError
from ...models.abstraction.homomorphism import (
    Homomorphism,
)
from ...planners.goals.parsing import GoalLike, GoalParser
from ...planners.tabular.goals import goal_states
from ...planners.tabular.images import ImageSettings, goal_image, pays_only_goals, reward_image
from ...planners.tabular.task import describe_successes, success_states
from ...planners.tabular.world import World
from ..gathering import Request
from ..world import learn_world
from .reduction import Reduction


def reduce(request: Request, goal: GoalLike) -> Reduction:
    """Learn a world, and its image for the goal or else for the env's own task."""
    settings = ImageSettings.of(request.settings.abstraction_settings)
    # A goal that cannot be read is refused before any step is spent.
    GoalParser(request.source.observation_space)(goal)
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


def task_image(world: World, goal: GoalLike, settings: ImageSettings) -> tuple[Homomorphism, str]:
    """The image for a goal or else for the env's own task, and what it preserves, in words."""
    if goal is not None:
        if settings.preserve == "reward":
            raise InvmdpError("an image preserves a goal or the reward; leave out one of them")
        words = f"the goal {goal}" if isinstance(goal, str) else "the goal that was given"
        return goal_image(world, goal_states(goal, world), None, settings), words
    if settings.preserve == "goal" or (settings.preserve == "auto" and pays_only_goals(world)):
        goals, words = success_states(world), describe_successes(world.terminations)
        return goal_image(world, goals, None, settings), f"the task's goal: {words}"
    return reward_image(world, settings), "the reward"
