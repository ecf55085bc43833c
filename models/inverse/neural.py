"""The neural inverse model: a pair classifier, which also names the actions of unlabelled pairs."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from ...contracts.arrays import Floats, Ints, Tree
from ...contracts.errors import InvmdpError
from ..networks.learner import Learner, seeded
from ..networks.pair_classifier import PairClassifier
from ..networks.training import fit
from .counts import count_labelled
from .generalising import predict_classes
from .pairs import PairCounts, normalised
from .protocol import FitContext, InverseTable
from .unlabelled import can_share_out, one_outcome_each, share_out, shows_chance

MAX_UPDATES = 20_000
BATCH = 256
LEARNING_RATE = 3e-3
GOOD_FIT = 0.03
"""Training stops once no labelled pair's B is further than this from its counts."""
CREDIBLE, NEGLIGIBLE = 0.3, 1e-3
"""A softmax never says "impossible", so B is cut off, at these shares of a pair's likeliest action:
the first where the labels show no chance at work, and the second elsewhere."""
_PATIENCE, _SLOWEST_RATE = 2, 3e-5


def fit_neural(pairs: PairCounts, context: FitContext) -> InverseTable:
    """Fit B under a uniform π, and tabulate it on every pair that occurred.

    Where most transitions are unlabelled, and from the same policy, B is fitted to generalise
    instead, and they are shared out among the actions by it.
    """
    if not pairs.labelled.any():
        raise InvmdpError("no transition has a known action; label at least a few")
    if pairs.unlabelled.sum() > pairs.labelled.sum() and can_share_out(pairs, context.monitor):
        suggested, _ = predict_classes(pairs, context, "inverse")
        shared = share_out(pairs, suggested, least=0.5)
        return count_labelled(shared if shows_chance(pairs) else one_outcome_each(shared, pairs))
    tries = pairs.per_source(pairs.labelled)
    # Exploration tries some actions far more often than others; re-weighting undoes that.
    weights = pairs.labelled / np.maximum(tries, 1)[pairs.source]
    with seeded(context.seed):
        learner = InverseLearner(pairs, weights, context)
        fit(learner, MAX_UPDATES, "inverse", context.monitor, context.trainer)
    return _tabulate(pairs, learner.predict(np.arange(len(pairs.source))), tries)


def _tabulate(pairs: PairCounts, inverse: Floats, tries: Floats) -> InverseTable:
    credible = inverse >= CREDIBLE * inverse.max(axis=1, keepdims=True)
    # An action is known in a state if it was taken there, or explains an unlabelled move from it.
    known = (tries > 0) | (pairs.per_source(credible * pairs.unlabelled[:, None]) > 0)
    inverse = inverse * known[pairs.source]
    least = (NEGLIGIBLE if shows_chance(pairs) else CREDIBLE) * inverse.max(axis=1, keepdims=True)
    inverse = normalised(np.where(inverse >= least, inverse, 0))
    policy = normalised((pairs.per_source(inverse) > 0).astype(float))
    samples = pairs.labelled.sum(axis=1) + pairs.unlabelled
    return InverseTable(pairs.source, pairs.successor, inverse, policy, samples)


class InverseLearner(Learner):
    """Minimises the cross-entropy of p(a | s, s') on the labelled pairs."""

    supports_ddp = True
    rows: Tensor
    ends: Tensor
    targets: Tensor
    attention: Tensor

    def __init__(self, pairs: PairCounts, weights: Floats, context: FitContext) -> None:
        super().__init__()
        rows = context.rows().reshape(pairs.n_sources, -1)
        varying = (rows != rows[0]).any(axis=0)
        self.network = PairClassifier(context.space, weights.shape[1], varying=varying)
        self._labelled = np.flatnonzero(weights.any(axis=1))
        self._errors: list[float] = []
        """The mean error at each review since the learning rate last fell."""
        self.register_buffer("rows", torch.tensor(rows), persistent=False)
        ends = torch.tensor(np.stack([pairs.source, pairs.successor]))
        self.register_buffer("ends", ends, persistent=False)
        targets = torch.tensor(normalised(weights), dtype=torch.float32)
        self.register_buffer("targets", targets, persistent=False)
        self.register_buffer("attention", torch.tensor(weights.any(axis=1), dtype=torch.float32))

    def build_optimisers(self) -> list[Optimizer]:
        return [torch.optim.Adam(self.parameters(), LEARNING_RATE, fused=True)]

    def update(self) -> Mapping[str, Tensor]:
        batch = torch.searchsorted(
            self.attention.cumsum(0), self.attention.sum() * torch.rand(BATCH, device=self.device)
        ).clamp(max=len(self.targets) - 1)
        targets = self.targets[batch]
        loss = torch.nn.functional.cross_entropy(self._logits(batch), targets)
        self.descend(loss)
        return {"log_loss": loss, "best_possible": torch.special.entr(targets).sum(dim=1).mean()}

    def review(self) -> Mapping[str, float]:
        wanted = self.targets[self._labelled].cpu().numpy()
        errors = np.abs(self.predict(self._labelled) - wanted).max(axis=1)
        # Rare transitions, such as opening a door, matter as much as the rest: dwell on misfits.
        self.attention[self._labelled] = self.attention.new_tensor(errors + errors.mean())
        self._errors.append(float(errors.mean()))
        settings = self.optimisers[0].param_groups[0]
        if min(self._errors[-_PATIENCE:]) > 0.9 * min(self._errors[:-_PATIENCE], default=np.inf):
            settings["lr"], self._errors = settings["lr"] / 2, []
        self.finished = bool(errors.max() < GOOD_FIT or settings["lr"] < _SLOWEST_RATE)
        return {"worst_error": float(errors.max())}

    def memory_to_tree(self) -> Tree:
        return {"errors": self._errors}

    def load_memory(self, tree: Tree) -> None:
        self._errors = tree["errors"]

    @torch.no_grad()
    def predict(self, pair_rows: Ints) -> Floats:
        chunks = torch.as_tensor(pair_rows, device=self.device).split(2048)
        logits = torch.cat([self._logits(chunk) for chunk in chunks])
        return logits.double().softmax(dim=1).cpu().numpy()

    def _logits(self, pair_rows: Tensor) -> Tensor:
        logits: Tensor = self.network(*self.rows[self.ends[:, pair_rows]])
        return logits
