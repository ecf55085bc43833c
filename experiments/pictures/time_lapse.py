"""Filming the whole of an episode, however long it is."""

from typing import Any, SupportsFloat

import gymnasium as gym

from ...agents.episodes import MAX_FRAMES
from ...contracts.arrays import Array, Observation


class TimeLapse(gym.Wrapper[Any, Any, Any, Any]):
    """Whenever there are too many frames, every other one is dropped, and half as many follow."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        first = self.env.reset(seed=seed, options=options)
        self._frames: list[Any] = [self.render()]
        self._steps, self._stride = 0, 1
        return first

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self._steps += 1
        if self._steps % self._stride == 0:
            self._frames.append(self.render())
        if len(self._frames) >= MAX_FRAMES:
            self._frames, self._stride = self._frames[::2], 2 * self._stride
        return result

    def frames(self) -> list[Array]:
        """Those of the latest episode, up to its last step."""
        last: list[Any] = [self.render()] if self._steps % self._stride else []
        return self._frames + last
