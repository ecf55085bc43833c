"""A pair classifier trained to generalise from few labels, and trusted as far as it does."""

from collections.abc import Mapping
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from ...contracts.arrays import Floats, Ints, Tree
from ..networks.learner import Learner, seeded
from ..networks.pair_classifier import PairClassifier
from ..networks.training import fit
from .pairs import PairCounts, normalised
from .protocol import FitContext
from .unlabelled import concentration

MAX_UPDATES = 10_000
BATCH = 64
LEARNING_RATE = 3e-3
PATIENCE = 4
"""Reviews without progress on the held-out pairs, after which training stops."""
_WIDE = 300
_MOST_HELD_OUT = 2048


def predict_classes(pairs: PairCounts, context: FitContext, name: str) -> tuple[Floats, float]:
    """`[m, classes]`: p(class | pair), the pair's own labels on top of the network's prior.

    Also returns how many samples that prior is worth, as judged on held-out pairs. Where
    observations have nothing in common that is few, and the result is close to the counts.
    """
    with seeded(context.seed):
        learner = GeneralisingLearner(pairs, context)
        fit(learner, MAX_UPDATES, name, context.monitor, context.trainer)
    prior = learner.predict(learner.best, np.arange(len(pairs.source)))
    return normalised(pairs.labelled + learner.worth * prior), learner.worth


class GeneralisingLearner(Learner):
    """Minimises the cross-entropy on four pairs in five, and keeps what is best on the fifth."""

    supports_ddp = True
    updates_per_step = 40
    rows: Tensor
    ends: Tensor
    targets: Tensor
    cumulative: Tensor

    def __init__(self, pairs: PairCounts, context: FitContext) -> None:
        super().__init__()
        rows = context.rows().reshape(pairs.n_sources, -1)
        self._counts, weights = pairs.labelled, pairs.labelled.sum(axis=1)
        labelled = np.random.default_rng(context.seed).permutation(np.flatnonzero(weights))
        self._held_out = labelled[: min(len(labelled) // 5, _MOST_HELD_OUT)]
        weights[self._held_out] = 0
        varying = (rows != rows[0]).any(axis=0)
        self.network = PairClassifier(context.space, pairs.labelled.shape[1], varying=varying)
        self.best = deepcopy(self.network).requires_grad_(False)
        self.worth, self._least_loss, self._waited = 1.0, 1e300, 0
        buffers = {
            "rows": rows,
            "ends": np.stack([pairs.source, pairs.successor]),
            "targets": normalised(pairs.labelled).astype(np.float32),
            "cumulative": (weights.cumsum() / weights.sum()).astype(np.float32),
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def build_optimisers(self) -> list[Optimizer]:
        # A layer that reads every place at once memorises first, unless it is slowed: then the
        # convolutions find what holds everywhere.
        groups = [
            {"params": [weights], "lr": LEARNING_RATE * min(1, _WIDE / weights[0].numel()) ** 2}
            for weights in self.network.parameters()
        ]
        return [torch.optim.Adam(groups, fused=True)]

    def update(self) -> Mapping[str, Tensor]:
        draws = torch.rand(BATCH, device=self.device)
        batch = torch.searchsorted(self.cumulative, draws, right=True)
        logits = self.network(*self.rows[self.ends[:, batch]])
        loss = torch.nn.functional.cross_entropy(logits, self.targets[batch])
        self.descend(loss)
        return {"log_loss": loss}

    def review(self) -> Mapping[str, float]:
        if not len(self._held_out):
            self.best.load_state_dict(self.network.state_dict())
            self.finished = True
            return {}
        counts = self._counts[self._held_out]
        worth, loss = concentration(
            counts, self.predict(self.network, self._held_out), counts.sum(1)
        )
        self._waited = 0 if loss < 0.998 * self._least_loss - 0.1 else self._waited + 1
        if loss < self._least_loss:
            self.best.load_state_dict(self.network.state_dict())
            self.worth, self._least_loss = worth, loss
        self.finished = self._waited >= PATIENCE
        return {"held_out_log_loss": loss / counts.sum(), "worth": worth}

    @torch.no_grad()
    def predict(self, network: PairClassifier, pair_rows: Ints) -> Floats:
        chunks = torch.as_tensor(pair_rows, device=self.device).split(512)
        logits = torch.cat([network(*self.rows[self.ends[:, chunk]]) for chunk in chunks])
        return logits.double().softmax(dim=1).cpu().numpy()

    def memory_to_tree(self) -> Tree:
        return {"worth": self.worth, "least_loss": self._least_loss, "waited": self._waited}

    def load_memory(self, tree: Tree) -> None:
        self.worth, self._least_loss, self._waited = (
            tree["worth"],
            tree["least_loss"],
            tree["waited"],
        )
