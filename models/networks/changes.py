"""Encoders of a step between two Boxes, which scale it by the data and attend to what changed."""

from math import ceil, prod

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...envs.spaces import channels_first, is_image

_PATCHES = 16
"""An image is cut into at most this many patches a side, so that its size adds little work."""
_PATCH_SIDE = 4
"""Larger patches are averaged down to this many pixels a side."""
_CHANNELS = 32, 64
"""Of the patches, and of the layers that compare neighbouring ones."""


class ChangeEncoder(nn.Module):
    """Standardises the first observation, and divides the change by its usual size.

    A Box's bounds will not do: a step may move a thousandth of its range.
    """

    mean: Tensor
    scale: Tensor
    change_scale: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        for name in ("mean", "scale", "change_scale"):
            self.register_buffer(name, torch.zeros(shape))

    @staticmethod
    def of(space: spaces.Box, width: int, _frames: int) -> "ChangeEncoder":
        return (_ImageChanges if is_image(space) else _VectorChanges)(space, width)

    def arranged(self, rows: Tensor) -> Tensor:
        """Flat rows as floats `[n, channels, ...]`. Each channel has its own scale."""
        return rows.float()

    def calibrate(self, first: Tensor, last: Tensor) -> None:
        """Take the scales from a sample of steps. A channel that is constant in it is ignored."""
        first, last = (self.arranged(rows).transpose(0, 1).flatten(1) for rows in (first, last))
        both, change = torch.cat([first, last], dim=1), last - first
        spread, constant = both.std(dim=1), (both == both[:, :1]).all(dim=1)
        size = (change.square().sum(dim=1) / change.count_nonzero(dim=1)).sqrt()
        size = torch.where(size > 0, size, spread)
        self.mean.copy_(both.mean(dim=1).view_as(self.mean))
        for buffer, unit in ((self.scale, spread), (self.change_scale, size)):
            buffer.copy_(torch.where(constant, 0, 1 / unit).view_as(buffer))

    def scaled(self, first: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
        first, last = self.arranged(first), self.arranged(last)
        return (first - self.mean) * self.scale, (last - first) * self.change_scale


class _VectorChanges(ChangeEncoder):
    def __init__(self, space: spaces.Box, width: int) -> None:
        super().__init__(space.low.size)
        self.linear = nn.Linear(2 * space.low.size, width)

    def forward(self, first: Tensor, last: Tensor) -> Tensor:
        features: Tensor = self.linear(torch.cat(self.scaled(first, last), dim=1))
        return features


class _ImageChanges(ChangeEncoder):
    """Convolutions that are read out regardless of place, so that one layout teaches the rest.

    The changed patches have a read-out of their own, as a step may touch a few pixels only.
    """

    def __init__(self, space: spaces.Box, width: int) -> None:
        shape = space.shape[-3:] if len(space.shape) > 2 else (1, *space.shape)
        leading = len(space.shape) == 2 or channels_first(shape)
        sides = np.array(shape[1:] if leading else shape[:2])
        depth = space.low.size // prod(sides)
        super().__init__(depth, 1, 1)
        self._shape, self._channels_first = shape, leading
        self._shrink = ceil(sides.max() / (_PATCHES * _PATCH_SIDE))
        self._patch = _PATCH_SIDE if sides.max() > 2 * _PATCHES else ceil(sides.max() / _PATCHES)
        self._stride = 2 if self._patch > 1 else 1
        narrow, wide = _CHANNELS
        self.patches = nn.Conv2d(2 * depth, narrow, self._patch, self._patch)
        self.tiles = nn.Conv2d(narrow, wide, self._stride, self._stride)
        self.near = nn.Conv2d(wide, narrow, 3, padding=1)
        self.far = nn.Conv2d(narrow, wide, 3, padding=1)
        self.read_out = nn.Linear(3 * wide, width)
        for layer in (self.patches, self.tiles, self.near, self.far):
            nn.init.kaiming_normal_(layer.weight)

    def arranged(self, rows: Tensor) -> Tensor:
        """The frames that a frame stack holds become channels."""
        stack = rows.reshape(len(rows), -1, *self._shape)
        images = (stack if self._channels_first else stack.permute(0, 1, 4, 2, 3)).flatten(1, 2)
        images = images.float().contiguous(memory_format=torch.channels_last)
        if self._shrink == 1:
            return images
        return nn.functional.avg_pool2d(images, self._shrink, ceil_mode=True)

    def forward(self, first: Tensor, last: Tensor) -> Tensor:
        images, change = self.scaled(first, last)
        tile = self._patch * self._stride
        inputs = torch.cat([images, change], dim=1)
        rows, columns = (-side % tile for side in images.shape[2:])
        if rows or columns:
            inputs = nn.functional.pad(inputs, (0, columns, 0, rows))
        maps = self.tiles(self.patches(inputs).relu()).relu()
        maps = (maps + self.far(self.near(maps).relu())).relu()
        changed = nn.functional.avg_pool2d(change.abs(), tile, ceil_mode=True)
        changed = changed.amax(dim=1, keepdim=True)
        changed = changed / changed.amax(dim=(2, 3), keepdim=True).clamp(min=1e-6)
        there = maps * changed
        pooled = [_largest(maps), _largest(there), there.sum(dim=(2, 3)) / 4]
        features: Tensor = self.read_out(torch.cat(pooled, dim=1))
        return features


def _largest(maps: Tensor) -> Tensor:
    return nn.functional.adaptive_max_pool2d(maps, 1).flatten(1)
