"""Neural features, for worlds in which no linear map shows the controlled state.

The network f is trained on the two losses of ACDF (Levine et al., 2024,
https://arxiv.org/abs/2403.11940). The inverse loss is −log p(a_t | f(x_t), f(x_{t+j}), j). The
latent loss is −log p(s_{t+1} | f(x_t), a_t) − log p(s_t | f(x_{t+1}), a_t), where s are the states
found so far.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim import Optimizer

from ....contracts.arrays import Array, Floats, Ints, Tree
from ....envs.spaces import Space
from ...networks.encoders import ObservationEncoder, mlp
from ...networks.learner import Learner, seeded
from ...networks.tensors import load_weights, weights_to_tree
from .frames import FrameTransitions
from .scores import fold_of
from .whitening import Whitened

WIDTH, OUTPUTS = 256, 64
"""Units in a hidden layer, and in the output that the linear stages then cluster."""
BATCH, IMAGE_BATCH = 256, 64
"""Convolutions cost far more a sample, so large images get the smaller batch."""
LEARNING_RATE = 3e-3
"""High for Adam, as the network is small and gets only a few thousand updates."""
_WEIGHT_DECAY = 0.1
"""Strong, since the network could otherwise memorise frames by their distractors."""
_MOST_NUMBERS = 4096
"""An observation with more numbers is convolved, not whitened."""
_INPUT_NOISE = 0.5
"""In standard deviations. It keeps the network from recognising a frame by its distractors."""
_HELD_OUT = 2048
"""The most held-out steps that a review scores, which keeps it quick."""
_PATIENCE = 6
"""Reviews without a better held-out loss, after which training stops."""
_PROGRESS = 5e-3
"""A smaller fall in the held-out loss, in nats, is noise."""
_FOLDS = 8
"""One block of time in this many is held out."""
_CHUNK = 512
"""Frames encoded at once, which bounds the memory."""
_ATTENTION_FRAMES, _ATTENTION_GROUPS = 64, 648
"""Importance takes a pass over these frames for each group of entries, so both are few."""


class _NoisyLinear(nn.Linear):
    def forward(self, points: Tensor) -> Tensor:
        noise = _INPUT_NOISE * torch.randn_like(points) if self.training else 0
        return super().forward(points + noise)


@dataclass(frozen=True)
class NeuralFeatures:
    """A network's output as features. Large images are convolved, and categories embedded.

    Other numbers are whitened first, so that distractors of high variance do not hide the state.
    """

    network: nn.Module
    whitening: Floats | None
    """`[size + 1, d]`: the centre is subtracted in the last row."""
    kind = "neural"

    @classmethod
    def untrained(cls, space: Space, frames: Array, seed: int) -> "NeuralFeatures":
        whitening = None
        if isinstance(space, spaces.Box | spaces.MultiBinary) and frames[0].size <= _MOST_NUMBERS:
            whitened = Whitened(frames.reshape(len(frames), -1), np.random.default_rng(seed))
            basis = whitened.on_features(np.eye(whitened.points.shape[1], dtype=np.float32))
            whitening = np.zeros((frames[0].size + 1, basis.shape[1]), np.float32)
            whitening[whitened.columns] = basis
            whitening[-1] = -whitened.centre[whitened.columns] @ basis
        return cls(_network(space, whitening, seed), whitening)

    def inputs(self, rows: Array) -> Array:
        """What `network` takes."""
        if self.whitening is None:
            return rows
        flat = rows.reshape(len(rows), -1).astype(np.float32)
        return np.asarray(flat @ self.whitening[:-1] + self.whitening[-1])

    @torch.no_grad()
    def __call__(self, rows: Array) -> Array:
        chunks = (
            torch.tensor(self.inputs(rows[i : i + _CHUNK])) for i in range(0, len(rows), _CHUNK)
        )
        return torch.cat([self.network(chunk) for chunk in chunks]).numpy()

    def attention(self, rows: Array, columns: Ints, weights: Floats) -> Floats:
        """Permutation importance: how far the output moves when some entries are swapped."""
        flat = rows[:: -(-len(rows) // _ATTENTION_FRAMES)].reshape(-1, rows[0].size)
        embedding, saliency = self(flat)[:, columns] @ weights, np.zeros(flat.shape[1], np.float32)
        groups = np.array_split(np.arange(len(saliency)), min(len(saliency), _ATTENTION_GROUPS))
        for group in groups:
            swapped = flat.copy()
            swapped[:, group] = np.roll(flat[:, group], 1, axis=0)
            saliency[group] = np.sqrt(
                ((self(swapped)[:, columns] @ weights - embedding) ** 2).mean()
            )
        return saliency

    def to_tree(self) -> Tree:
        return {
            "kind": self.kind,
            "weights": weights_to_tree(self.network),
            "whitening": self.whitening,
        }

    @classmethod
    def from_tree(cls, tree: Tree, space: Space) -> "NeuralFeatures":
        features = cls(_network(space, tree["whitening"], 0), tree["whitening"])
        load_weights(features.network, tree["weights"])
        return features


def _network(space: Space, whitening: Floats | None, seed: int) -> nn.Module:
    with seeded(seed):
        first: nn.Module = (
            ObservationEncoder(space, WIDTH)
            if whitening is None
            else _NoisyLinear(whitening.shape[1], WIDTH)
        )
        return nn.Sequential(
            first, nn.ReLU(), mlp(WIDTH, WIDTH, OUTPUTS), nn.LayerNorm(OUTPUTS)
        ).eval()


class FeatureLearner(Learner):
    """Trains `network`, and ends with the weights that did best on held-out blocks of time.

    Args:
        labels: Each frame's state as far as it is known; all zero at first.
    """

    supports_ddp = True
    frames: Tensor
    labels: Tensor
    examples: Tensor
    """`[m, 3]`: the first frame, the lag and the first action."""
    held_out: Tensor
    best_loss: Tensor
    waited: Tensor

    def __init__(
        self,
        network: nn.Module,
        frames: Array,
        steps: FrameTransitions,
        labels: Ints,
        longest_lag: int,
    ) -> None:
        super().__init__()
        self.network, self._n_actions = network, steps.n_actions
        self.lags = nn.Embedding(longest_lag + 1, OUTPUTS)
        self.inverse = mlp(4 * OUTPUTS, WIDTH, steps.n_actions)
        self.neighbours = nn.Linear(OUTPUTS, 2 * steps.n_actions * (int(labels.max()) + 1))
        examples = _examples(steps, longest_lag)
        kept_back = fold_of(examples[:, 0], _FOLDS) == 1
        held_out = examples[kept_back & (examples[:, 1] == 1)]
        data = {"frames": frames, "labels": labels, "examples": examples[~kept_back]}
        for name, array in (
            data | {"held_out": held_out[:: len(held_out) // _HELD_OUT + 1]}
        ).items():
            self.register_buffer(name, torch.from_numpy(np.require(array, None, "W")), False)
        self.register_buffer("best_loss", torch.tensor(torch.inf))
        self.register_buffer("waited", torch.tensor(0))
        self._batch = BATCH if frames[0].size <= _MOST_NUMBERS else IMAGE_BATCH
        self._n_one_step = int((data["examples"][:, 1] == 1).sum())
        self._best = weights_to_tree(network)

    def build_optimisers(self) -> list[Optimizer]:
        weights = self.parameters()
        return [torch.optim.AdamW(weights, LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)]

    def update(self) -> Mapping[str, Tensor]:
        self.network.train()
        # Half of a batch has lag 1, where the action shows most clearly.
        ends = (self._n_one_step, len(self.examples))
        batch = torch.cat([torch.randint(end, (self._batch // 2,)) for end in ends])
        inverse, latent = self._losses(self.examples[batch.to(self.device)])
        self.descend(inverse + latent)
        return {"inverse_loss": inverse, "latent_loss": latent}

    @torch.no_grad()
    def review(self) -> Mapping[str, Tensor]:
        self.network.eval()
        inverse, latent = self._losses(self.held_out)
        self.waited += 1
        if inverse + latent < self.best_loss - _PROGRESS:
            self.best_loss.copy_(inverse + latent)
            self.waited.zero_()
            self._best = weights_to_tree(self.network)
        self.finished = bool(self.waited >= _PATIENCE)
        return {"held_out_inverse_loss": inverse, "held_out_latent_loss": latent}

    def keep_best(self) -> None:
        load_weights(self.network.cpu().eval(), self._best)

    def memory_to_tree(self) -> Tree:
        return self._best

    def load_memory(self, tree: Tree) -> None:
        self._best = tree

    def _losses(self, examples: Tensor) -> tuple[Tensor, Tensor]:
        firsts, lags, actions = examples.T
        start, end = self.network(self.frames[torch.cat([firsts, firsts + lags])]).chunk(2)
        logits = self.inverse(torch.cat([start, end, start * end, self.lags(lags)], dim=1))
        rows = torch.arange(len(actions), device=self.device)
        ahead, behind = (
            self.neighbours(embedding).view(len(rows), 2, self._n_actions, -1)[rows, side, actions]
            for side, embedding in enumerate((start, end))
        )
        before = cross_entropy(behind, self.labels[firsts], reduction="none") * (lags == 1)
        latent = cross_entropy(ahead, self.labels[firsts + 1]) + before.mean()
        return cross_entropy(logits, actions), latent


def _examples(steps: FrameTransitions, longest_lag: int) -> Ints:
    """(first frame, lag, first action) for every span, sorted by lag."""
    spans = [steps.spans(lag) for lag in range(1, longest_lag + 1)]
    firsts = np.concatenate(spans)
    lags = np.repeat(np.arange(1, longest_lag + 1), [len(span) for span in spans])
    return np.column_stack([steps.sources[firsts], lags, steps.actions[firsts]])
