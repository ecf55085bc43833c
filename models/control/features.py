"""Observations as feature vectors of about unit scale, whatever their units."""

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...contracts.arrays import Array
from ...envs.codec import Codec
from ...envs.spaces import Space, is_image
from ..networks.encoders import ObservationEncoder

_ENCODED_SIZE = 50
"""Features of an image or of categories, as is usual in pixel-based control."""
_CLIP = 10.0
"""In standard deviations. An entry that was constant must not explode when it first moves."""


class ObservationFeatures(nn.Module):
    """`Codec` rows → `[n, size]`.

    Vectors are standardised by what `observe` has been shown, since declared bounds are often
    infinite or far too wide. Images and categories pass through a learned encoder.
    """

    vector_columns: Tensor
    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, space: Space) -> None:
        super().__init__()
        codec = Codec(space)
        is_vector = np.zeros(codec.size, bool)
        for leaf in codec.leaves:
            is_vector[leaf.columns] = isinstance(leaf.space, spaces.Box) and not is_image(
                leaf.space
            )
        self.size = int(is_vector.sum())
        self.register_buffer("vector_columns", torch.tensor(np.flatnonzero(is_vector)), False)
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("variance", torch.ones(self.size))
        self.encoder: nn.Module | None = None
        if not is_vector.all():
            encoder = ObservationEncoder(space, _ENCODED_SIZE, varying=~is_vector)
            self.encoder = nn.Sequential(encoder, nn.LayerNorm(_ENCODED_SIZE), nn.Tanh())
            self.size += _ENCODED_SIZE

    def observe(self, rows: Array) -> None:
        """Merge these rows into the running mean and variance."""
        flat = rows.reshape(len(rows), -1)[:, self.vector_columns.cpu().numpy()]
        mean, variance = (
            self.mean.new_tensor(x) for x in (flat.mean(0, float), flat.var(0, float))
        )
        self.count += len(rows)
        share, shift = len(rows) / self.count, mean - self.mean
        self.mean += share * shift
        self.variance.copy_((1 - share) * (self.variance + share * shift**2) + share * variance)

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.reshape(len(rows), -1)
        vectors = rows if self.encoder is None else rows[:, self.vector_columns]
        scaled = (vectors.float() - self.mean) * (self.variance + 1e-16).rsqrt()
        scaled = scaled.clamp(-_CLIP, _CLIP)
        if self.encoder is None:
            return scaled
        return torch.cat([scaled, self.encoder(rows).float()], dim=1)
