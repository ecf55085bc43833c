"""Stepping an env under a budget, and keeping what happened."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Action, Observation, all_finite
from ..contracts.errors import InvmdpError
from ..contracts.explorer import RESET, Explorer
from ..contracts.limits import check_memory
from ..contracts.step import Step, step_of
from .codec import Codec
from .spaces import Env, discrete_actions
from .transitions import Transitions
from .uniform import Uniform

Seen = TypeVar("Seen")
_COLUMNS, _TRUNCATED = 7, 5
_CHUNK = 20_000
"""Steps are packed into arrays this many at a time, which take less memory."""


class Recorder(Generic[Seen]):
    """Steps `env`, counts every step against `budget`, and records the transitions.

    Args:
        observe: Copies an observation into what is kept, such as `Codec.row` or a state id.
        seed: Seeds the first reset; later ones continue the env's own stream.
        keep: False for an explorer that learns as it goes, and needs no record.
        follow: In place of `observe` within an episode, for what also depends on what was kept
            before and on the action.
    """

    def __init__(
        self,
        env: Env,
        observe: Callable[[Observation], Seen],
        seed: int,
        budget: int,
        keep: bool = True,
        follow: Callable[[Seen, Action, Observation], Seen] | None = None,
    ) -> None:
        self.env, self._keep_transitions = env, keep
        self.budget = budget
        self.steps = 0
        self.episode_steps = 0
        self.step_limit: int | None = None
        """The episode length, if episodes were truncated there and none ever outlived it."""
        self._outlived = 0
        self.rng = np.random.default_rng([seed, 1])
        """For choosing actions. `default_rng(seed)` would repeat the env's own random numbers."""
        self._observe, self._follow = observe, follow
        self._seed: int | None = seed
        discrete = isinstance(env.action_space, spaces.Discrete)
        self._actions = discrete_actions(env.action_space) if discrete else None
        self._log: list[Any] = []
        """Each step's observation, action and `Step`, in a row: columns are then plain slices."""
        self._packed: list[Transitions] = []
        self.current: Seen
        self.last: Step[Seen]
        self.ended = True
        """Whether the env must be reset before the next step."""

    def explore(self, explorer: Explorer[Seen]) -> bool:
        """Take the explorer's actions until it is done, which gives true, or the budget ends."""
        if self.ended:
            self.reset()
        for action in explorer.actions(self):
            if self.steps >= self.budget:
                return False
            if action is not RESET:
                self.step(action)
            if action is RESET or self.ended:
                self.reset()
        return True

    def reset(self) -> None:
        if self._log and not self.ended:
            self._log[_TRUNCATED - _COLUMNS] = True
        observation, _ = self.env.reset(seed=self._seed)
        self._seed, self.episode_steps = None, 0
        self.ended = False
        self.current = self._observe(observation)

    def step(self, action: Action) -> None:
        """Take an action, which is an index 0…k−1 if discrete. `last` then holds the result."""
        if self.ended:
            raise RuntimeError("the episode has ended: reset before the next step")
        observation, reward, terminated, truncated, success = step_of(
            self.env.step(action if self._actions is None else self._actions[action])
        )
        follow = self._follow
        seen = follow(self.current, action, observation) if follow else self._observe(observation)
        self.last = tuple.__new__(Step, (seen, reward, terminated, truncated, success))
        if len(self._log) >= _CHUNK * _COLUMNS:
            self._packed.append(self._unpacked(0))
            self._log.clear()
        if self._keep_transitions:
            self._log += (self.current, action, seen, reward, terminated, truncated, success)
        self.steps += 1
        self.episode_steps += 1
        if self.episode_steps > self._outlived:
            self.step_limit = self.episode_steps if truncated else None
            self._outlived += not truncated
        self.current, self.ended = seen, terminated or truncated

    def transitions(self, since: int = 0) -> Transitions:
        """What was recorded from step `since` on."""
        first, skipped = divmod(since, _CHUNK)
        if not (packed := self._packed[first:]):
            return self._unpacked(since - _CHUNK * len(self._packed))
        return Transitions.chain([packed[0][skipped:], *packed[1:], self._unpacked(0)])

    def drain(self) -> Transitions:
        """What was recorded since the last `drain`, which the recorder then forgets."""
        recorded = self.transitions()
        self._packed, self._log = [], []
        return recorded

    def _unpacked(self, since: int) -> Transitions:
        columns = [self._log[since * _COLUMNS + i :: _COLUMNS] for i in range(_COLUMNS)]
        seen_dtype = None if columns[0] else np.int64
        recorded = Transitions.of(
            np.array(columns[0], seen_dtype),
            np.array(columns[1], None if self._actions is None else np.int64),
            np.array(columns[2], seen_dtype),
            rewards=np.array(columns[3], np.float64),
            terminated=np.array(columns[4], bool),
            truncated=np.array(columns[5], bool),
        )
        if columns[6].count(None) < len(recorded):
            recorded = replace(recorded, success=np.array(columns[6], bool))
        return _finite(recorded)


def collect(env: Env, steps: int, seed: int = 0) -> Transitions:
    """Experience under the uniform policy, as `Codec` rows."""
    return Transitions.chain(list(uniform_chunks(env, steps, seed)))


def uniform_chunks(env: Env, steps: int, seed: int) -> Iterator[Transitions]:
    """`collect`, a stretch at a time: rows take a tenth of the memory of a step's objects."""
    codec = Codec(env.observation_space)
    row_bytes = 2 * codec.size * codec.dtype.itemsize + 19
    check_memory(steps * row_bytes, f"{steps:,} transitions", "collect fewer `steps` at a time")
    kept: list[bytes] = []

    def keep(observation: Observation) -> int:
        kept.append(codec.key(observation))
        return len(kept) - 1

    recorder = Recorder(env, keep, seed, steps)
    for _ in range(0, max(steps, 1), _CHUNK):
        recorder.explore(Uniform(env.action_space, _CHUNK))
        yield _finite(recorder.drain().encoded(codec.from_keys(kept).__getitem__))
        del kept[:-1]
        recorder.current = 0


def _finite(recorded: Transitions) -> Transitions:
    for rows in (recorded.observations, recorded.next_observations):
        if not all_finite(rows):
            raise InvmdpError("the env gave an observation that is NaN or infinite; mend it")
    return recorded
