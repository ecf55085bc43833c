"""Goals as automata over transitions, and the two kinds of which missions are built."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import Bools, Ints, Observation
from .cells import CellPattern


class Arrivals(Protocol):
    """The ends of n transitions, real or predicted: all that a goal may ask about."""

    def satisfying(
        self, predicate: Callable[[Observation], bool], examples: Sequence[Observation] = ()
    ) -> Bools:
        """`[n]`: whether the predicate holds of each one's observation.

        Args:
            examples: All the observations of which it holds, if they are known. An abstraction
                then takes their states.
        """

    def matching(self, pattern: CellPattern) -> Bools:
        """`[n]`: whether the pattern holds in each. Only grids can answer."""

    def successful(self) -> Bools:
        """`[n]`: whether each completes the env's own task."""


class Goal(ABC):
    """An automaton whose state, the *progress*, starts at 0. The goal is met at `n_stages`.

    It reads the first observation and then each transition. Planners keep their work for a goal
    that compares equal, so a goal should be hashable and never change.
    """

    @property
    def n_stages(self) -> int:
        return 1

    @abstractmethod
    def advance(self, progress: Ints, arrivals: Arrivals) -> Ints | Bools:
        """The progress after each of n transitions, from that before it, below `n_stages`.

        Reading the same state twice must change nothing.
        """

    def read(self, progress: Ints, arrivals: Arrivals) -> Ints:
        """`advance`, as integers: a goal of one stage may simply say where it holds."""
        return np.asarray(self.advance(progress, arrivals), np.int64)

    def landmark(self, progress: int) -> CellPattern | None:
        """The pattern without which this stage cannot end, and with which it does, if there is one.

        Search on a grid derives its lower bound from it.
        """
        return None


@dataclass(frozen=True)
class Matching(Goal):
    """Met where all the patterns hold at once."""

    patterns: tuple[CellPattern, ...]

    def advance(self, progress: Ints, arrivals: Arrivals) -> Bools:
        holding = arrivals.matching(self.patterns[0])
        for pattern in self.patterns[1:]:
            holding = holding & arrivals.matching(pattern)
        return holding

    def landmark(self, progress: int) -> CellPattern | None:
        return self.patterns[0] if len(self.patterns) == 1 else None


@dataclass(frozen=True)
class InOrder(Goal):
    """Goals to be met one after another. One transition may meet several."""

    parts: tuple[Goal, ...]

    @property
    def n_stages(self) -> int:
        return sum(part.n_stages for part in self.parts)

    def advance(self, progress: Ints, arrivals: Arrivals) -> Ints:
        first = 0
        for part in self.parts:
            active = (first <= progress) & (progress < first + part.n_stages)
            if active.any():
                own = part.read((progress - first) * active, arrivals)
                progress = np.where(active, first + own, progress)
            first += part.n_stages
        return progress

    def landmark(self, progress: int) -> CellPattern | None:
        for part in self.parts:
            if progress < part.n_stages:
                return part.landmark(progress)
            progress -= part.n_stages
        return None
