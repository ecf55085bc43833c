"""Box actions as flat vectors in [−1, 1], and back."""

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Floats
from ...contracts.errors import InvmdpError
from ...contracts.limits import LARGEST_BOUND
from ...envs.spaces import Space, describe


class ActionScale:
    """An affine map from each of a Box's intervals to [−1, 1]. Leading axes are batch axes."""

    def __init__(self, space: Space) -> None:
        if not isinstance(space, spaces.Box) or space.dtype is None or space.dtype.kind != "f":
            raise InvmdpError(
                f"this needs Box actions of floats, but the env has {describe(space)}; "
                "for Discrete actions use `invmdp plan` or `invmdp skills`"
            )
        self.space = space
        self._low, self._high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        if max(-self._low.min(), self._high.max()) > LARGEST_BOUND:
            raise InvmdpError(
                f"actions must be bounded, but run from {self._low.min():g} to "
                f"{self._high.max():g}; give the env's action space finite bounds"
            )
        self.size = len(self._low)
        self._centre, self._radius = (self._high + self._low) / 2, (self._high - self._low) / 2

    def to_env(self, unit: Floats) -> Array:
        """`[..., size]` in [−1, 1] → `[..., *space.shape]`, always inside the space."""
        actions: Floats = np.clip(self._centre + self._radius * unit, self._low, self._high)
        return actions.astype(self.space.dtype).reshape((*unit.shape[:-1], *self.space.shape))

    def to_unit(self, actions: Array) -> Floats:
        """The reverse of `to_env`. An interval of no width maps to 0."""
        batch = actions.shape[: actions.ndim - len(self.space.shape)]
        offsets = actions.reshape((*batch, self.size)) - self._centre
        unit: Floats = np.clip(offsets / np.where(self._radius > 0, self._radius, 1), -1, 1)
        return unit.astype(np.float32)
