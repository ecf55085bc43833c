"""An encoder chosen from the observation space, for one observation or for a pair."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...contracts.arrays import Array, Bools
from ...contracts.limits import LARGEST_BOUND
from ...envs.codec import Codec
from ...envs.spaces import Space, channels_first, is_image

BoxEncoder: TypeAlias = Callable[[spaces.Box, int, int], nn.Module]
"""Builds the encoder of a Box, from its width and its number of frames."""

_MAX_ONE_HOT = 1024
"""Up to this many categories a dense product is faster than an embedding lookup."""
_BYTE_VALUES = 256
_MAX_SIDE = 16
"""Strided convolutions halve an image until it is this small, so that the read-out stays small."""
_LEAST_CONVOLUTIONS = 2
"""Two 3×3 layers see a cell together with its neighbours' neighbours."""


def mlp(*sizes: int) -> nn.Sequential:
    """Linear layers of these sizes with a ReLU between each two."""
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class ObservationEncoder(nn.Module):
    """`Codec` rows `[n, *shape]`, of any dtype → features `[n, width]`, before any activation.

    Categories are embedded, images convolved, and vectors scaled by their bounds.

    Args:
        paired: Encode two observations together, with what changed between them.
        varying: Which columns of a flattened row ever vary; constant categories are skipped.
        boxes: Replaces the usual encoders of images and vectors.
    """

    def __init__(
        self,
        space: Space,
        width: int,
        paired: bool = False,
        varying: Bools | None = None,
        boxes: BoxEncoder | None = None,
    ) -> None:
        super().__init__()
        codec = Codec(space)
        varying = np.ones(codec.size, bool) if varying is None else varying
        leaves = [leaf for leaf in codec.leaves if varying[leaf.columns].any()] or codec.leaves[:1]
        self.columns = [leaf.columns for leaf in leaves]
        self.parts = nn.ModuleList(
            _encoder_for(leaf.space, width, 1 + paired, varying[leaf.columns], boxes)
            for leaf in leaves
        )

    def forward(self, *batches: Tensor) -> Tensor:
        rows = [batch.reshape(len(batch), -1) for batch in batches]
        features: list[Tensor] = [
            part(*(row[:, columns] for row in rows))
            for part, columns in zip(self.parts, self.columns, strict=True)
        ]
        return sum(features[1:], features[0])


def _encoder_for(
    space: Space, width: int, frames: int, varying: Bools, boxes: BoxEncoder | None
) -> nn.Module:
    match space:
        case spaces.Box():
            return (boxes or (_Images if is_image(space) else _Vectors))(space, width, frames)
        case spaces.Discrete():
            sizes, starts = np.array([space.n]), np.array([space.start])
        case spaces.MultiDiscrete():
            sizes, starts = space.nvec.ravel(), space.start.ravel()
        case spaces.Text():
            return _Characters(width)
        case _:
            sizes, starts = np.full(len(varying), 2), np.zeros(len(varying), int)
    kept = np.flatnonzero(varying) if varying.any() else np.zeros(1, int)
    return _Categories(kept, sizes[kept].astype(int), starts[kept].astype(int), width, frames)


class _Categories(nn.Module):
    kept: Tensor
    offsets: Tensor

    def __init__(self, kept: Array, sizes: Array, starts: Array, width: int, frames: int) -> None:
        super().__init__()
        first_rows = np.cumsum(np.tile(sizes, frames)) - np.tile(sizes + starts, frames)
        self.register_buffer("kept", torch.as_tensor(kept), persistent=False)
        self.register_buffer("offsets", torch.as_tensor(first_rows), persistent=False)
        scale = (frames * len(kept)) ** -0.5
        self.table = nn.Parameter(scale * torch.randn(frames * int(sizes.sum()), width))
        self.changes = nn.Linear(len(kept), width) if frames > 1 else None

    def forward(self, *frames: Tensor) -> Tensor:
        codes = [frame[:, self.kept].long() for frame in frames]
        rows = torch.cat(codes, dim=1) + self.offsets
        if len(self.table) <= _MAX_ONE_HOT:
            features = self.table.new_zeros(len(rows), len(self.table)).scatter_(1, rows, 1.0)
            features = features @ self.table
        else:
            features = nn.functional.embedding_bag(rows, self.table, mode="sum")
        if self.changes is not None:
            features = features + self.changes((codes[0] != codes[1]).to(self.table.dtype))
        return features


class _Characters(nn.Module):
    """A bag of the text's characters: enough to tell a handful of sentences apart."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bag = nn.EmbeddingBag(_BYTE_VALUES, width, mode="mean", padding_idx=0)

    def forward(self, *frames: Tensor) -> Tensor:
        features: Tensor = self.bag(frames[0].long())
        return features


class _Scaled(nn.Module):
    """Maps a Box to [−1, 1] where it is bounded, and a later frame to its change."""

    centre: Tensor
    radius: Tensor

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        bounded = (low > -LARGEST_BOUND) & (high < LARGEST_BOUND) & (high > low)
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        self.register_buffer("centre", torch.tensor((high + low) / 2).float(), persistent=False)
        self.register_buffer("radius", torch.tensor((high - low) / 2).float(), persistent=False)

    def forward(self, *frames: Tensor) -> list[Tensor]:
        first, *later = ((frame.float() - self.centre) / self.radius for frame in frames)
        return [first, *(frame - first for frame in later)]


class _Vectors(nn.Module):
    def __init__(self, space: spaces.Box, width: int, frames: int) -> None:
        super().__init__()
        self.scaled = _Scaled(space)
        self.linear = nn.Linear(frames * space.low.size, width)

    def forward(self, *frames: Tensor) -> Tensor:
        features: Tensor = self.linear(torch.cat(self.scaled(*frames), dim=1))
        return features


class _Images(nn.Module):
    """Convolutions, read out both by place and, through a maximum, regardless of place."""

    def __init__(self, space: spaces.Box, width: int, frames: int, channels: int = 32) -> None:
        super().__init__()
        self.scaled = _Scaled(space)
        self._shape = space.shape[-3:] if len(space.shape) > 2 else (1, *space.shape)
        self._channels_first = len(space.shape) == 2 or channels_first(self._shape)
        _, side, breadth = self._shape if self._channels_first else np.roll(self._shape, 1).tolist()
        layers: list[nn.Module] = []
        depth = frames * space.low.size // (side * breadth)
        while side > _MAX_SIDE or len(layers) < 2 * _LEAST_CONVOLUTIONS:
            stride = 2 if side > _MAX_SIDE else 1
            layers += [nn.Conv2d(depth, channels, 2 + stride, stride, padding=1), nn.ReLU()]
            depth, side = channels, side // stride
        self.convolutions = nn.Sequential(*layers)
        with torch.no_grad():
            cells = self._maps(*[torch.zeros(1, space.low.size)] * frames).numel()
        self.by_place = nn.Linear(cells, width)
        self.anywhere = nn.Linear(channels, width)

    def _maps(self, *frames: Tensor) -> Tensor:
        """The frames of a pair, and those that a frame stack holds, all become channels."""
        stack = torch.cat(self.scaled(*frames), dim=1).reshape(len(frames[0]), -1, *self._shape)
        images = stack if self._channels_first else stack.permute(0, 1, 4, 2, 3)
        maps: Tensor = self.convolutions(images.flatten(1, 2))
        return maps

    def forward(self, *frames: Tensor) -> Tensor:
        maps = self._maps(*frames)
        features: Tensor = self.by_place(maps.flatten(1)) + self.anywhere(maps.amax(dim=(2, 3)))
        return features
