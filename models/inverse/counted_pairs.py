"""Counted pairs of states, as examples for a classifier of the action between them."""

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts.arrays import Bools, Floats, Ints
from ..networks.pair_classifier import StepClassifier
from .impossible import half_moves, novelty, unseen_pairs, with_fake_images
from .learner import Examples
from .pairs import PairCounts, normalised
from .protocol import FitContext
from .unlabelled import concentration, estimate_policy

BATCH, UNSEEN_BATCH = 40, 24
"""Pairs that occurred and that did not. Small, as there may be only a few hundred labels."""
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


class CountedPairs(Examples[StepClassifier]):
    """Teaches q(c | s, s') under uniform classes, and the probability r that s' can follow s.

    The two states may be any number of steps apart, and a class c may be an action or a sequence
    of them. A pair that occurred costs −Σ_c B(c | s, s') log q(c | s, s') − log r. One that did
    not is impossible, or else a class's outcome that has yet to show in s. It costs
    −log(1 − r + ½ r Σ_c q novelty(s, c)).

    Args:
        support: Whether to learn r.
    """

    review_every, patience = 40, 320
    """Reviews are frequent, since a network soon overfits few labels."""
    rows: Tensor
    """`[rows, size]`: the flattened `Codec` row of each state, and any fake images."""
    ends: Tensor
    """`[2, m]`: each pair's first and last state."""
    targets: Tensor
    """`[m, classes]`: B, as the labels give it."""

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
        self.hold("rows", np.concatenate([padded, halves]))
        self.hold("ends", ends)
        self.hold("targets", normalised(outcomes).astype(np.float32))

        self._space = context.space
        self._sample = rng.permutation(len(outcomes))[: _SCALING_ENTRIES // rows.shape[1] + 1]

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

    def build_network(self) -> StepClassifier:
        network = StepClassifier(self._space, self.targets.shape[1], self.varying)
        network.calibrate(*self.rows[self.ends[:, self._sample]])
        return network

    def losses(self, network: StepClassifier) -> dict[str, Tensor]:
        batch = np.searchsorted(self._cumulative, torch.rand(BATCH).numpy(), side="right")
        n_unseen = self._unseen.shape[1]
        unseen = self._unseen[:, torch.randint(n_unseen, (UNSEEN_BATCH,)) if n_unseen else []]
        ends = torch.cat([self.ends[:, batch], self.ends.new_tensor(unseen)], dim=1)
        logits, group = network(*self.rows[ends]).float(), 1 * self.moved[batch]
        targets = self.targets[batch] * logits.new_tensor(self._emphasis[group])
        log_loss = nn.functional.cross_entropy(
            logits[:BATCH, :-1] + logits.new_tensor(self._tilt[group]),
            targets / targets.sum(dim=1, keepdim=True),
        )
        support_loss = self._support_loss(logits, unseen) / BATCH
        return {"log_loss": log_loss, "support_loss": support_loss}

    def _support_loss(self, logits: Tensor, unseen: Ints) -> Tensor:
        """The total over pairs that occurred, followed by those of `unseen`."""
        occurred, others = logits.split([len(logits) - unseen.shape[1], unseen.shape[1]])
        novel = others.new_tensor(self.novelty[unseen[0]])
        excuse = _EXCUSE * (others[:, :-1].detach().softmax(dim=1) * novel).sum(dim=1)
        softplus, odds = nn.functional.softplus, others[:, -1]
        never_seen = softplus(odds) - softplus(odds + excuse.log())
        return softplus(-occurred[:, -1]).sum() + never_seen.sum()

    def review(self, network: StepClassifier) -> tuple[float, dict[str, float]] | None:
        if not len(self.held_out):
            return None
        counts, logits = self._pairs.labelled[self.held_out], self.held_out_logits(network)
        prior = self._as_played(logits[: len(counts)], self.held_out)
        prior_samples, log_loss = concentration(counts, prior, counts.sum(axis=1))
        support_loss = float(self._support_loss(logits, self.held_out_unseen))
        return log_loss + support_loss, {
            "held_out_log_loss": log_loss / counts.sum(),
            "held_out_support_loss": support_loss / len(logits),
            "worth": prior_samples,
        }

    def held_out_logits(self, network: StepClassifier) -> Tensor:
        """For the pairs `held_out`, followed by `held_out_unseen`."""
        unseen = self.ends.new_tensor(self.held_out_unseen)
        return self._logits(network, torch.cat([self.ends[:, self.held_out], unseen], dim=1))

    def predict(self, network: StepClassifier) -> Floats:
        """`[m, classes]`: q for every pair, under the data's own policy."""
        return self._as_played(self._logits(network, self.ends), np.arange(len(self.targets)))

    def _as_played(self, logits: Tensor, pair_rows: Ints) -> Floats:
        uniform = logits[:, :-1].softmax(dim=1).numpy()
        return normalised(uniform * self._policy[self._pairs.source[pair_rows]])

    @torch.no_grad()
    def _logits(self, network: StepClassifier, ends: Tensor) -> Tensor:
        chunks = [network(*self.rows[chunk]) for chunk in ends.split(_CHUNK, dim=1)]
        return torch.cat(chunks).double().cpu()


def _emphasis(outcomes: Floats, moved: Bools) -> Floats:
    """`[2, classes]`: how often to draw a class's steps that change nothing, and its others.

    Opening a door is rare in play and matters as much as the rest, so a class that seldom changes
    anything is drawn more often, by the square root of its rarity.
    """
    changes = outcomes[moved].sum(axis=0) + 1
    return np.stack([np.full(len(changes), _STILL_WEIGHT), np.sqrt(changes.max() / changes)])
