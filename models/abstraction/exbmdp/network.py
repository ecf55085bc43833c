"""A trained network's output, as features."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from ....contracts.arrays import Array, Bools, Floats, Ints, Tree
from ....envs.spaces import Space
from ...networks.encoders import ObservationEncoder, mlp
from ...networks.frames import FrameEncoder
from ...networks.learner import seeded
from ...networks.tensors import load_weights, weights_to_tree

_CHUNK = 256
"""Frames encoded at once, which bounds the memory."""
_ATTENTION_FRAMES, _ATTENTION_GROUPS = 32, 648
"""Importance takes a pass over these frames for each group of entries, so both are few."""


@dataclass(frozen=True)
class NeuralFeatures:
    network: nn.Module
    varying: Bools | None
    """As `FrameEncoder` takes it; `None` for a network that the first release saved."""
    whitening: Floats | None = None
    """`[size + 1, d]`, for such a network alone: the centre is subtracted in the last row."""
    kind = "neural"

    @torch.no_grad()
    def __call__(self, rows: Array) -> Array:
        flat = rows.reshape(len(rows), -1)
        if self.whitening is not None:
            flat = flat.astype(np.float32) @ self.whitening[:-1] + self.whitening[-1]
        chunks = (torch.tensor(flat[i : i + _CHUNK]) for i in range(0, len(rows), _CHUNK))
        return torch.cat([self.network(chunk) for chunk in chunks]).numpy()

    def attention(self, rows: Array, columns: Ints, weights: Floats) -> Floats:
        """Permutation importance: how far the output moves when some entries are swapped."""
        flat = rows[:: -(-len(rows) // _ATTENTION_FRAMES)].reshape(-1, rows[0].size)
        embedding, saliency = self(flat)[:, columns] @ weights, np.zeros(flat.shape[1], np.float32)
        groups = np.array_split(np.arange(len(saliency)), min(len(saliency), _ATTENTION_GROUPS))
        for group in groups:
            swapped = flat.copy()
            swapped[:, group] = np.roll(flat[:, group], 1, axis=0)
            saliency[group] = np.sqrt(
                ((self(swapped)[:, columns] @ weights - embedding) ** 2).mean()
            )
        return saliency

    def to_tree(self) -> Tree:
        own = {"varying": self.varying, "whitening": self.whitening}
        return own | {"kind": self.kind, "weights": weights_to_tree(self.network)}

    @classmethod
    def from_tree(cls, tree: Tree, space: Space) -> "NeuralFeatures":
        varying, whitening = tree.get("varying"), tree["whitening"]
        with seeded(0):
            if varying is None:
                network = _released_network(space, whitening)
            else:
                network = FrameEncoder(space, varying)
        load_weights(network, tree["weights"])
        return cls(network.eval(), varying, whitening)


def _released_network(space: Space, whitening: Floats | None) -> nn.Module:
    width, outputs = 256, 64
    first = (
        ObservationEncoder(space, width)
        if whitening is None
        else nn.Linear(whitening.shape[1], width)
    )
    return nn.Sequential(first, nn.ReLU(), mlp(width, width, outputs), nn.LayerNorm(outputs))
