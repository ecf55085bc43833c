"""The neural inverse learner: a classifier of the action between two observations."""

from collections.abc import Mapping
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.optim import Optimizer

from ...contracts.arrays import Array, Bools, Floats, Ints, Tree
from ..networks.learner import Learner
from ..networks.pair_classifier import StepClassifier
from .impossible import half_moves, novelty, unseen_pairs, with_fake_images
from .pairs import PairCounts, normalised
from .protocol import FitContext
from .unlabelled import concentration, estimate_policy

LEARNING_RATE = 2e-3
"""Adam's rate: high, as the network is small."""
BATCH, UNSEEN_BATCH = 40, 24
"""Pairs that occurred and that did not. Small, as there may be only a few hundred labels."""
PATIENCE, _PATIENT_SHARE = 8, 0.4
"""Training stops after this many reviews without progress, or this share of all if that is more."""
_PROGRESS, _LEAST_GAIN = 0.998, 0.1
"""Progress is a fall to this share of the best total loss, and by this many nats more."""
_AVERAGED_SHARE = 0.1
"""The weights that are kept are an average over about this last share of the updates."""
_FOLDS, _MOST_HELD_OUT = 5, 512
"""One labelled pair in this many is held out, up to a number that keeps a review quick."""
_STILL_WEIGHT = 0.15
"""Steps that change nothing are most of random play, and have little to teach."""
_EXCUSE = 0.5
"""Below 1, so that a pair that never occurred always counts somewhat against the support."""
_UNSEEN_PAIRS = 100_000
"""About as many as training draws."""
_CHUNK = 256
"""Pairs predicted at once, which bounds the memory that images take."""
_SCALING_ENTRIES = 2**24
"""The input scales come from a sample of at most this many entries, for the same reason."""
_NO_LOSS_YET = 1e300
"""Stands for infinity, which a checkpoint's JSON cannot hold."""


class InverseLearner(Learner):
    """Learns q(c | s, s') under uniform classes, and the probability r(s, s') that s' can follow s.

    The two states may be any number of steps apart, and a class c may be an action or a sequence
    of them. A pair that occurred costs −Σ_c B(c | s, s') log q(c | s, s') − log r. One that did
    not is impossible, or else a class's outcome that has yet to show in s. It costs
    −log(1 − r + ½ r Σ_c q novelty(s, c)). The weights that predict held-out pairs best are kept.

    Args:
        support: Whether to learn r.
    """

    supports_ddp = True
    updates_per_step = 40
    """Reviews are frequent, since a network soon overfits few labels."""
    rows: Tensor
    """`[rows, size]`: the flattened `Codec` row of each state, and any fake images."""
    ends: Tensor
    """`[2, m]`: each pair's first and last state."""
    targets: Tensor
    """`[m, classes]`: B, as the labels give it."""
    average: Tensor
    """The network's recent weights, averaged, as one vector."""
    best: Tensor
    """The `average` that predicted the held-out pairs best."""

    def __init__(self, pairs: PairCounts, context: FitContext, support: bool) -> None:
        super().__init__()
        rng, rows = np.random.default_rng(context.seed), context.rows().reshape(pairs.n_sources, -1)
        ends, tries = np.stack([pairs.source, pairs.successor]), pairs.per_source(pairs.labelled)
        # Exploration tries some actions far more often than others; re-weighting undoes that.
        outcomes = pairs.labelled / np.maximum(tries, 1)[pairs.source]
        self._pairs, self._policy = pairs, estimate_policy(tries)[0]
        chunks = np.array_split(ends, len(outcomes) // _CHUNK + 1, axis=1)
        self.moved = np.concatenate([np.not_equal(*rows[chunk]).any(axis=1) for chunk in chunks])
        self.varying = (rows != rows[0]).any(axis=0)
        padded = with_fake_images(rows, context.space, rng) if support else rows
        halved, halves = half_moves(rows, ends[:, self.moved & support], context.space, rng)
        self._hold("rows", np.concatenate([padded, halves]))
        self._hold("ends", ends)
        self._hold("targets", normalised(outcomes).astype(np.float32))

        self.network = StepClassifier(context.space, tries.shape[1], self.varying)
        sample = rng.permutation(len(outcomes))[: _SCALING_ENTRIES // rows.shape[1] + 1]
        self.network.calibrate(*self.rows[self.ends[:, sample]])
        for name in ("average", "best"):
            self.register_buffer(name, parameters_to_vector(self.network.parameters()).detach())
        self.prior_samples, self._least_loss, self._waited = 1.0, _NO_LOSS_YET, 0

        labelled = rng.permutation(np.flatnonzero(outcomes.any(axis=1)))
        self.held_out = labelled[: min(len(labelled) // _FOLDS, _MOST_HELD_OUT)]
        outcomes[self.held_out] = 0
        self._emphasis = _emphasis(outcomes, self.moved)
        # Both the emphasis and the number of states in which a class was tried tilt the labels.
        self._tilt = np.log(self._emphasis * ((tries > 0).sum(axis=0) + 1))
        weights = (outcomes * self._emphasis[1 * self.moved]).sum(axis=1).cumsum()
        self._cumulative = weights / weights[-1]
        self._draw_unseen_pairs(np.flatnonzero(self.moved & support), halved, rng)

    def _draw_unseen_pairs(self, moves: Ints, halved: Ints, rng: np.random.Generator) -> None:
        pairs, n_rows, held = self._pairs, len(self.rows), np.isin(moves, self.held_out)
        drawn = rng.choice(moves[~held], 0 if held.all() else _UNSEEN_PAIRS)
        self._unseen = unseen_pairs(pairs, drawn, self.moved, n_rows, halved, rng)
        self.held_out_unseen = unseen_pairs(
            pairs, moves[held].repeat(2), self.moved, n_rows, halved, rng
        )
        self.novelty = np.pad(novelty(pairs), ((0, n_rows - pairs.n_sources), (0, 0)))

    def _hold(self, name: str, data: Array) -> None:
        """Keep training data on the learner's device. Checkpoints hold only a checksum of it."""
        self.register_buffer(name, torch.tensor(data), persistent=False)

    def build_optimisers(self) -> list[Optimizer]:
        return [torch.optim.Adam(self.network.parameters(), LEARNING_RATE, fused=True)]

    def update(self) -> Mapping[str, Tensor]:
        batch = np.searchsorted(self._cumulative, torch.rand(BATCH).numpy(), side="right")
        n_unseen = self._unseen.shape[1]
        unseen = self._unseen[:, torch.randint(n_unseen, (UNSEEN_BATCH,)) if n_unseen else []]
        ends = torch.cat([self.ends[:, batch], self.ends.new_tensor(unseen)], dim=1)
        logits, group = self.network(*self.rows[ends]).float(), 1 * self.moved[batch]
        targets = self.targets[batch] * logits.new_tensor(self._emphasis[group])
        log_loss = nn.functional.cross_entropy(
            logits[:BATCH, :-1] + logits.new_tensor(self._tilt[group]),
            targets / targets.sum(dim=1, keepdim=True),
        )
        support_loss = self._support_loss(logits, unseen) / BATCH
        self.descend(log_loss + support_loss)
        rate = min(1.0, 1 / (_AVERAGED_SHARE * (self.updates_done + 1)))
        self.average.lerp_(parameters_to_vector(self.network.parameters()).detach(), rate)
        return {"log_loss": log_loss, "support_loss": support_loss}

    def _support_loss(self, logits: Tensor, unseen: Ints) -> Tensor:
        """The total over pairs that occurred, followed by those of `unseen`."""
        occurred, others = logits.split([len(logits) - unseen.shape[1], unseen.shape[1]])
        novel = others.new_tensor(self.novelty[unseen[0]])
        excuse = _EXCUSE * (others[:, :-1].detach().softmax(dim=1) * novel).sum(dim=1)
        softplus, odds = nn.functional.softplus, others[:, -1]
        never_seen = softplus(odds) - softplus(odds + excuse.log())
        return softplus(-occurred[:, -1]).sum() + never_seen.sum()

    def review(self) -> Mapping[str, float]:
        if not len(self.held_out):
            self.best.copy_(self.average)
            self.finished = self.updates_done >= PATIENCE * self.updates_per_step
            return {}
        counts = self._pairs.labelled[self.held_out]
        logits = self.held_out_logits(self.average)
        prior = self._as_played(logits[: len(counts)], self.held_out)
        prior_samples, log_loss = concentration(counts, prior, counts.sum(axis=1))
        support_loss = float(self._support_loss(logits, self.held_out_unseen))
        loss = log_loss + support_loss
        progress = loss < _PROGRESS * self._least_loss - _LEAST_GAIN
        self._waited = 0 if progress else self._waited + 1
        if loss < self._least_loss:
            self.best.copy_(self.average)
            self.prior_samples, self._least_loss = prior_samples, loss
        reviews = self.updates_done / self.updates_per_step
        self.finished = self._waited >= max(PATIENCE, _PATIENT_SHARE * reviews)
        return {
            "held_out_log_loss": log_loss / counts.sum(),
            "held_out_support_loss": support_loss / len(logits),
            "worth": prior_samples,
        }

    def held_out_logits(self, weights: Tensor) -> Tensor:
        """For the pairs `held_out`, followed by `held_out_unseen`."""
        unseen = self.ends.new_tensor(self.held_out_unseen)
        return self._logits(weights, torch.cat([self.ends[:, self.held_out], unseen], dim=1))

    def predict(self, pair_rows: Ints) -> Floats:
        """`[n, classes]`: q for these pairs by the best weights, under the data's own policy."""
        return self._as_played(self._logits(self.best, self.ends[:, pair_rows]), pair_rows)

    def _as_played(self, logits: Tensor, pair_rows: Ints) -> Floats:
        uniform = logits[:, :-1].softmax(dim=1).numpy()
        return normalised(uniform * self._policy[self._pairs.source[pair_rows]])

    @torch.no_grad()
    def _logits(self, weights: Tensor, ends: Tensor) -> Tensor:
        network = self.network_with(weights)
        chunks = [network(*self.rows[chunk]) for chunk in ends.split(_CHUNK, dim=1)]
        return torch.cat(chunks).double().cpu()

    def network_with(self, weights: Tensor) -> StepClassifier:
        """A copy of the network with the weights `average` or `best`."""
        network = deepcopy(self.network)
        vector_to_parameters(weights, network.parameters())
        return network

    def restore(self, checkpoint: Tree) -> None:
        if "best" in checkpoint["weights"]:
            super().restore(checkpoint)
            return
        # The first release's network lacked the last output, so it trains on to learn that.
        for name, weights in self.network.state_dict().items():
            saved = torch.tensor(checkpoint["weights"][f"network.{name}"])
            weights[: len(saved)] = saved
        self.average[:] = self.best[:] = parameters_to_vector(self.network.parameters()).detach()
        self.updates_done = checkpoint["updates_done"]

    def memory_to_tree(self) -> Tree:
        return {"worth": self.prior_samples, "least_loss": self._least_loss, "waited": self._waited}

    def load_memory(self, tree: Tree) -> None:
        self.prior_samples, self._least_loss, self._waited = (
            tree["worth"],
            tree["least_loss"],
            tree["waited"],
        )


def _emphasis(outcomes: Floats, moved: Bools) -> Floats:
    """`[2, classes]`: how often to draw a class's steps that change nothing, and its others.

    Opening a door is rare in play and matters as much as the rest, so a class that seldom changes
    anything is drawn more often, by the square root of its rarity.
    """
    changes = outcomes[moved].sum(axis=0) + 1
    return np.stack([np.full(len(changes), _STILL_WEIGHT), np.sqrt(changes.max() / changes)])
