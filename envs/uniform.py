"""Exploring by uniformly random actions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gymnasium import spaces

from ..contracts.arrays import Action
from ..contracts.explorer import Situation
from .spaces import Space


@dataclass(frozen=True)
class Uniform:
    """Takes `steps` uniformly random actions, or as many as the budget has left."""

    action_space: Space
    steps: int

    def actions(self, situation: Situation[Any]) -> Iterator[Action]:
        space, rng = self.action_space, situation.rng
        steps = max(min(self.steps, situation.budget - situation.steps), 0)
        if isinstance(space, spaces.Discrete):
            indices: list[int] = rng.integers(space.n, size=steps).tolist()
            return iter(indices)
        space.seed(int(rng.integers(2**31)))
        return (space.sample() for _ in range(steps))
