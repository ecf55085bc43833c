"""The multi-step inverse model p(a_t | f(x_t), f(x_{t+j}), j), learned from a replay of frames.

A minibatch is a few windows of consecutive frames. Each frame is encoded once, and serves in pairs
at every lag j up to K. What else f must do is up to the `MultiStepNetwork`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts.arrays import Array, Bools, Ints
from ...envs.spaces import Space
from ..networks.frames import FrameEncoder, quick_precision
from .learner import Examples

_BATCH_FRAMES, _SHORTEST_WINDOW = 256, 16
_MANY_FRAMES = 8000
"""Fewer are soon learned by heart, so they get more reviews, to catch a gain before that."""
_PAIRS_A_FRAME = 4
"""With more lags than this, pairs are sampled, so that the head costs less than the encoder."""
_HELD_OUT_FRAMES, _BLOCK = 6000, 32
"""The most that a review encodes, which keeps it quick, and how many are taken in a row."""
_SCALING_ENTRIES = 2**24
"""The input scales come from a sample of at most this many entries, which bounds the memory."""
NO_ACTION = -1


@dataclass(frozen=True)
class Replay:
    """Frames in the order of time."""

    space: Space
    frames: Array
    actions: Ints
    """The action taken at each frame; `NO_ACTION` if it is unknown, or the episode ended."""
    n_actions: int
    held_out: Bools
    """The frames whose actions only score the network. They come in blocks."""

    def steps_ahead(self) -> Ints:
        """How many known actions follow each frame without a break."""
        frames, breaks = np.arange(len(self.actions)), np.flatnonzero(self.actions == NO_ACTION)
        return np.asarray(breaks[np.searchsorted(breaks, frames)] - frames)


@dataclass(frozen=True)
class Windows:
    """A minibatch of n frames, and m pairs of them."""

    frames: Tensor
    """`[n]`: places in the replay."""
    features: Tensor
    """`[n, WIDTH]`."""
    scored: Tensor
    """`[n]`: whether the frame is on this batch's side of the split."""
    first: Tensor
    """`[m]`: places in this batch."""
    lags: Tensor
    actions: Tensor
    """`[m]`: the action taken at the first frame."""

    @property
    def last(self) -> Tensor:
        return self.first + self.lags

    def steps(self) -> tuple[Tensor, Tensor]:
        """The first frames and the actions of the pairs at lag 1."""
        return self.first[self.lags == 1], self.actions[self.lags == 1]


class MultiStepNetwork(nn.Module):
    """An encoder f, with the heads that train it."""

    def __init__(self, encoder: FrameEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, batch: Windows) -> tuple[Tensor, dict[str, Tensor]]:
        """Each pair's logits of its first action, and any further terms of the loss."""
        raise NotImplementedError

    def figures(self, batch: Windows, logits: Tensor) -> dict[str, float]:
        """What else to note of a held-out batch."""
        return {}


class LaggedFrames(Examples[MultiStepNetwork]):
    """Pairs of frames 1 to `longest_lag` steps apart. Stopping goes by all lags and all terms."""

    overfit = 1.1
    learning_rate, weight_decay = 5e-3, 0.1
    frames: Tensor
    actions: Tensor
    steps_ahead: Tensor
    held_out: Tensor
    starts: Tensor
    """The frames at which a training window may begin."""

    def __init__(
        self,
        replay: Replay,
        longest_lag: int,
        heads: Callable[[FrameEncoder], MultiStepNetwork],
        patience: int,
        warm_up: int = 0,
    ) -> None:
        super().__init__()
        self.patience, self.warm_up = patience, warm_up
        self._heads, self._space = heads, replay.space
        rows, usable = replay.frames.reshape(len(replay.frames), -1), replay.actions != NO_ACTION
        self.varying = rows.max(axis=0) != rows.min(axis=0)
        self.register_buffer("frames", torch.from_numpy(np.require(rows, None, "W")), False)
        self.hold("actions", replay.actions)
        self.hold("steps_ahead", replay.steps_ahead())
        self.hold("held_out", replay.held_out)
        self.hold("starts", np.flatnonzero(usable & ~replay.held_out))
        self._lag = longest_lag
        self.review_every = 100 if len(rows) > _MANY_FRAMES else 25
        self._window = max(_SHORTEST_WINDOW, 2 * longest_lag)
        self._blocks = _blocks(replay.held_out, _HELD_OUT_FRAMES // (_BLOCK + longest_lag))

    def build_network(self) -> MultiStepNetwork:
        encoder = FrameEncoder(self._space, self.varying)
        encoder.calibrate(self.frames[:: self.frames.numel() // _SCALING_ENTRIES + 1])
        return self._heads(encoder)

    def losses(self, network: MultiStepNetwork) -> dict[str, Tensor]:
        drawn = torch.randint(len(self.starts), (max(_BATCH_FRAMES // self._window, 2),))
        return self._scored(network, self.starts[drawn], self._window, self._window)[2]

    def review(self, network: MultiStepNetwork) -> tuple[float, dict[str, float]] | None:
        if not (self.held_out & (self.steps_ahead > 0)).any():
            return None
        starts, sizes = self.starts.new_tensor(self._blocks)
        batch, logits, losses = self._scored(network, starts, _BLOCK + self._lag, sizes[:, None])
        figures = {f"held_out_{name}": float(loss) for name, loss in losses.items()}
        return sum(figures.values()) * len(batch.first), figures | network.figures(batch, logits)

    def _scored(
        self, network: MultiStepNetwork, starts: Tensor, length: int, own: Tensor | int
    ) -> tuple[Windows, Tensor, dict[str, Tensor]]:
        """A network in training is scored on the training frames, and any other on the rest.

        Args:
            length: Of the windows.
            own: How many of a window's frames may begin a pair.
        """
        offsets, lags = (torch.arange(n, device=starts.device) for n in (length, self._lag + 1))
        frames = starts[:, None] + offsets
        inside = ((frames < len(self.frames)) & (offsets < own)).flatten()
        frames = frames.flatten().clamp(max=len(self.frames) - 1)
        scored = inside & (self.held_out[frames] != network.training)
        room = self.steps_ahead[frames].minimum(offsets.flip(0).repeat(len(starts))) * scored
        pairs = (lags > 0) & (lags <= room[:, None])
        if network.training and self._lag > _PAIRS_A_FRAME:
            drawn = torch.rand(pairs.shape, device=pairs.device) < _PAIRS_A_FRAME / self._lag
            pairs &= drawn | (lags == 1)
        first, lag = pairs.nonzero(as_tuple=True)
        with quick_precision(starts.device):
            parts = [
                network.encoder(self.frames.index_select(0, part))
                for part in frames.split(_BATCH_FRAMES)
            ]
            actions = self.actions[frames[first]]
            batch = Windows(frames, torch.cat(parts), scored, first, lag, actions)
            logits, others = network(batch)
        inverse_loss = nn.functional.cross_entropy(logits.float(), actions)
        return batch, logits.float(), {"inverse_loss": inverse_loss, **others}


def _blocks(held_out: Bools, most: int) -> Ints:
    """`[2, m]`: the first frame and the size of up to `most` blocks of held-out frames."""
    runs = np.flatnonzero(np.diff(held_out, prepend=False, append=False)).reshape(-1, 2)
    blocks = [
        (at, min(_BLOCK, end - at)) for start, end in runs for at in range(start, end, _BLOCK)
    ]
    return np.array(blocks[:: len(blocks) // most + 1], np.int64).reshape(-1, 2).T


def _alive(units: Tensor) -> Tensor:
    """A ReLU of units that are centred and scaled over the batch, so that none can die.

    Where counts already predict well, silence is a head's quickest way down, and a silent head
    would pass any states.
    """
    if len(units) == 1:
        return units
    return nn.functional.batch_norm(units, None, None, training=True).relu()


class InverseHead(nn.Module):
    """Each frame's embedding `[n, size]` → each pair's logits.

    The products of the two embeddings are inputs too: a hidden state shows only in how its value
    at one frame compares with that at the other.
    """

    WIDTH = 128

    def __init__(self, size: int, longest_lag: int, n_actions: int) -> None:
        super().__init__()
        self.ends, self.products = nn.Linear(size, 2 * self.WIDTH), nn.Linear(size, self.WIDTH)
        self.lags = nn.Embedding(longest_lag + 1, self.WIDTH)
        self.hidden, self.out = nn.Linear(self.WIDTH, self.WIDTH), nn.Linear(self.WIDTH, n_actions)
        nn.init.normal_(self.lags.weight, std=0.1)
        nn.init.zeros_(self.out.weight)

    def forward(self, batch: Windows, embedded: Tensor, context: Tensor | float = 0.0) -> Tensor:
        """`context` `[n, 2 · WIDTH]` is added to what each frame gives as a first and a last."""
        first, last = batch.first, batch.last
        as_first, as_last = (self.ends(embedded) + context).chunk(2, dim=1)
        pair = as_first.index_select(0, first) + as_last.index_select(0, last)
        products = embedded.index_select(0, first) * embedded.index_select(0, last)
        hidden = _alive(pair + self.lags(batch.lags)) + self.products(products)
        logits: Tensor = self.out(_alive(self.hidden(hidden)))
        return logits
