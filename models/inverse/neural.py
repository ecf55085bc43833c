"""The neural inverse model: a pair classifier, which also names the actions of unlabelled pairs."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from ...contracts.arrays import Floats, Tree
from ...contracts.errors import InvmdpError
from ..networks.learner import seeded
from ..networks.training import fit
from .counts import count_labelled
from .generalising import predict_classes
from .learner import LEARNING_RATE, InverseLearner
from .pairs import PairCounts, normalised
from .protocol import FitContext, InverseTable
from .unlabelled import can_share_out, looks_stochastic, one_outcome_each, share_out

MAX_UPDATES = 20_000
"""A ceiling. Training usually stops far sooner, at a good fit."""
BATCH = 256
"""Large, as an exact fit needs gradients with little noise."""
GOOD_FIT = 0.03
"""Training stops once no labelled pair's B is further than this from its counts."""
CREDIBLE, NEGLIGIBLE = 0.3, 1e-3
"""Shares of a pair's likeliest action below which B is set to 0, as a softmax never gives 0.

The first holds where the labels look deterministic, and the second elsewhere.
"""
_PATIENCE, _SLOWEST_RATE = 2, 3e-5
"""The learning rate halves after this many reviews without progress. Below this rate it stops."""
_PROGRESS = 0.9
"""The mean error must fall to this share of its best for a review to count as progress."""
_LEAST_SAMPLES = 0.5
"""An action with no label in a state becomes known if the network gives it most of a sample."""


def fit_neural(pairs: PairCounts, context: FitContext) -> InverseTable:
    """Fit B under a uniform π, and tabulate it on every pair that occurred.

    Where most transitions are unlabelled, and from the same policy, B is fitted to generalise
    instead, and they are shared out among the actions by it.
    """
    if not pairs.labelled.any():
        raise InvmdpError("no transition has a known action; label at least a few")
    if pairs.unlabelled.sum() > pairs.labelled.sum() and can_share_out(pairs, context.monitor):
        suggested, _ = predict_classes(pairs, context, "inverse")
        shared = share_out(pairs, suggested, least=_LEAST_SAMPLES)
        return count_labelled(
            shared if looks_stochastic(pairs) else one_outcome_each(shared, pairs)
        )
    tries = pairs.per_source(pairs.labelled)
    # Exploration tries some actions far more often than others; re-weighting undoes that.
    weights = pairs.labelled / np.maximum(tries, 1)[pairs.source]
    with seeded(context.seed):
        learner = _FitToCounts(pairs, weights, context)
        fit(learner, MAX_UPDATES, "inverse", context.monitor, context.trainer)
    return _tabulate(pairs, learner.predict(learner.network, np.arange(len(pairs.source))), tries)


def _tabulate(pairs: PairCounts, inverse: Floats, tries: Floats) -> InverseTable:
    """The network's B as a table, with unknown actions and negligible probabilities set to 0."""
    credible = inverse >= CREDIBLE * inverse.max(axis=1, keepdims=True)
    # An action is known in a state if it was taken there, or explains an unlabelled move from it.
    known = (tries > 0) | (pairs.per_source(credible * pairs.unlabelled[:, None]) > 0)
    inverse = inverse * known[pairs.source]
    least = (NEGLIGIBLE if looks_stochastic(pairs) else CREDIBLE) * inverse.max(
        axis=1, keepdims=True
    )
    inverse = normalised(np.where(inverse >= least, inverse, 0))
    policy = normalised((pairs.per_source(inverse) > 0).astype(float))
    samples = pairs.labelled.sum(axis=1) + pairs.unlabelled
    return InverseTable(pairs.source, pairs.successor, inverse, policy, samples)


class _FitToCounts(InverseLearner):
    """Trains until the network reproduces every labelled pair, drawing the worst fits most."""

    attention: Tensor
    """`[m]`: each pair's weight in the draw of a batch."""

    def __init__(self, pairs: PairCounts, weights: Floats, context: FitContext) -> None:
        super().__init__(pairs, weights, context)
        self._labelled = np.flatnonzero(weights.any(axis=1))
        self._errors: list[float] = []
        """The mean error at each review since the learning rate last fell."""
        self.register_buffer("attention", torch.tensor(weights.any(axis=1), dtype=torch.float32))

    def build_optimisers(self) -> list[Optimizer]:
        return [torch.optim.Adam(self.parameters(), LEARNING_RATE, fused=True)]

    def draw(self) -> Tensor:
        draws = self.attention.sum() * torch.rand(BATCH, device=self.device)
        return torch.searchsorted(self.attention.cumsum(0), draws).clamp(max=len(self.targets) - 1)

    def describe(self, batch: Tensor) -> Mapping[str, Tensor]:
        return {"best_possible": torch.special.entr(self.targets[batch]).sum(dim=1).mean()}

    def review(self) -> Mapping[str, float]:
        wanted = self.targets[self._labelled].cpu().numpy()
        errors = np.abs(self.predict(self.network, self._labelled) - wanted).max(axis=1)
        # Rare transitions, such as opening a door, matter as much as the rest: draw misfits more.
        self.attention[self._labelled] = self.attention.new_tensor(errors + errors.mean())
        self._errors.append(float(errors.mean()))
        settings = self.optimisers[0].param_groups[0]
        if min(self._errors[-_PATIENCE:]) > _PROGRESS * min(
            self._errors[:-_PATIENCE], default=np.inf
        ):
            settings["lr"], self._errors = settings["lr"] / 2, []
        self.finished = bool(errors.max() < GOOD_FIT or settings["lr"] < _SLOWEST_RATE)
        return {"worst_error": float(errors.max())}

    def memory_to_tree(self) -> Tree:
        return {"errors": self._errors}

    def load_memory(self, tree: Tree) -> None:
        self._errors = tree["errors"]
