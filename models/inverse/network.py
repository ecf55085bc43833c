"""A trained neural B, as a saved model keeps it. Torch is imported only when it is asked."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Bools, Floats, Tree
from ...envs.codec import Codec
from ...envs.spaces import Space, is_image

if TYPE_CHECKING:
    from ..networks.pair_classifier import StepClassifier

_CHUNK_ENTRIES = 2**21
"""Entries of observations that are classified at once, which bounds the memory."""


@dataclass(frozen=True, eq=False)
class InverseNetwork:
    """Gives p(a | s, s') for observations that it has never seen, or says that it cannot."""

    space: Space
    n_actions: int
    varying: Bools
    """Which columns of a flattened row varied in training."""
    weights: Tree
    """Of a classifier whose outputs are the actions' logits, and then the support's."""
    threshold: float | None
    """The support logit that a pair must exceed. None if it failed on held-out pairs."""

    def probabilities(self, rows: Array, next_rows: Array) -> Floats:
        """`[n, k]`: B under uniform actions for two batches of `Codec` rows.

        A pair that the network cannot explain as one step has a row of NaN.
        """
        codec = Codec(self.space)
        first, last = (codec.rows(batch).reshape(-1, codec.size) for batch in (rows, next_rows))
        answer = np.full((len(first), self.n_actions), np.nan)
        if self.threshold is None:
            return answer
        readable = np.flatnonzero(self._readable(codec, first, last))
        size = max(1, _CHUNK_ENTRIES // codec.size)
        for start in range(0, len(readable), size):
            chunk = readable[start : start + size]
            logits = self._classifier.logits(first[chunk], last[chunk])
            odds = np.exp(logits[:, :-1] - logits[:, :-1].max(axis=1, keepdims=True))
            explained = logits[:, -1] > self.threshold
            answer[chunk[explained]] = (odds / odds.sum(axis=1, keepdims=True))[explained]
        return answer

    def _readable(self, codec: Codec, first: Array, last: Array) -> Bools:
        """Whether the network sees all that changed, and has an embedding for each category."""
        readable = np.ones(len(first), bool)
        for leaf in codec.leaves:
            if is_image(leaf.space):
                continue
            both, varying = np.stack([first, last])[..., leaf.columns], self.varying[leaf.columns]
            readable &= (both[0] == both[1])[:, ~varying].all(axis=1)
            if not isinstance(leaf.space, spaces.Box | spaces.Text):
                codes = both - np.ravel(getattr(leaf.space, "start", 0))
                sizes = np.ravel(getattr(leaf.space, "nvec", getattr(leaf.space, "n", 2)))
                readable &= ((codes >= 0) & (codes < sizes))[..., varying].all(axis=(0, 2))
        return readable

    @cached_property
    def _classifier(self) -> "StepClassifier":
        from ..networks.learner import seeded
        from ..networks.pair_classifier import StepClassifier
        from ..networks.tensors import load_weights

        with seeded(0):
            classifier = StepClassifier(self.space, self.n_actions, self.varying)
        load_weights(classifier, self.weights)
        return classifier

    def to_tree(self) -> Tree:
        names = ("n_actions", "varying", "weights", "threshold")
        return {name: getattr(self, name) for name in names}
