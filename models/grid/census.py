"""A scene's *census*: how many cells of each id its grid has, counted as far as `MOST`.

It is one integer with `MOST` bits for each id, of which as many are set as there are such cells. So
a mask and a bit count give the number of cells of any sort.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from ...contracts.arrays import Ints, Tree

MOST = 3
"""Enough to tell whether a step takes the last of something, or the last two."""
NO_CENSUS = 0
"""Of a scene with cells that have not been seen."""
_FULL = (1 << MOST) - 1


def census_of(counts: Ints) -> int:
    """From the number of cells with each id."""
    bits = np.packbits(counts[:, None] > np.arange(MOST), bitorder="little")
    return int.from_bytes(bits.tobytes(), "little")


def presence(census: int) -> int:
    """The census with each id counted at most once."""
    return census & (1 << MOST * (census.bit_length() // MOST + 1)) // _FULL


def mask_of(cells: Iterable[int]) -> int:
    """The bits of a census that count these ids."""
    return sum(_FULL << MOST * cell for cell in set(cells))


def count_of(census: int, cell: int) -> int:
    return (census >> MOST * cell & _FULL).bit_count()


def census_after(census: int, replaced: Iterable[tuple[int, int, int]]) -> int:
    """The census once cells have been replaced: each given by its id, its new id and how many."""
    gains: Counter[int] = Counter()
    for old, new, number in replaced if census else ():
        gains[old] -= number
        gains[new] += number
    for cell, gain in gains.items():
        count = min(max(count_of(census, cell) + gain, 0), MOST)
        census = census & ~mask_of([cell]) | ((1 << count) - 1) << MOST * cell
    return census


def counts_table(censuses: Sequence[int], n_ids: int) -> Ints:
    """`[census, id]`."""
    size = -(-MOST * n_ids // 8)
    packed = np.frombuffer(b"".join(each.to_bytes(size, "little") for each in censuses), np.uint8)
    bits = np.unpackbits(packed.reshape(-1, size), 1, MOST * n_ids, "little")
    return np.asarray(bits.reshape(-1, n_ids, MOST).sum(axis=2))


def censuses_to_tree(censuses: Sequence[int]) -> Tree:
    numbers: dict[int, int] = {}
    rows = [numbers.setdefault(census, len(numbers)) for census in censuses]
    n_ids = max(numbers, default=0).bit_length() // MOST + 1
    counts = counts_table(list(numbers), n_ids).astype(np.uint8)
    return {"counts": counts, "rows": np.array(rows, np.int32)}


def censuses_from_tree(tree: Tree, ids: Ints) -> list[int]:
    """`ids` gives each saved cell's id now."""
    saved = tree["counts"][:, : len(ids)]
    counts = np.zeros((len(saved), ids.max() + 1), int)
    np.add.at(counts.T, ids[: saved.shape[1]], saved.T)
    censuses = list(map(census_of, counts))
    return [censuses[row] for row in tree["rows"].tolist()]
