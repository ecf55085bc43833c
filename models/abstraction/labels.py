"""Integer labels of items: combining them, counting them, and averaging by them."""

import numpy as np
from scipy import sparse

from ...contracts.arrays import Array, Ints


def renumbered(first: Ints, *others: Ints) -> Ints:
    """Labels 0, 1, … for the distinct combinations of non-negative keys, in ascending order."""
    if not others:
        return np.unique(first, return_inverse=True)[1]
    labels: Ints = np.asarray(first, np.int64)
    for key in others:
        labels = np.unique(labels * (int(key.max(initial=0)) + 1) + key, return_inverse=True)[1]
    return labels


def count_pairs(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each (row, column) occurs."""
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape=shape)


def class_means(labels: Ints, points: Array) -> Array:
    """Each label's mean point; zero for a label that does not occur."""
    sizes = np.bincount(labels)
    shares = (1 / sizes[labels]).astype(points.dtype)
    shape = (len(sizes), len(labels))
    return np.asarray(sparse.csr_array((shares, (labels, np.arange(len(labels)))), shape) @ points)
