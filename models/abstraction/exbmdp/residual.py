"""A multi-step inverse network that looks for what given states leave out.

It is told the states of both frames, and corrects the counted p(a_t | s_t, s_{t+j}, j). If the
states are complete, the frames cannot help it. If they are not, its features show the rest.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ....contracts.arrays import Floats, Ints
from ...inverse.multistep import InverseHead, MultiStepNetwork, Replay, Windows
from ...networks.frames import WIDTH, FrameEncoder
from ..labels import class_means, count_pairs, renumbered

_FREE, _PERSISTENT = 32, 16
"""The embedding's entries: those that only the inverse loss shapes, and those that must persist."""
_LATENT_WEIGHT = _PERSISTENCE_WEIGHT = 0.3
"""States and slow distractors are easy to learn, and at full weight would crowd out all else."""
_EMBEDDING_NOISE = 0.5
"""In standard deviations. It keeps the head from recognising a pair by its distractors."""
_MEAN_INERTIA = 20
"""A state's running mean feature counts as this many frames against those of a batch."""


class ResidualNetwork(MultiStepNetwork):
    """Two further losses shape the features.

    The latent loss is −log p(s_t | x_t) − log p(s_{t+1} | x_t, a_t). The persistence loss rewards
    entries of the embedding that (s_t, a_t) keeps or flips. A hidden switch is one, and the inverse
    loss alone may take very long to come upon it.

    Args:
        labels: Each frame's state as the encoder under test gives it.
        targets: The best guess at each frame's state, for the latent loss.
        seeks_switches: Whether to add the persistence loss. Slow distractors meet it too, so it
            hinders a network that has yet to find the states.
    """

    labels: Tensor
    targets: Tensor
    cells: Tensor
    """`[frames, lag]`: the row of `counted` for the pair that begins at a frame."""
    counted: Tensor
    means: Tensor

    def __init__(
        self,
        encoder: FrameEncoder,
        replay: Replay,
        longest_lag: int,
        labels: Ints,
        targets: Ints,
        seeks_switches: bool,
    ) -> None:
        super().__init__(encoder)
        n, self._n_actions = int(labels.max()) + 1, replay.n_actions
        cells, counted = _counted_inverse(replay, labels, longest_lag)
        data = {"labels": labels, "targets": targets, "cells": cells, "counted": counted}
        for name, array in data.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)
        self.register_buffer("means", torch.zeros(n, WIDTH))
        self.embed = nn.Linear(WIDTH, _FREE + _PERSISTENT, bias=False)
        self.states = nn.Embedding(n, 2 * InverseHead.WIDTH)
        self.inverse = InverseHead(_FREE + _PERSISTENT, longest_lag, replay.n_actions)
        self.latent = nn.Linear(WIDTH, (1 + replay.n_actions) * n)
        self.keeps = (
            nn.Parameter(torch.ones(n, replay.n_actions, _PERSISTENT)) if seeks_switches else None
        )
        nn.init.normal_(self.states.weight, std=0.5)

    def forward(self, batch: Windows) -> tuple[Tensor, dict[str, Tensor]]:
        labels, (sources, actions) = self.labels[batch.frames], batch.steps()
        embedded = self._embedded(batch.features, labels)
        noisy = embedded + self.training * _EMBEDDING_NOISE * torch.randn_like(embedded)
        logits = self.inverse(batch, noisy, self.states(labels)) + self.counted[self._of(batch)]

        targets, loss = self.targets[batch.frames], nn.functional.cross_entropy
        guesses = self.latent(batch.features).float().view(len(labels), 1 + self._n_actions, -1)
        latent = loss(guesses[batch.scored, 0], targets[batch.scored])
        latent = latent + loss(guesses[sources, 1 + actions], targets[sources + 1])
        losses = {"latent_loss": _LATENT_WEIGHT * latent}
        if self.keeps is not None:
            keeps = self.keeps[labels[sources], actions].clamp(-1, 1)
            kept = embedded[sources, _FREE:] * embedded[sources + 1, _FREE:] * keeps
            losses["persistence_loss"] = _PERSISTENCE_WEIGHT * (1 - kept.mean())
        return logits, losses

    def figures(self, batch: Windows, logits: Tensor) -> dict[str, float]:
        """How much better the actions are predicted from the frames than from the states alone.

        The states' prediction is the network's own, averaged over the pairs that share (s_t,
        s_{t+j}, j). If the action is independent of the frames given those, the expected gain is at
        most 0 by Jensen's inequality. Misread frames are left out: the check counts them apart.
        """
        sure = (self.labels == self.targets)[batch.frames]
        kept = sure[batch.first] & sure[batch.last]
        if not kept.any():
            return {"gain": 0.0, "gain_error": 0.0}
        cells, first, actions, predicted = (
            each[kept].cpu().numpy()
            for each in (self._of(batch), batch.first, batch.actions, logits.double().softmax(1))
        )
        cells = renumbered(cells)
        taken = np.arange(len(cells)), actions
        gains = np.log(predicted[taken] / class_means(cells, predicted)[cells][taken])
        error = np.linalg.norm(np.bincount(first, gains - gains.mean())) / len(gains)
        return {"gain": float(gains.mean()), "gain_error": float(error)}

    def _of(self, batch: Windows) -> Tensor:
        return self.cells[batch.frames[batch.first], batch.lags - 1]

    def _embedded(self, features: Tensor, labels: Tensor) -> Tensor:
        """What varies within a state, at unit variance so that no entry can fade away."""
        if self.training:
            weights = torch.bincount(labels)[labels, None] + _MEAN_INERTIA
            self.means.index_add_(0, labels, (features.detach() - self.means[labels]) / weights)
        embedded = self.embed(features - self.means[labels]).float()
        free, persistent = (embedded - embedded.mean(dim=0)).split([_FREE, _PERSISTENT], dim=1)
        free = free / (free.square().mean(dim=0) + 1e-6).sqrt()
        with torch.autocast(features.device.type, enabled=False):
            return torch.cat([free, _white(persistent)], dim=1)


def _white(points: Tensor) -> Tensor:
    covariance = points.T @ points / len(points)
    ridge = 0.01 * covariance.diag().mean() + 1e-6
    root = torch.linalg.cholesky(covariance + ridge * torch.eye(len(covariance)).to(points))
    white: Tensor = torch.linalg.solve_triangular(root, points.T, upper=False).T
    return white


def _counted_inverse(replay: Replay, labels: Ints, longest_lag: int) -> tuple[Ints, Floats]:
    """Each pair's cell (s_t, s_{t+j}, j), and log p(a_t | cell) from the training frames."""
    first, lags = np.indices((len(labels), longest_lag)).reshape(2, -1)
    cells = renumbered(labels[first], labels[np.minimum(first + lags + 1, len(labels) - 1)], lags)
    seen = (lags < replay.steps_ahead()[first]) & ~replay.held_out[first]
    shape = (int(cells.max()) + 1, replay.n_actions)
    counts = count_pairs(cells[seen], replay.actions[first[seen]], shape).toarray()
    return cells.reshape(len(labels), -1), np.log(counts + 1 / replay.n_actions, dtype=np.float32)
