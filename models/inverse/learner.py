"""The neural inverse learner. Its examples are counted pairs, or frames at several lags."""

import math
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.optim import Optimizer

from ...contracts.arrays import Array, Tree
from ...contracts.monitor import Monitor
from ..networks.learner import Learner, seeded
from ..networks.training import fit

_PATIENT_SHARE = 0.4
"""Patience grows to this share of all updates so far."""
_PROGRESS, _LEAST_GAIN = 0.998, 0.1
"""Progress is a fall to this share of the best total loss, and by this many nats more."""
_OVERFIT_UPDATES = 300
"""A rise in the held-out loss that has lasted for fewer may still pass."""
_AVERAGED_SHARE = 0.1
"""The weights that are kept are an average over about this last share of the updates."""
_NO_LOSS_YET = 1e300
"""Stands for infinity, which a checkpoint's JSON cannot hold."""

Network = TypeVar("Network", bound=nn.Module)


class Examples(nn.Module, Generic[Network]):
    """What an inverse model learns from. It draws minibatches, and holds some examples out."""

    review_every: int
    patience: int
    """Updates without progress on the held-out examples, after which training stops."""
    overfit = math.inf
    """So it does, sooner, once their loss has risen to this many times its least."""
    warm_up = 0
    """Updates up to which no weights are kept, and training does not stop."""
    learning_rate, weight_decay = 2e-3, 0.0
    """AdamW's. The rate is high, as the networks are small."""

    def build_network(self) -> Network:
        raise NotImplementedError

    def losses(self, network: Network) -> dict[str, Tensor]:
        """The terms of the loss on a minibatch, drawn with torch's generator."""
        raise NotImplementedError

    def review(self, network: Network) -> tuple[float, dict[str, float]] | None:
        """The total held-out loss in nats, and figures to log; `None` if nothing is held out."""
        raise NotImplementedError

    def hold(self, name: str, data: Array) -> None:
        """Keep training data on the learner's device. Checkpoints hold only a checksum of it."""
        self.register_buffer(name, torch.tensor(data), persistent=False)


class InverseLearner(Learner, Generic[Network]):
    """Trains a network on `examples`, and keeps the weights that predict held-out ones best."""

    supports_ddp = True
    average: Tensor
    """The network's recent weights, averaged, as one vector."""
    best: Tensor
    """The `average` that predicted the held-out examples best."""

    def __init__(self, examples: Examples[Network]) -> None:
        super().__init__()
        self.examples, self.network = examples, examples.build_network()
        self.updates_per_step = examples.review_every
        for name in ("average", "best"):
            self.register_buffer(name, self._weights())
        self.reviews: list[dict[str, float]] = []
        self.at_best: dict[str, float] = {}
        """The review of `best`."""
        self._least_loss, self._waited = _NO_LOSS_YET, 0

    def build_optimisers(self) -> list[Optimizer]:
        rate, decay = self.examples.learning_rate, self.examples.weight_decay
        return [torch.optim.AdamW(self.network.parameters(), rate, weight_decay=decay, fused=True)]

    def update(self) -> Mapping[str, Tensor]:
        losses = self.examples.losses(self.network)
        self.descend(torch.stack(list(losses.values())).sum())
        rate = min(1.0, 1 / (_AVERAGED_SHARE * (self.updates_done + 1)))
        self.average.lerp_(self._weights(), rate)
        return losses

    @torch.no_grad()
    def review(self) -> Mapping[str, float]:
        if self.updates_done <= self.examples.warm_up:
            self.best.copy_(self.average)
            return {}
        if (scored := self.examples.review(self._network_with(self.average))) is None:
            self.best.copy_(self.average)
            self.finished = self.updates_done >= self.examples.patience
            return {}
        loss, figures = scored
        progress = loss < _PROGRESS * self._least_loss - _LEAST_GAIN
        self._waited = 0 if progress else self._waited + 1
        if loss < self._least_loss:
            self.best.copy_(self.average)
            self.at_best, self._least_loss = figures, loss
        patience = max(self.examples.patience, _PATIENT_SHARE * self.updates_done)
        if loss / self.examples.overfit > self._least_loss:
            patience = min(patience, _OVERFIT_UPDATES)
        self.finished = self._waited * self.updates_per_step >= patience
        self.reviews.append(figures)
        return figures

    def best_network(self) -> Network:
        return self._network_with(self.best).cpu()

    def _weights(self) -> Tensor:
        return parameters_to_vector(self.network.parameters()).detach()

    def _network_with(self, weights: Tensor) -> Network:
        network = deepcopy(self.network).eval()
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
        self.average[:] = self.best[:] = self._weights()
        self.updates_done = checkpoint["updates_done"]

    def memory_to_tree(self) -> Tree:
        progress = {"least_loss": self._least_loss, "waited": self._waited}
        return progress | {"reviews": self.reviews, "at_best": self.at_best}

    def load_memory(self, tree: Tree) -> None:
        self._least_loss, self._waited = tree["least_loss"], tree["waited"]
        self.reviews, self.at_best = tree["reviews"], tree["at_best"]


def train(
    examples: Examples[Network],
    updates: int,
    name: str,
    seed: int,
    monitor: Monitor,
    trainer: Mapping[str, Any] | None,
) -> InverseLearner[Network]:
    """Learn from the examples for at most `updates` updates. The rest is as in `fit`."""
    with seeded(seed):
        learner = InverseLearner(examples)
        fit(learner, updates, name, monitor, trainer)
    return learner
