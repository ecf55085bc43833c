"""Wrappers that bury any env's observation in distraction which actions do not affect."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Array, Observation
from ..contracts.errors import InvmdpError, require_at_least
from ..contracts.limits import check_memory
from .spaces import Env, Space, channels_first, describe, is_image

_COLOURS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 0, 1), (0, 1, 1)], np.float32)
_MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])


def side_stream(seed: int | None, purpose: int) -> np.random.Generator:
    """A generator that shares no draws with the env or the agent that got the same seed."""
    return np.random.default_rng(None if seed is None else [seed, purpose])


class FlippingBits:
    """Independent two-state chains, whose flip probabilities are drawn from U(0.1, 0.9)."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._rise, self._fall = rng.uniform(0.1, 0.9, (2, count))
        self.bits = np.zeros(count, bool)

    def scatter(self, rng: np.random.Generator) -> None:
        self.bits = rng.random(len(self.bits)) < self._rise / (self._rise + self._fall)

    def drift(self, rng: np.random.Generator) -> None:
        self.bits ^= rng.random(len(self.bits)) < np.where(self.bits, self._fall, self._rise)


class _AppendedBits(FlippingBits):
    """The flattened observation, followed by the bits."""

    def __init__(self, space: Space, count: int) -> None:
        super().__init__(count, np.random.default_rng(0))
        flat = spaces.flatten_space(space)
        if not isinstance(flat, spaces.Box):
            raise InvmdpError(f"{describe(space)} cannot be flattened; wrap the env so that it can")
        self._inner = space
        low, high = np.append(flat.low, np.zeros(count)), np.append(flat.high, np.ones(count))
        self.space: Space = spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def cover(self, observation: Observation) -> Observation:
        flat = np.asarray(spaces.flatten(self._inner, observation))
        return np.concatenate([flat, self.bits], dtype=np.float32)


class _Squares:
    """Half-transparent coloured squares, each on its own random walk over an image."""

    def __init__(self, space: Space, count: int, size: int, stride: int) -> None:
        self.space = space
        image = space["image"] if isinstance(space, spaces.Dict) else space
        assert isinstance(image, spaces.Box)
        rows, columns, channels = _channels_last(image.low).shape
        if size > min(rows, columns):
            raise InvmdpError(f"squares of size {size} do not fit {rows}×{columns}; lower size")
        low, high = np.nan_to_num([image.low.min(), image.high.max()], posinf=1, neginf=0)
        shades = _COLOURS[:, np.arange(channels) % 3] if channels > 1 else np.ones((1, 1))
        self._colours = (low + (high - low) * shades[np.arange(count) % len(shades)]).astype("f4")
        self._size, self._stride = size, stride
        self._last = (np.array([rows, columns]) - size) // stride
        self._places = np.zeros((count, 2), int)

    def scatter(self, rng: np.random.Generator) -> None:
        self._places = rng.integers(self._last + 1, size=self._places.shape)

    def drift(self, rng: np.random.Generator) -> None:
        moves = _MOVES[rng.integers(4, size=len(self._places))]
        self._places = np.minimum(np.maximum(self._places + moves, 0), self._last)

    def cover(self, observation: Observation) -> Observation:
        if isinstance(observation, dict):
            return observation | {"image": self.cover(observation["image"])}
        image = np.array(observation)
        pixels, corners = _channels_last(image), (self._places * self._stride).tolist()
        for (top, left), colour in zip(corners, self._colours, strict=True):
            patch = pixels[top : top + self._size, left : left + self._size]
            patch[...] = (patch + colour) / 2
        return image


def _channels_last(image: Array) -> Array:
    if image.ndim == 2:
        return image[..., None]
    return image.transpose(1, 2, 0) if channels_first(image.shape) else image


class Distracted(gym.Wrapper[Any, Any, Any, Any]):
    """Adds temporally correlated distractors. The clean observation goes into `info["state"]`.

    An image, or a Dict's `image`, gets moving squares drawn over it. Any other observation is
    flattened, and randomly flipping bits are appended.

    Args:
        count: How many squares (6 by default) or bits (32).
        size: A square's side in pixels.
        stride: How many pixels a square moves in a step.
    """

    def __init__(self, env: Env, count: int | None = None, size: int = 8, stride: int = 2) -> None:
        super().__init__(env)
        require_at_least("count", count, 0)
        require_at_least("size", size, 1)
        require_at_least("stride", stride, 1)
        check_memory(64 * (count or 0), f"{count} distractors", "lower count")
        space = env.observation_space
        self._noise: _Squares | _AppendedBits
        if is_image(space.spaces.get("image", space) if isinstance(space, spaces.Dict) else space):
            self._noise = _Squares(space, 6 if count is None else count, size, stride)
        else:
            self._noise = _AppendedBits(space, 32 if count is None else count)
        self.observation_space = self._noise.space
        self._rng = side_stream(None, 1)
        self._seen: Observation = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._rng = side_stream(seed, 1)
        self._noise.scatter(self._rng)
        self._seen = self._noise.cover(observation)
        return self._seen, {"state": observation} | info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._noise.drift(self._rng)
        self._seen = self._noise.cover(observation)
        return self._seen, reward, terminated, truncated, {"state": observation} | info

    def render(self) -> Any:
        """An RGB observation is its own rendering, so that films show the distractors."""
        space = self.observation_space
        rgb = is_image(space) and (space.shape or ())[2:] == (3,) and space.dtype == np.uint8
        return self._seen if rgb and self.render_mode == "rgb_array" else self.env.render()


class Mixed(gym.ObservationWrapper[Any, Any, Any]):
    """Q (x + ε) for a fixed random orthogonal Q, so that no coordinate shows the state.

    Args:
        noise: The standard deviation of the Gaussian ε.
        mixing_seed: Chooses Q.
    """

    def __init__(self, env: Env, noise: float = 0.03, mixing_seed: int = 0) -> None:
        super().__init__(env)
        size = spaces.flatdim(env.observation_space)
        check_memory(24 * size**2, f"mixing {size:,} coordinates", "use a smaller observation")
        rotation, _ = np.linalg.qr(side_stream(mixing_seed, 2).standard_normal((size, size)))
        self._rows = np.ascontiguousarray(rotation, np.float32)
        self._noise = noise
        self._rng = side_stream(None, 3)
        self._reference: tuple[Array, Array] | None = None
        self.observation_space = spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None:
            self._rng, self._reference = side_stream(seed, 3), None
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Observation) -> Observation:
        flat = np.asarray(spaces.flatten(self.env.observation_space, observation), np.float32)
        if self._reference is None:
            self._reference = flat, flat @ self._rows
        # Frames differ in few places, so only those are rotated; Q ε is distributed as ε is.
        change = flat - self._reference[0]
        moved = np.flatnonzero(change)
        noise = self._noise * self._rng.standard_normal(len(flat), np.float32)
        return self._reference[1] + change[moved] @ self._rows[moved] + noise
