"""Neural features, for worlds in which no linear map shows the controlled state.

The network is trained on ACDF's two losses (Levine, Stone and Zhang): the first action from
(f(x_t), f(x_{t+j}), j), and the latent state that the states found so far say comes next.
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
from .scores import fold_of
from .steps import Steps
from .whitening import Whitened

WIDTH, CODE = 256, 64
BATCH, IMAGE_BATCH = 256, 64
LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.1
_MOST_NUMBERS = 4096
_INPUT_NOISE = 0.5
"""In standard deviations. It keeps the network from knowing a frame by its distractors."""
_HELD_OUT = 2048
_PATIENCE = 6
"""Reviews without a better held-out loss, after which training stops."""


class _NoisyLinear(nn.Linear):
    def forward(self, points: Tensor) -> Tensor:
        noise = _INPUT_NOISE * torch.randn_like(points) if self.training else 0
        return super().forward(points + noise)


@dataclass(frozen=True)
class NeuralFeatures:
    """Large images are convolved and categories embedded.

    Other numbers are whitened first, so that loud distractors do not drown a faint state.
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
        chunks = (torch.tensor(self.inputs(rows[i : i + 512])) for i in range(0, len(rows), 512))
        return torch.cat([self.network(chunk) for chunk in chunks]).numpy()

    def attention(self, rows: Array, columns: Ints, weights: Floats) -> Floats:
        """By swapping: groups of entries take another frame's values, one group at a time."""
        flat = rows[:: -(-len(rows) // 64)].reshape(-1, rows[0].size)
        code, pull = self(flat)[:, columns] @ weights, np.zeros(flat.shape[1], np.float32)
        groups = np.array_split(np.arange(len(pull)), min(len(pull), 648))
        for group in groups:
            swapped = flat.copy()
            swapped[:, group] = np.roll(flat[:, group], 1, axis=0)
            pull[group] = np.sqrt(((self(swapped)[:, columns] @ weights - code) ** 2).mean())
        return pull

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
        return nn.Sequential(first, nn.ReLU(), mlp(WIDTH, WIDTH, CODE), nn.LayerNorm(CODE)).eval()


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
        self, network: nn.Module, frames: Array, steps: Steps, labels: Ints, longest_lag: int
    ) -> None:
        super().__init__()
        self.network, self._n_actions = network, steps.n_actions
        self.lags = nn.Embedding(longest_lag + 1, CODE)
        self.inverse = mlp(4 * CODE, WIDTH, steps.n_actions)
        self.neighbours = nn.Linear(CODE, 2 * steps.n_actions * (int(labels.max()) + 1))
        examples = _examples(steps, longest_lag)
        kept_back = fold_of(examples[:, 0], 8) == 1
        held_out = examples[kept_back & (examples[:, 1] == 1)]
        data = {"frames": frames, "labels": labels, "examples": examples[~kept_back]}
        for name, array in (
            data | {"held_out": held_out[:: len(held_out) // _HELD_OUT + 1]}
        ).items():
            self.register_buffer(name, torch.from_numpy(np.require(array, None, "W")), False)
        self.register_buffer("best_loss", torch.tensor(torch.inf))
        self.register_buffer("waited", torch.tensor(0))
        self._batch = BATCH if frames[0].size <= _MOST_NUMBERS else IMAGE_BATCH
        self._singles = int((data["examples"][:, 1] == 1).sum())
        self._best = weights_to_tree(network)

    def build_optimisers(self) -> list[Optimizer]:
        weights = self.parameters()
        return [torch.optim.AdamW(weights, LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)]

    def update(self) -> Mapping[str, Tensor]:
        self.network.train()
        # Half of a batch has lag 1, where the action shows most clearly.
        ends = (self._singles, len(self.examples))
        batch = torch.cat([torch.randint(end, (self._batch // 2,)) for end in ends])
        inverse, latent = self._losses(self.examples[batch.to(self.device)])
        self.descend(inverse + latent)
        return {"inverse_loss": inverse, "latent_loss": latent}

    @torch.no_grad()
    def review(self) -> Mapping[str, Tensor]:
        self.network.eval()
        inverse, latent = self._losses(self.held_out)
        self.waited += 1
        if inverse + latent < self.best_loss - 5e-3:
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
            self.neighbours(code).view(len(rows), 2, self._n_actions, -1)[rows, side, actions]
            for side, code in enumerate((start, end))
        )
        before = cross_entropy(behind, self.labels[firsts], reduction="none") * (lags == 1)
        latent = cross_entropy(ahead, self.labels[firsts + 1]) + before.mean()
        return cross_entropy(logits, actions), latent


def _examples(steps: Steps, longest_lag: int) -> Ints:
    """(first frame, lag, first action) for every span, sorted by lag."""
    spans = [steps.spans(lag) for lag in range(1, longest_lag + 1)]
    firsts = np.concatenate(spans)
    lags = np.repeat(np.arange(1, longest_lag + 1), [len(span) for span in spans])
    return np.column_stack([steps.sources[firsts], lags, steps.actions[firsts]])
