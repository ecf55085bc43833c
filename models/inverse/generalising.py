"""Training the inverse learner to generalise from few labels, and using it as a prior."""

from collections.abc import Mapping
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from ...contracts.arrays import Floats, Tree
from ..networks.learner import seeded
from ..networks.training import fit
from .learner import LEARNING_RATE, InverseLearner
from .pairs import PairCounts, normalised
from .protocol import FitContext
from .unlabelled import concentration

MAX_UPDATES = 10_000
"""A ceiling. Early stopping usually comes first."""
BATCH = 64
"""Small, as there may be only a few hundred labelled pairs."""
PATIENCE = 4
"""Reviews without progress on the held-out pairs, after which training stops."""
_WIDE = 300
"""A layer with more inputs than this learns more slowly, by the square of the ratio."""
_MOST_HELD_OUT = 2048
"""Keeps a review quick."""
_FOLDS = 5
"""One labelled pair in this many is held out."""
_PROGRESS, _LEAST_GAIN = 0.998, 0.1
"""Progress is a fall to this share of the best total loss, and by this many nats more."""
_NO_LOSS_YET = 1e300
"""Stands for infinity, which a checkpoint's JSON cannot hold."""


def predict_classes(pairs: PairCounts, context: FitContext, name: str) -> tuple[Floats, float]:
    """`[m, classes]`: p(c | pair) = (N(pair, c) + α q(c | pair)) / (N(pair) + α), and α.

    N counts the labels and q is the network. The number of samples α that q is worth is fitted on
    held-out pairs. Where observations have nothing in common it is small, and the counts decide.
    """
    with seeded(context.seed):
        learner = _FitToGeneralise(pairs, context)
        fit(learner, MAX_UPDATES, name, context.monitor, context.trainer)
    prior = learner.predict(learner.best, np.arange(len(pairs.source)))
    return normalised(pairs.labelled + learner.prior_samples * prior), learner.prior_samples


class _FitToGeneralise(InverseLearner):
    """Trains on most labelled pairs, and keeps the weights that predict the others best."""

    updates_per_step = 40
    """Reviews are frequent, since a network soon overfits few labels."""
    cumulative: Tensor
    """`[m]`: the distribution function from which training pairs are drawn."""

    def __init__(self, pairs: PairCounts, context: FitContext) -> None:
        super().__init__(pairs, pairs.labelled, context)
        self._counts, weights = pairs.labelled, pairs.labelled.sum(axis=1)
        labelled = np.random.default_rng(context.seed).permutation(np.flatnonzero(weights))
        self._held_out = labelled[: min(len(labelled) // _FOLDS, _MOST_HELD_OUT)]
        weights[self._held_out] = 0
        self.hold("cumulative", (weights.cumsum() / weights.sum()).astype(np.float32))
        self.best = deepcopy(self.network).requires_grad_(False)
        self.prior_samples, self._least_loss, self._waited = 1.0, _NO_LOSS_YET, 0

    def build_optimisers(self) -> list[Optimizer]:
        # A layer that reads every place at once memorises first, unless it is slowed: then the
        # convolutions find what holds everywhere.
        groups = [
            {"params": [weights], "lr": LEARNING_RATE * min(1, _WIDE / weights[0].numel()) ** 2}
            for weights in self.network.parameters()
        ]
        return [torch.optim.Adam(groups, fused=True)]

    def draw(self) -> Tensor:
        draws = torch.rand(BATCH, device=self.device)
        return torch.searchsorted(self.cumulative, draws, right=True)

    def review(self) -> Mapping[str, float]:
        if not len(self._held_out):
            self.best.load_state_dict(self.network.state_dict())
            self.finished = True
            return {}
        counts = self._counts[self._held_out]
        prior_samples, loss = concentration(
            counts, self.predict(self.network, self._held_out), counts.sum(1)
        )
        progress = loss < _PROGRESS * self._least_loss - _LEAST_GAIN
        self._waited = 0 if progress else self._waited + 1
        if loss < self._least_loss:
            self.best.load_state_dict(self.network.state_dict())
            self.prior_samples, self._least_loss = prior_samples, loss
        self.finished = self._waited >= PATIENCE
        return {"held_out_log_loss": loss / counts.sum(), "worth": prior_samples}

    def memory_to_tree(self) -> Tree:
        return {"worth": self.prior_samples, "least_loss": self._least_loss, "waited": self._waited}

    def load_memory(self, tree: Tree) -> None:
        self.prior_samples, self._least_loss, self._waited = (
            tree["worth"],
            tree["least_loss"],
            tree["waited"],
        )
