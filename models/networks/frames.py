"""An encoder of single frames among distractors, scaled by the data and quick on a CPU."""

from contextlib import AbstractContextManager
from math import ceil, prod, sqrt

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...contracts.arrays import Bools
from ...envs.spaces import Space, channels_first, is_image
from .encoders import ObservationEncoder

WIDTH = 256
"""The number of features."""
_CHANNELS = 16, 32
_HEADS = 16
"""Places in an image that are attended to."""
_PLACE_RATE = 10
"""A head's taste for a place is learned this much faster, as it must grow to several nats."""
_FIRST_MAP_SIDE = 26
"""The first convolution's stride leaves about this side at most, so later ones cost the same."""
_MOST_WHITENED = 512
"""Whitening a longer vector would cost more than the rest of the network."""
_INPUT_NOISE = 0.1
"""In standard deviations. It keeps the network from recognising a vector by its distractors."""


class FrameEncoder(nn.Module):
    """`Codec` rows → `[n, WIDTH]`. Images are convolved, vectors whitened, categories embedded."""

    def __init__(self, space: Space, varying: Bools) -> None:
        super().__init__()
        self.leaves = ObservationEncoder(space, WIDTH, varying=varying, boxes=_box_encoder)
        self.hidden = nn.Linear(WIDTH, WIDTH)
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)

    def calibrate(self, rows: Tensor) -> None:
        """Scale images and vectors by a sample of flattened rows."""
        for part, columns in zip(self.leaves.parts, self.leaves.columns, strict=True):
            if isinstance(part, _Image | _Vector):
                part.calibrate(rows[:, columns].double())

    def forward(self, rows: Tensor) -> Tensor:
        features: Tensor = self.hidden(self.leaves(rows).relu()).relu()
        return features.float()


def quick_precision(device: torch.device) -> AbstractContextManager[object]:
    """bfloat16 on a CPU that has instructions for it, where it about halves the time."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", enabled=native or torch.is_autocast_enabled("cpu"))


def _box_encoder(space: spaces.Box, width: int, _frames: int) -> nn.Module:
    return (_Image if is_image(space) else _Vector)(space, width)


class _Vector(nn.Module):
    """Whitened, so that distractors of high variance do not hide the state."""

    mean: Tensor
    scale: Tensor
    rotation: Tensor

    def __init__(self, space: spaces.Box, width: int) -> None:
        super().__init__()
        size = space.low.size
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))
        self.register_buffer("rotation", torch.eye(size if size <= _MOST_WHITENED else 0))
        self.linear = nn.Linear(size, width)

    def calibrate(self, rows: Tensor) -> None:
        self.mean.copy_(rows.mean(dim=0))
        self.scale.copy_(torch.where((rows != rows[0]).any(dim=0), 1 / rows.std(dim=0), 0))
        if len(self.rotation):
            points = (rows - self.mean) * self.scale
            values, axes = torch.linalg.eigh(points.T @ points / len(points))
            self.rotation.copy_(axes / (values + 1e-3).sqrt() @ axes.T)

    def forward(self, rows: Tensor) -> Tensor:
        points = (rows.float() - self.mean) * self.scale
        if len(self.rotation):
            with torch.autocast(rows.device.type, enabled=False):
                points = points @ self.rotation
        if self.training:
            points = points + _INPUT_NOISE * torch.randn_like(points)
        features: Tensor = self.linear(points)
        return features


class _Image(nn.Module):
    """Convolutions, of which each attention head gives a place and a value (a spatial softmax).

    A dense read-out would learn the frames by heart before it found the agent in them.
    """

    mean: Tensor
    scale: Tensor
    places: Tensor

    def __init__(self, space: spaces.Box, width: int) -> None:
        super().__init__()
        self._shape = space.shape[-3:] if len(space.shape) > 2 else (*space.shape, 1)
        self._channels_first = channels_first(self._shape)
        sides = np.array(self._shape[1:] if self._channels_first else self._shape[:2])
        self.register_buffer("mean", torch.zeros(space.low.size))
        self.register_buffer("scale", torch.ones(()))
        stride = max(2, ceil(sqrt(prod(sides)) / _FIRST_MAP_SIDE))
        # Enough padding that no pixel is left over.
        padding = (stride + -sides % stride + 1) // 2
        depth, (narrow, wide) = space.low.size // prod(sides), _CHANNELS
        self.convolutions = nn.Sequential(
            nn.Conv2d(depth, narrow, 2 * stride, stride, padding.tolist()),
            nn.ReLU(inplace=True),
            nn.Conv2d(narrow, wide, 3, 2, 1),
            nn.ReLU(inplace=True),
        )
        with torch.no_grad():
            axes = [torch.linspace(-2, 2, side) for side in self._maps(self.mean[None]).shape[2:]]
        self.register_buffer("places", torch.cartesian_prod(*axes))
        self.heads = nn.Conv2d(wide, 2 * _HEADS, 1)
        self.tastes = nn.Parameter(torch.zeros(_HEADS, len(self.places)))
        self.read_out = nn.Linear(3 * _HEADS, width)

    def calibrate(self, rows: Tensor) -> None:
        self.mean.copy_(rows.mean(dim=0))
        self.scale.copy_(1 / (rows - self.mean).std().clamp(min=1e-12))

    def _maps(self, rows: Tensor) -> Tensor:
        """Of the difference from the mean image. The frames of a frame stack become channels."""
        pixels = rows.to(self.mean.dtype, copy=True).sub_(self.mean).mul_(self.scale)
        stack = pixels.view(len(rows), -1, *self._shape)
        images = (stack if self._channels_first else stack.permute(0, 1, 4, 2, 3)).flatten(1, 2)
        maps: Tensor = self.convolutions(images.contiguous(memory_format=torch.channels_last))
        return maps

    def forward(self, rows: Tensor) -> Tensor:
        heads = self.heads(self._maps(rows)).flatten(2).contiguous().float()
        scores, values = heads.chunk(2, dim=1)
        attention = (scores + _PLACE_RATE * self.tastes).softmax(dim=2)
        found = [(attention @ self.places).flatten(1), (attention * values).sum(dim=2)]
        features: Tensor = self.read_out(torch.cat(found, dim=1))
        return features
