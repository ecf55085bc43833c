"""Goals as automata over transitions, and the kinds of which missions are built."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple, Protocol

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


class Exit(NamedTuple):
    """One way for a stage to end."""

    landmark: CellPattern | None
    """What must come to hold, if that is known."""
    progress: int
    """The furthest that it leads."""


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

    def exits(self, progress: int) -> list[Exit]:
        """Every way forward from this stage, each to a higher one. It refines `landmark`."""
        return [Exit(self.landmark(progress), self.n_stages)]

    def requires(self, progress: int) -> tuple[CellPattern, ...]:
        """Further patterns that must each hold, at this stage or later, for the goal to be met."""
        return ()

    def asks(self) -> list[CellPattern]:
        """The patterns that `advance` matches: at least those with a `when` or an `origin`."""
        exits = (each for stage in range(self.n_stages) for each in self.exits(stage))
        return [each.landmark for each in exits if each.landmark is not None]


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

    def requires(self, progress: int) -> tuple[CellPattern, ...]:
        return self.patterns

    def asks(self) -> list[CellPattern]:
        return list(self.patterns)


@dataclass(frozen=True)
class Delivering(Goal):
    """Met where `delivered` holds just as `held` has ceased to. Progress 1 is while `held` does."""

    held: CellPattern
    delivered: CellPattern

    @property
    def n_stages(self) -> int:
        return 2

    def advance(self, progress: Ints, arrivals: Arrivals) -> Ints:
        holding = arrivals.matching(self.held)
        if not (released := (progress == 1) & ~holding).any():
            return holding.astype(np.int64)
        return np.where(released & arrivals.matching(self.delivered), 2, holding)

    def exits(self, progress: int) -> list[Exit]:
        return [Exit(self.delivered, 2) if progress else Exit(self.held, 1)]


@dataclass(frozen=True)
class InAnyOrder(Goal):
    """Goals that are each met at some time. Its progress has a digit for each part's own."""

    parts: tuple[Goal, ...]

    @property
    def n_stages(self) -> int:
        return prod(part.n_stages + 1 for part in self.parts) - 1

    def advance(self, progress: Ints, arrivals: Arrivals) -> Ints:
        for part, unit in self._digits():
            own = progress // unit % (part.n_stages + 1)
            if (active := own < part.n_stages).any():
                progress = progress + unit * active * (part.read(own * active, arrivals) - own)
        return progress

    def exits(self, progress: int) -> list[Exit]:
        return [
            Exit(landmark, progress + unit * (reached - own))
            for part, unit in self._digits()
            if (own := progress // unit % (part.n_stages + 1)) < part.n_stages
            for landmark, reached in part.exits(own)
        ]

    def asks(self) -> list[CellPattern]:
        return [pattern for part in self.parts for pattern in part.asks()]

    def _digits(self) -> Iterator[tuple[Goal, int]]:
        unit = 1
        for part in self.parts:
            yield part, unit
            unit *= part.n_stages + 1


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

    def exits(self, progress: int) -> list[Exit]:
        return [
            Exit(landmark, first + own)
            for part, first in self._active(progress)
            for landmark, own in part.exits(progress - first)
        ]

    def requires(self, progress: int) -> tuple[CellPattern, ...]:
        active = self._active(progress)
        return tuple(each for part, first in active for each in part.requires(progress - first))

    def asks(self) -> list[CellPattern]:
        return [pattern for part in self.parts for pattern in part.asks()]

    def _active(self, progress: int) -> Iterator[tuple[Goal, int]]:
        """The part under way, if any is, and the progress at which it began."""
        first = 0
        for part in self.parts:
            if first <= progress < first + part.n_stages:
                yield part, first
            first += part.n_stages
