"""The experience to which a format is fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np

from ...contracts.arrays import Bools, Ints, Observation
from ..codec import Codec
from ..data.moves import mostly
from ..recorder import Recorder
from ..spaces import Env, Space
from ..transitions import Transitions
from ..uniform import Uniform

_EPISODE, _EPISODES = 25, 16
"""Short episodes show several layouts. A walk that has to be long is split into this many."""
_RESETS = 24
"""They tell what every layout has from what only some have."""
_MOST_ROWS = 4000
"""Of saved data. A few hundred usually do."""
_MOST_BYTES = 2**28
"""A walk ends once its frames take this much memory."""


@dataclass(frozen=True)
class Walk:
    frames: Sequence[Observation]
    steps: Transitions
    """Between indices into `frames`."""
    starts: Sequence[int]
    """The frames with which episodes begin. None are known in shuffled data."""

    @classmethod
    def of(cls, data: Transitions, space: Space) -> Self:
        """The first of the steps whose action and successor were recorded."""
        codec, frames = Codec(space), _Frames()
        most = min(_MOST_ROWS, _MOST_BYTES // (codec.size * codec.dtype.itemsize))
        begins = data.episode_starts() & (not mostly(~data.continues()))
        usable = np.flatnonzero(data.labelled & data.has_successor() & ~data.is_inferred())

        def numbered(rows: np.ndarray) -> Ints:
            return np.array([frames.number(codec, codec.observation(row)) for row in rows], int)

        starts = numbered(data.observations[np.flatnonzero(begins)[:_RESETS]]).tolist()
        return cls(frames.observations, data[usable[:most]].encoded(numbered), starts)

    @property
    def before(self) -> Ints:
        return self.steps.observations

    @property
    def after(self) -> Ints:
        return self.steps.next_observations

    @property
    def ongoing(self) -> Bools:
        """`[frame]`: whether a step sets out from it. A final frame may not show the agent."""
        return np.bincount(self.before, minlength=len(self.frames)) > 0


class Walker:
    """Resets the envs a few times, and then walks in them at random for as long as is asked."""

    def __init__(self, envs: Sequence[Env], seed: int, budget: int) -> None:
        self._frames, self._budget = _Frames(), budget
        # Seeds drawn at random keep these layouts apart from those of small seeds.
        seeds = np.random.default_rng([seed, 2]).integers(2**30, 2**31, len(envs)).tolist()
        self._recorders = [self._recorder(*each) for each in zip(envs, seeds, strict=True)]
        self._turns, self._starts = cycle(self._recorders), list[int]()
        self.resets_differ = False
        for recorder in self._recorders:
            first = len(self._starts)
            for _ in range(_RESETS):
                recorder.reset()
                self._starts.append(recorder.current)
            self.resets_differ |= self._starts[first:] != self._starts[:1] * _RESETS

    def _recorder(self, env: Env, seed: int) -> Recorder[int]:
        codec = Codec(env.observation_space)
        return Recorder(env, lambda seen: self._frames.number(codec, seen), seed, self._budget)

    @property
    def steps(self) -> int:
        return sum(recorder.steps for recorder in self._recorders)

    @property
    def walk(self) -> Walk:
        steps = Transitions.join([recorder.transitions() for recorder in self._recorders])
        return Walk(self._frames.observations, steps, self._starts)

    def longer_walks(self, steps: int) -> Iterator[Walk]:
        """The walk after so many steps, then after twice as many, and so on within the budget."""
        while self._may_go_on(self._budget):
            while self._may_go_on(until := min(steps, self._budget)):
                recorder = next(self._turns)
                recorder.reset()
                length = min(max(_EPISODE, until // _EPISODES), until - self.steps)
                recorder.explore(Uniform(recorder.env.action_space, length))
            yield self.walk
            steps *= 2

    def _may_go_on(self, until: int) -> bool:
        return self.steps < until and self._frames.n_bytes < _MOST_BYTES


class _Frames:
    """Copies of the distinct observations, safe from an env that reuses its buffer."""

    def __init__(self) -> None:
        self.observations: list[Observation] = []
        self.n_bytes = 0
        self._numbers: dict[bytes, int] = {}

    def number(self, codec: Codec, observation: Observation) -> int:
        if (key := codec.key(observation)) not in self._numbers:
            self._numbers[key], self.n_bytes = len(self.observations), self.n_bytes + len(key)
            self.observations.append(codec.observation(codec.from_keys([key])))
        return self._numbers[key]
