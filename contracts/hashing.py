"""A compiled hash table from 64-bit hashes to indices, and arrays that grow.

Equal hashes are taken for equal keys. Among five million keys, some two collide with a probability
below one in a million.
"""

import numpy as np

from .arrays import Array, Ints
from .compiled import compiled, inlined

_MOST_FULL = 0.6
"""Past this load, linear probing slows down sharply."""
_MANY_ROWS = 1_000_000
"""Up to here time matters more than memory, so arrays grow in larger steps."""


@inlined
def mix(key: int, value: int) -> int:
    """A hash of two integers, by the finaliser of SplitMix64. It is never 0."""
    bits = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(value) + np.uint64(1)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(bits ^ (bits >> np.uint64(31)))) | (1 << 62)


@inlined
def probe(table: Ints, key: int) -> int:
    """The row of `table` that holds this hash, or else the free one where it belongs."""
    mask = len(table) - 1
    row = key & mask
    while table[row, 0] != key and table[row, 0] != 0:
        row = (row + 1) & mask
    return row


def new_table(n_rows: int = 256) -> Ints:
    """`[row, 2]`: a hash, or 0 if the row is free, and its index."""
    return np.zeros((n_rows, 2), np.int64)


def table_with_room(table: Ints, n_keys: int) -> Ints:
    if n_keys <= _MOST_FULL * len(table):
        return table
    larger = new_table(_growth(n_keys) // 2 << int(n_keys / _MOST_FULL).bit_length())
    _rehash(table, larger)
    return larger


@compiled
def _rehash(table: Ints, larger: Ints) -> None:
    for old in range(len(table)):
        if table[old, 0] != 0:
            row = probe(larger, table[old, 0])
            larger[row, 0], larger[row, 1] = table[old, 0], table[old, 1]


def _growth(n_rows: int) -> int:
    return 2 if n_rows > _MANY_ROWS else 4


def with_room(array: Array, n_rows: int) -> Array:
    """The array, padded with zeros if it has fewer rows. It grows by a factor."""
    if n_rows <= len(array):
        return array
    larger = np.zeros((_growth(n_rows) * n_rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
