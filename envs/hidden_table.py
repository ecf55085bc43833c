"""A world whose controlled state follows a table and is seen only among distractors."""

from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Array, Ints, Observation
from ..contracts.errors import InvmdpError
from .distractors import FlippingBits, side_stream
from .spaces import Space


class Scenery(Protocol):
    """The exogenous factor, and how it is shown together with the controlled state."""

    space: Space

    def scatter(self, rng: np.random.Generator) -> None: ...

    def drift(self, rng: np.random.Generator) -> None: ...

    def show(self, state: int) -> Observation: ...


class HiddenTableEnv(gym.Env[Any, Any]):
    """s' = table[a, s]. The true state is in `info["state"]`, for scoring only.

    Args:
        start: The first state of every episode; uniformly random if `None`.
        slip: The probability that a uniformly random action replaces the chosen one.
        goal: A state whose entry gives reward 1 and ends the episode. By default there is none.
    """

    def __init__(
        self,
        table: Ints,
        scenery: Scenery,
        start: int | None = None,
        slip: float = 0.0,
        goal: int | None = None,
    ) -> None:
        n_actions, n_states = table.shape
        if not 0 <= slip <= 1:
            raise InvmdpError(f"slip must be between 0 and 1, not {slip}")
        for name, state in (("start", start), ("goal", goal)):
            if state is not None and state not in range(n_states):
                raise InvmdpError(f"{name} must be a state from 0 to {n_states - 1}, not {state!r}")
        self.table = table
        self.action_space = spaces.Discrete(n_actions)
        self.observation_space = scenery.space
        self._scenery, self._slip, self._goal = scenery, slip, goal
        self._starts = [s for s in range(n_states) if s != goal] if start is None else [start]
        self._state = self._starts[0]
        self._rng = side_stream(None, 4)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._rng = side_stream(seed, 4)
        self._state = self._starts[self._rng.integers(len(self._starts))]
        self._scenery.scatter(self._rng)
        return self._scenery.show(self._state), {"state": self._state}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._slip and self._rng.random() < self._slip:
            action = int(self._rng.integers(len(self.table)))
        self._state = int(self.table[action, self._state])
        self._scenery.drift(self._rng)
        won = self._state == self._goal
        return self._scenery.show(self._state), float(won), won, False, {"state": self._state}


class NoiseBit:
    """The category s + d·bit, where the bit flips with probability `flip`; just s if that is 0."""

    def __init__(self, n_states: int, flip: float) -> None:
        self._n_states, self._flip, self._bit = n_states, flip, 0
        self.space: Space = spaces.Discrete(n_states * (2 if flip else 1))

    def scatter(self, rng: np.random.Generator) -> None:
        self._bit = int(rng.integers(2)) if self._flip else 0

    def drift(self, rng: np.random.Generator) -> None:
        self._bit ^= int(rng.random() < self._flip)

    def show(self, state: int) -> Observation:
        return state + self._n_states * self._bit


class Copies:
    """Panels side by side: one shows the controlled state, the others walk at random.

    Args:
        panel: The background of one panel, in bytes.
        cells: Each state's (row, column) in it.
    """

    def __init__(
        self, table: Ints, panel: Array, cells: Ints, copies: int, controlled: int
    ) -> None:
        self._table, self._controlled = table, controlled
        self._background = np.tile(panel, copies)
        self._pixels = cells[:, 0] * self._background.shape[1] + cells[:, 1]
        self._offsets = panel.shape[1] * np.arange(copies)
        self._states = np.zeros(copies, int)
        self.space: Space = spaces.Box(0, 255, self._background.shape, np.uint8)

    def scatter(self, rng: np.random.Generator) -> None:
        self._states = rng.integers(self._table.shape[1], size=len(self._states))

    def drift(self, rng: np.random.Generator) -> None:
        actions = (rng.random(len(self._states)) * len(self._table)).astype(int)
        self._states = self._table[actions, self._states]

    def show(self, state: int) -> Observation:
        self._states[self._controlled] = state
        image = self._background.copy()
        image.ravel()[self._pixels[self._states] + self._offsets] = 255
        return image


class BuriedOneHot(FlippingBits):
    """Bits, of which `n_states` at random places are the state's one-hot code."""

    def __init__(self, n_states: int, n_bits: int, rng: np.random.Generator) -> None:
        super().__init__(n_bits, rng)
        self._places = rng.permutation(n_bits)[:n_states]
        self.space: Space = spaces.MultiBinary(n_bits)

    def show(self, state: int) -> Observation:
        bits = self.bits.astype(np.int8)
        bits[self._places] = 0
        bits[self._places[state]] = 1
        return bits
