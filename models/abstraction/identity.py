"""No abstraction: every distinct observation is a state."""

from itertools import repeat
from typing import ClassVar

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Ints, Observation, Tree
from ...contracts.limits import check_memory
from ...envs.spaces import Space, space_from_tree
from .protocol import UNSEEN, Abstraction

_MAX_NUMBERED = 2_000_000
"""A larger `Discrete` space gets ids only for what is seen, as tables have a row for each id."""
_CHUNK = 65_536
"""Rows turned into keys at once, which bounds the memory."""


def identity_for(observation_space: Space, action_space: Space) -> "Identity":
    if isinstance(observation_space, spaces.Discrete) and observation_space.n <= _MAX_NUMBERED:
        return Numbered(observation_space, action_space)
    return Identity(observation_space, action_space)


class Identity(Abstraction):
    """Numbers observations in the order in which they are added."""

    learned = False
    numbered: ClassVar[bool] = False
    """Whether the space itself numbers the states, seen or not."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        super().__init__(observation_space, action_space)
        self._ids: dict[bytes, int] = {}

    @property
    def n_states(self) -> int:
        return len(self._ids)

    def add_one(self, observation: Observation) -> int:
        """An observation's id, which is new if the observation is."""
        if not self._ids:
            self._require_fit(observation)
        key = self.codec.key(observation)
        state = self._ids.setdefault(key, len(self._ids))
        if state % 1024 == 1023:
            check_memory(state * len(key), "the observations seen", "use an `abstraction`")
        return state

    def _require_fit(self, observation: Observation) -> None:
        """An env that breaks its own space usually does so from the start."""
        rows = self.codec.rows([observation])
        whole = isinstance(self.codec.space, spaces.MultiDiscrete | spaces.MultiBinary)
        if whole and not np.array_equal(rows[0], observation):
            raise self.codec.misfit(f"the env's observation {observation}")

    def add(self, rows: Array) -> Ints:
        ids, states = self._ids, np.empty(len(rows), np.int64)
        for start in range(0, len(rows), _CHUNK):
            keys = self._keys(rows[start : start + _CHUNK])
            states[start : start + _CHUNK] = [ids.setdefault(key, len(ids)) for key in keys]
        return states

    def restricted_to(self, states: Ints) -> "Identity":
        """These states alone, numbered in this order."""
        identity = Identity(self.codec.space, self.action_space)
        identity.add(self.examples()[states])
        return identity

    def encode_one(self, observation: Observation) -> int:
        return self._ids.get(self.codec.key(observation), UNSEEN)

    def encode(self, rows: Array) -> Ints:
        return np.fromiter(map(self._ids.get, self._keys(rows), repeat(UNSEEN)), np.int64)

    def examples(self) -> Array:
        return self.codec.from_keys(list(self._ids))

    def _keys(self, rows: Array) -> list[bytes]:
        flat = self.codec.rows(rows).reshape(len(rows), self.codec.size)
        # As in `Codec.key`, adding zero turns −0.0 into 0.0.
        flat = np.ascontiguousarray(flat + 0 if flat.dtype.kind == "f" else flat)
        return list(flat.view(f"V{flat.shape[1] * flat.itemsize}").ravel().tolist())

    def to_tree(self) -> Tree:
        # Most of a grid is the same in every state, and is stored once.
        rows = self.examples().reshape(self.n_states, self.codec.size)
        varying = (rows != rows[:1]).any(axis=0)
        return super().to_tree() | {"first": rows[:1], "varying": varying, "rest": rows[:, varying]}

    @staticmethod
    def from_tree(tree: Tree) -> "Identity":
        identity = identity_for(
            space_from_tree(tree["observation_space"]), space_from_tree(tree["action_space"])
        )
        check_memory(tree["first"].nbytes * len(tree["rest"]), "the model", "it is damaged")
        rows = tree["first"].repeat(len(tree["rest"]), axis=0)
        rows[:, tree["varying"]] = tree["rest"]
        identity.add(rows.reshape(len(rows), *identity.codec.shape))
        return identity


class Numbered(Identity):
    """A `Discrete` observation is its own id, less the space's `start`."""

    numbered = True

    def __init__(self, observation_space: spaces.Discrete, action_space: Space) -> None:
        super().__init__(observation_space, action_space)
        self._start, self._count = int(observation_space.start), int(observation_space.n)

    @property
    def n_states(self) -> int:
        return self._count

    def encode_one(self, observation: Observation) -> int:
        state = (whole := int(observation)) - self._start
        return state if 0 <= state < self._count and whole == observation else UNSEEN

    def encode(self, rows: Array) -> Ints:
        states = self.add(rows)
        return np.where((states >= 0) & (states < self._count), states, UNSEEN)

    def add_one(self, observation: Observation) -> int:
        if (state := self.encode_one(observation)) == UNSEEN:
            raise self.codec.misfit(f"the observation {observation}")
        return state

    def add(self, rows: Array) -> Ints:
        return np.asarray(rows - self._start if self._start else rows, np.int64)

    def examples(self) -> Array:
        return np.arange(self._start, self._start + self._count, dtype=self.codec.dtype)
