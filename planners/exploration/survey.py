"""Trying a few fixed actions all over a continuous world."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...contracts.arrays import Action, Array
from ...contracts.explorer import Situation
from ...contracts.monitor import Monitor

_ACTOR_SHARE = 0.15
"""The actor's steps lead to where random ones seldom go."""
_KEEP_SHARE = 0.5
"""Holding an action for two steps on average carries the agent out of its cell."""
_REPORT_EVERY = 1000


@dataclass(frozen=True)
class Survey:
    """Mostly random actions from `choices`, briefly held, and now and then the actor's.

    A replay buffer alone says little about the actions that the actor avoids.
    """

    choices: Array
    actor: Callable[[Array], Action]
    monitor: Monitor

    def actions(self, situation: Situation[Array]) -> Iterator[Action]:
        action, rng = self.choices[0, ...], situation.rng
        while True:
            if (draw := rng.random()) < _ACTOR_SHARE:
                action = self.actor(situation.current)
            elif draw < 1 - _KEEP_SHARE:
                action = self.choices[rng.integers(len(self.choices)), ...]
            yield action
            if situation.steps % _REPORT_EVERY == 0:
                self.monitor.progress("survey", situation.steps, situation.budget)
