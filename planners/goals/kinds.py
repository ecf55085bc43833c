"""Goals that any world can have: observations, a predicate, and the env's own task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...contracts.arrays import Bools, Ints, Observation
from ...contracts.goal import Arrivals, Goal


@dataclass(frozen=True)
class Showing(Goal):
    """Met at any of some observations."""

    observations: Sequence[Observation] = field(compare=False, repr=False)
    keys: frozenset[bytes]
    key_of: Callable[[Observation], bytes] = field(compare=False, repr=False)
    """Equal for equal observations."""

    def advance(self, progress: Ints, arrivals: Arrivals) -> Bools:
        shown = arrivals.satisfying(lambda each: self.key_of(each) in self.keys, self.observations)
        return shown


@dataclass(frozen=True)
class Satisfying(Goal):
    """Met where a predicate on the observation holds. If it gives an array, all of that must."""

    predicate: Callable[[Observation], Any]

    def __hash__(self) -> int:
        """A callable object need not be hashable."""
        return hash(type(self.predicate))

    def advance(self, progress: Ints, arrivals: Arrivals) -> Bools:
        return arrivals.satisfying(lambda each: bool(np.all(self.predicate(each))))


@dataclass(frozen=True)
class Success(Goal):
    """The env's own task, as `envs.success` defines it."""

    def advance(self, progress: Ints, arrivals: Arrivals) -> Bools:
        return arrivals.successful()


TASK = Success()
