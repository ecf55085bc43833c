"""The learned encoder of the controlled state, as an ordinary abstraction."""

from dataclasses import asdict, dataclass

import numpy as np

from ....contracts.arrays import Array, Floats, Ints, Tree
from ....envs.spaces import Space, space_from_tree
from ..protocol import Abstraction
from .check import EncoderCheck
from .readers import CentreReader, TableReader, reader_from_tree

_ATTENTION_FRAMES = 2000


@dataclass(frozen=True)
class Portrait:
    """What an encoder keeps of its training frames."""

    examples: Array
    """`[n_states, *shape]`: a frame of each state."""
    attention: Floats | None
    """`[*shape]`: how far each entry of an observation moves the code. A table has none."""

    @classmethod
    def of(cls, reader: TableReader | CentreReader, frames: Array, labels: Ints) -> "Portrait":
        examples = frames[np.unique(labels, return_index=True)[1]]
        if isinstance(reader, TableReader):
            return cls(examples, None)
        sample = frames[:: -(-len(frames) // _ATTENTION_FRAMES)]
        pull = reader.features.attention(sample, reader.columns, reader.weights)
        return cls(examples, pull.reshape(frames.shape[1:]))


class ControlledStates(Abstraction):
    """Observations → the state that actions control, whatever the distractors show."""

    def __init__(
        self,
        spaces: tuple[Space, Space],
        reader: TableReader | CentreReader,
        check: EncoderCheck,
        portrait: Portrait,
    ) -> None:
        super().__init__(*spaces)
        self.reader, self.check, self.portrait = reader, check, portrait

    @property
    def n_states(self) -> int:
        return len(self.portrait.examples)

    def encode(self, rows: Array) -> Ints:
        return self.reader(self.codec.rows(rows))

    def examples(self) -> Array:
        return self.portrait.examples

    def to_tree(self) -> Tree:
        own = {"reader": self.reader.to_tree(), "check": asdict(self.check)}
        return super().to_tree() | own | {"portrait": dict(vars(self.portrait))}

    @classmethod
    def from_tree(cls, tree: Tree) -> "ControlledStates":
        seen, acted = (space_from_tree(tree[f"{part}_space"]) for part in ("observation", "action"))
        reader = reader_from_tree(tree["reader"], seen)
        return cls(
            (seen, acted), reader, EncoderCheck(**tree["check"]), Portrait(**tree["portrait"])
        )
