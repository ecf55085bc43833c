"""The neural inverse learner: a classifier of the action between two observations."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts.arrays import Array, Floats, Ints
from ..networks.learner import Learner
from ..networks.pair_classifier import PairClassifier
from .pairs import PairCounts, normalised
from .protocol import FitContext

LEARNING_RATE = 3e-3
"""Adam's rate at the start: high, as the network is small."""
_CHUNK = 512
"""Pairs predicted at once, which bounds the memory that images take."""


class InverseLearner(Learner):
    """Minimises the cross-entropy −Σ_c B(c | s, s') log q(c | s, s') over the labelled pairs.

    The two states may be any number of steps apart, and a class c may be an action or a sequence
    of them. Subclasses say which pairs to `draw`, and when to stop.

    Args:
        weights: `[m, classes]`: each pair's labels, which are normalised to give B.
    """

    supports_ddp = True
    rows: Tensor
    """`[d, size]`: the flattened `Codec` row of each state."""
    ends: Tensor
    """`[2, m]`: each pair's first and last state."""
    targets: Tensor

    def __init__(self, pairs: PairCounts, weights: Floats, context: FitContext) -> None:
        super().__init__()
        rows = context.rows().reshape(pairs.n_sources, -1)
        varying = (rows != rows[0]).any(axis=0)
        self.network = PairClassifier(context.space, weights.shape[1], varying=varying)
        self.hold("rows", rows)
        self.hold("ends", np.stack([pairs.source, pairs.successor]))
        self.hold("targets", normalised(weights).astype(np.float32))

    def hold(self, name: str, data: Array) -> None:
        """Keep training data on the learner's device. Checkpoints hold only a checksum of it."""
        self.register_buffer(name, torch.tensor(data), persistent=False)

    def draw(self) -> Tensor:
        """The pairs of the next batch, by number."""
        raise NotImplementedError

    def update(self) -> Mapping[str, Tensor]:
        batch = self.draw()
        loss = nn.functional.cross_entropy(self._logits(self.network, batch), self.targets[batch])
        self.descend(loss)
        return {"log_loss": loss, **self.describe(batch)}

    def describe(self, batch: Tensor) -> Mapping[str, Tensor]:
        """Further metrics of a batch."""
        return {}

    @torch.no_grad()
    def predict(self, network: PairClassifier, pair_rows: Ints) -> Floats:
        """`[n, classes]`: q(c | s, s') for these pairs, by `self.network` or by a copy of it."""
        chunks = torch.as_tensor(pair_rows, device=self.device).split(_CHUNK)
        logits = torch.cat([self._logits(network, chunk) for chunk in chunks])
        return logits.double().softmax(dim=1).cpu().numpy()

    def _logits(self, network: PairClassifier, pair_rows: Tensor) -> Tensor:
        logits: Tensor = network(*self.rows[self.ends[:, pair_rows]])
        return logits
