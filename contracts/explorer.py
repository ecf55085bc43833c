"""The contract between ways of exploring and the one loop that steps the env for them."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from typing import Any, Protocol, TypeVar

import numpy as np

from .arrays import Action
from .step import Step

Seen = TypeVar("Seen")


class Command(Enum):
    RESET = "reset"


RESET = Command.RESET
"""Yielded in place of an action, it begins a new episode."""


class Situation(Protocol[Seen]):
    """What an explorer may read. It is up to date after each action that the explorer yields."""

    current: Seen
    """The observation to act from. After an episode's end, it is the next episode's first."""
    last: Step[Seen]
    """The result of the latest action."""
    steps: int
    budget: int
    episode_steps: int
    step_limit: int | None
    rng: np.random.Generator


class Explorer(Protocol[Seen]):
    def actions(self, situation: Situation[Seen]) -> Iterator[Action | Command]:
        """Yield actions (indices, if discrete) or `RESET`, and return when there is no more to try.

        The loop, `Recorder.explore`, stops asking once the budget is spent.
        """


def until(
    done: Callable[[], bool], actions: Iterable[Action | Command]
) -> Iterator[Action | Command]:
    """The actions of another explorer, which is abandoned once `done` holds."""
    for action in actions:
        if done():
            return
        yield action


def up_to(
    step: int, situation: Situation[Any], actions: Iterable[Action | Command]
) -> Iterator[Action | Command]:
    """The actions of another explorer, until `step` steps are spent or the budget is."""
    step = min(step, situation.budget)
    return until(lambda: situation.steps >= step, actions)
