"""The `image` of MiniGrid and of its symbolic wrappers, read as cells. It is `[column, row, …]`."""

import numpy as np
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

from ...contracts.arrays import Array, Ints
from ...contracts.cells import HEADINGS, UNSEEN, GridState

_UP = 3
_HIDDEN = (UNSEEN,) * 3
_USUAL_COLOURS = {"goal": "green", "wall": "grey"}
"""`SymbolicObsWrapper` shows no colours, but missions name the goal's."""


def read_image(image: Array, direction: int | None) -> GridState:
    """The agent's own view, or the whole grid if the agent is drawn in it."""
    codes = _codes(image).transpose(1, 0, 2)
    kinds = codes[..., 0]
    if (drawn := np.flatnonzero(kinds == OBJECT_TO_IDX["agent"])).size:
        row, column = divmod(int(drawn[0]), kinds.shape[1])
        heading = int(codes[row, column, 2]) if direction is None else direction
        codes[row, column] = UNSEEN
        return GridState(codes, (row, column, heading), _HIDDEN, partial=True)
    # The agent stands in the middle of the last row, and its cell shows its inventory.
    row, column = len(codes) - 1, kinds.shape[1] // 2
    inventory = tuple(codes[row, column].tolist())
    if inventory[0] == OBJECT_TO_IDX["unseen"]:
        raise ValueError("the agent's own cell is unseen")
    codes[~codes.any(axis=2)] = codes[row, column] = UNSEEN
    return GridState(codes, (row, column, _UP), inventory, True, True, direction)


def write_image(state: GridState, like: Array) -> Array:
    """The image of a state, in the format of `like`. A view shows all that is remembered in it."""
    (row, column, heading), side = state.pose, len(like)
    if state.egocentric:
        ahead, right = np.mgrid[side - 1 : -1 : -1, -(side // 2) : side // 2 + 1]
        down, across = HEADINGS[heading]
        padded = np.pad(state.cells.clip(0), ((side, side), (side, side), (0, 0)))
        rows, columns = row + ahead * down + right * across, column + ahead * across - right * down
        codes = padded[side + rows, side + columns]
        codes[-1, side // 2] = state.inventory
    else:
        codes = state.cells.copy()
        codes[row, column] = OBJECT_TO_IDX["agent"], 0, heading
    codes = codes.transpose(1, 0, 2)
    if like.dtype.kind == "i":
        kinds = np.where(codes[..., 0] == OBJECT_TO_IDX["empty"], -1, codes[..., 0])
        return np.stack([*np.indices(kinds.shape), kinds], axis=2).astype(like.dtype)
    if like.shape[2] == 3:
        return np.asarray(codes, like.dtype)
    return np.asarray(np.eye(like.shape[2])[codes + _first_bits()].sum(axis=2), like.dtype)


def holds_codes(image: Array) -> bool:
    """Whether an image could be MiniGrid's, and not a small picture or another grid."""
    codes = _codes(image)
    kinds, (width, height, n_channels) = codes[..., 0], image.shape
    blank = np.isin(kinds, [OBJECT_TO_IDX["unseen"], OBJECT_TO_IDX["empty"]])
    own_view = width == height and width % 2 and kinds[width // 2, -1] != OBJECT_TO_IDX["unseen"]
    return bool(
        (own_view or OBJECT_TO_IDX["agent"] in kinds)
        and (n_channels == 3 or (image.sum(axis=2) == len(_TABLES)).all())
        and OBJECT_TO_IDX["empty"] in kinds
        and codes[..., 2].max() < len(HEADINGS)
        and not codes[blank, 1:].any()
    )


def n_bits() -> int:
    """The channels of a one-hot image."""
    return sum(map(len, _TABLES))


_TABLES = (OBJECT_TO_IDX, COLOR_TO_IDX, STATE_TO_IDX)


def _first_bits() -> Ints:
    return np.cumsum([0, *map(len, _TABLES[:2])])


def _codes(image: Array) -> Ints:
    """`[column, row, 3]`: kind, colour and state, in a new array."""
    if image.shape[2] != 3:
        parts = np.split(image, _first_bits()[1:], axis=2)
        return np.stack([part.argmax(axis=2) for part in parts], axis=2)
    codes = image.astype(np.int64)
    # `SymbolicObsWrapper` gives a cell's column, its row and its kind, or −1 if it is empty.
    if image.dtype.kind == "i" and (np.arange(len(codes)) == codes[..., 0].T).all():
        kinds = np.where(codes[..., 2] < 0, OBJECT_TO_IDX["empty"], codes[..., 2])
        codes[:], codes[..., 0] = 0, kinds
        codes[kinds == OBJECT_TO_IDX["door"], 2] = UNSEEN
        for kind, colour in _USUAL_COLOURS.items():
            codes[kinds == OBJECT_TO_IDX[kind], 1] = COLOR_TO_IDX[colour]
    return codes
