"""An object's three attributes in one byte, and the questions that a rule may ask about them."""

from enum import IntEnum

import numpy as np

from ...contracts.arrays import Array
from ...contracts.errors import InvmdpError
from ...envs.minigrid.missions import COLOURS, KINDS, STATES

SIZES = (14, len(COLOURS), len(STATES))
"""How many kinds, colours and states fit in a byte."""
CODES: Array = np.stack(np.unravel_index(np.arange(256) % np.prod(SIZES), SIZES), -1).astype("u1")
"""`[byte, 3]`: the (kind, colour, state) that each byte stands for."""
SHAPES = (CODES[:, 0] * SIZES[2] + CODES[:, 2]).tobytes()
"""For each byte, its kind and state as one number."""
OUTSIDE = 0
VACANT = int(np.ravel_multi_index((KINDS.index("empty"), 0, 0), SIZES))
NO_COLOUR = len(COLOURS)


class Attribute(IntEnum):
    """What a rule can test: of one object, or of two."""

    KIND = 0
    STATE = 1
    COLOUR = 2
    SAME_COLOUR = 3
    """0 if the colours differ, or else the second object's kind: a ball is not taken for a key."""
    COLOUR_PAIR = 4
    IDENTITY = 5
    """The byte itself, for entries that are not objects."""


def pack(codes: Array) -> Array:
    """Codes `[..., 3]` as bytes."""
    try:
        packed = np.ravel_multi_index((codes[..., 0], codes[..., 1], codes[..., 2]), SIZES)
    except ValueError as error:
        raise InvmdpError(
            f"the local model takes (kind, colour, state) codes below {SIZES}, but the grid has "
            f"up to {tuple(codes.reshape(-1, 3).max(0).tolist())}; use `model=counts`"
        ) from error
    return np.asarray(packed, np.uint8)


def _answers() -> Array:
    kind, colour, state = CODES.T
    colour = np.where(np.isin(np.arange(256), (OUTSIDE, VACANT)), NO_COLOUR, colour)
    same = (colour[:, None] == colour) & (colour != NO_COLOUR)
    tables = (
        kind[:, None],
        state[:, None],
        colour[:, None],
        same * kind,
        colour[:, None] * (NO_COLOUR + 1) + colour,
        np.arange(256)[:, None],
    )
    return np.stack(np.broadcast_arrays(*tables)).astype(np.uint8)


ANSWERS = _answers()
"""`[attribute, first object, second object]`."""
ANSWER_ROWS: list[list[bytes]] = [[row.tobytes() for row in table] for table in ANSWERS]
"""The same, for looking up one answer at a time."""
