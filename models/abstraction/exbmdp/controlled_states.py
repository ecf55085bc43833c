"""The learned encoder of the controlled state, as an ordinary abstraction."""

from dataclasses import asdict, dataclass

import numpy as np

from ....contracts.arrays import Array, Floats, Ints, Tree
from ....envs.spaces import Space, space_from_tree
from ..protocol import Abstraction
from .check import EncoderCheck
from .encoders import NearestCentreEncoder, TableEncoder, encoder_from_tree

_ATTENTION_FRAMES = 2000
"""Enough frames to estimate the spread of each feature for a picture."""


@dataclass(frozen=True)
class FrameSummary:
    """What is kept of the training frames, for goal predicates and pictures."""

    examples: Array
    """`[n_states, *shape]`: a frame of each state."""
    attention: Floats | None
    """`[*shape]`: how far each entry of an observation moves the embedding. A table has none."""

    @classmethod
    def of(
        cls, encoder: TableEncoder | NearestCentreEncoder, frames: Array, labels: Ints
    ) -> "FrameSummary":
        examples = frames[np.unique(labels, return_index=True)[1]]
        if isinstance(encoder, TableEncoder):
            return cls(examples, None)
        sample = frames[:: -(-len(frames) // _ATTENTION_FRAMES)]
        saliency = encoder.features.attention(sample, encoder.columns, encoder.weights)
        return cls(examples, saliency.reshape(frames.shape[1:]))


class ControlledStates(Abstraction):
    """Observations → the state that actions control, whatever the distractors show."""

    def __init__(
        self,
        spaces: tuple[Space, Space],
        encoder: TableEncoder | NearestCentreEncoder,
        check: EncoderCheck,
        summary: FrameSummary,
        method: str | None,
    ) -> None:
        super().__init__(*spaces)
        self.encoder, self.check, self.summary = encoder, check, summary
        self.method = method
        """What found the states; `None` in a model that the first release saved."""

    @property
    def n_states(self) -> int:
        return len(self.summary.examples)

    def encode(self, rows: Array) -> Ints:
        return self.encoder(self.codec.rows(rows))

    def examples(self) -> Array:
        return self.summary.examples

    def to_tree(self) -> Tree:
        own = {"reader": self.encoder.to_tree(), "check": asdict(self.check), "method": self.method}
        return super().to_tree() | own | {"portrait": dict(vars(self.summary))}

    @classmethod
    def from_tree(cls, tree: Tree) -> "ControlledStates":
        seen, acted = (space_from_tree(tree[f"{part}_space"]) for part in ("observation", "action"))
        encoder = encoder_from_tree(tree["reader"], seen)
        check, summary = EncoderCheck(**tree["check"]), FrameSummary(**tree["portrait"])
        return cls((seen, acted), encoder, check, summary, tree.get("method"))
