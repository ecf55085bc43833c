"""The networks of AC-State and ACDF, whose states are the codes of a discrete bottleneck.

AC-State (Lamb et al., 2022, https://arxiv.org/abs/2207.08229) predicts the first action from the
codes of two frames. ACDF (Levine et al., 2024, https://arxiv.org/abs/2403.11940) adds a latent
forward loss. With a lag of 1, the former is the one-step inverse model.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ....contracts.arrays import Floats
from ...inverse.multistep import InverseHead, MultiStepNetwork, Windows
from ...networks.encoders import mlp
from ...networks.frames import WIDTH, FrameEncoder
from ..kmeans import farthest_first, kmeans, nearest
from ..labels import class_means

_SIZE = 32
"""Of a code."""
_INFORMATION_COST = 1e-3
"""The weight of the Gaussian bottleneck's divergence from its prior, in the loss."""
_COMMITMENT = 0.25
"""The pull of a code on its embeddings, against 1 for their pull on it, as in VQ-VAE."""
_FORWARD_WEIGHT = 0.1
"""One code for all frames would bring the forward loss to 0, so it must not lead."""
_RECENT_FRAMES, _KMEANS_ROUNDS = 2048, 5
"""The codes start as clusters of the embeddings of this many frames."""
_LEAST_SPREAD = 1e-6
"""Embeddings get unit spread, so that they cannot fade while the loss is still at chance."""


class BottleneckNetwork(MultiStepNetwork):
    """A Gaussian bottleneck, then vector quantisation with straight-through gradients.

    Args:
        forward_loss: Whether to add −log p(f(x_{t+1}) | f(x_t), a_t).
        warm_up: Updates without quantisation. Codes cut from a random embedding seldom recover.
    """

    updates: Tensor
    recent: Tensor

    def __init__(
        self,
        encoder: FrameEncoder,
        n_actions: int,
        longest_lag: int,
        codes: int,
        forward_loss: bool,
        warm_up: int,
    ) -> None:
        super().__init__(encoder)
        self._warm_up = warm_up
        self.mean, self.log_variance = nn.Linear(WIDTH, _SIZE), nn.Linear(WIDTH, _SIZE)
        self.codebook = nn.Parameter(torch.zeros(codes, _SIZE))
        self.inverse = InverseHead(_SIZE, longest_lag, n_actions)
        self.dynamics = mlp(_SIZE, WIDTH, n_actions * codes) if forward_loss else None
        self.register_buffer("updates", torch.tensor(0))
        self.register_buffer("recent", torch.zeros(_RECENT_FRAMES, _SIZE))
        nn.init.zeros_(self.log_variance.weight)
        nn.init.constant_(self.log_variance.bias, -2)

    def forward(self, batch: Windows) -> tuple[Tensor, dict[str, Tensor]]:
        mean, log_variance = (
            part(batch.features).float() for part in (self.mean, self.log_variance)
        )
        mean = mean - mean.mean(dim=0)
        mean = mean / mean.std().clamp(min=_LEAST_SPREAD)
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1).mean() / 2
        point = mean + self.training * (log_variance / 2).exp() * torch.randn_like(mean)
        self.updates += self.training
        if self.training and self.updates <= self._warm_up:
            self.recent.copy_(torch.cat([mean.detach(), self.recent])[:_RECENT_FRAMES])
            if self.updates == self._warm_up:
                self._seed_codes(self.recent)
        with torch.autocast(point.device.type, enabled=False):
            closeness = -torch.cdist(point, self.codebook).square()
        code, error = self.codebook[closeness.argmax(dim=1)], nn.functional.mse_loss
        quantising = float(self.updates >= self._warm_up)
        pulls = error(code, point.detach()) + _COMMITMENT * error(point, code.detach())
        embedded = point + quantising * (code - point).detach()
        losses = {"bottleneck_loss": _INFORMATION_COST * divergence + quantising * pulls}
        if self.dynamics is not None:
            sources, actions = batch.steps()
            logits = (
                self.dynamics(embedded[sources]).float().view(len(sources), -1, len(self.codebook))
            )
            reached = closeness[sources + 1].softmax(dim=1)
            forward = nn.functional.cross_entropy(logits[range(len(sources)), actions], reached)
            losses["forward_loss"] = quantising * _FORWARD_WEIGHT * forward
        return self.inverse(batch, embedded), losses

    def read_out(self, features: Floats) -> tuple[Floats, Floats, Floats]:
        """An origin, weights and centres with which features give the codes that `forward` does."""
        origin, weights = features.mean(axis=0), self.mean.weight.detach().numpy().T
        spread = max(((features - origin) @ weights).std(), _LEAST_SPREAD)
        return origin, weights / spread, self.codebook.detach().numpy()

    @torch.no_grad()
    def _seed_codes(self, embedded: Tensor) -> None:
        """Cluster the embeddings of the latest frames by k-means."""
        points = embedded.cpu().numpy()
        seeds = points[farthest_first(points, len(self.codebook))]
        clusters = kmeans(points, nearest(points, seeds), _KMEANS_ROUNDS)
        self.codebook.copy_(
            torch.tensor(np.resize(class_means(clusters, points), self.codebook.shape))
        )
