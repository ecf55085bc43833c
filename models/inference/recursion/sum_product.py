"""The recursion's sums and products on a whole table, for entries far beyond float64's range."""

import numpy as np
from scipy import sparse

from ....contracts.arrays import Floats, Ints
from ....contracts.compiled import compiled

# A number is held as mantissa·UNIT^depth, with the mantissa between UNIT and 1/UNIT.
_UNIT = 2.0**-300
_LOG_UNIT = float(np.log(_UNIT))
_ZERO_DEPTH = 2**30


def log_product(matrix: sparse.csr_array, log_vector: Floats, times: int = 1) -> Floats:
    """log(matrix^times · exp(log_vector)), for a matrix with no negative entry.

    Each entry keeps an exponent of its own, which costs far less than a logarithm a term.
    """
    nonzero = np.isfinite(log_vector)
    logs = np.where(nonzero, log_vector, 0)
    depth: Ints = np.where(nonzero, logs // _LOG_UNIT, _ZERO_DEPTH).astype(np.int32)
    mantissa = np.exp(np.where(nonzero, logs - depth * _LOG_UNIT, -np.inf))
    # Unsigned indices spare the compiled loop its checks for negative ones.
    indptr, indices = (part.astype(np.uint32) for part in (matrix.indptr, matrix.indices))
    for _ in range(times):
        mantissa, depth = _multiply(indptr, indices, matrix.data, mantissa, depth)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(mantissa) + depth * _LOG_UNIT)


@compiled
def _multiply(
    indptr: Ints, indices: Ints, data: Floats, mantissa: Floats, depth: Ints
) -> tuple[Floats, Ints]:
    n = len(indptr) - 1
    new_mantissa, new_depth = np.empty(n), np.empty(n, np.int32)
    for row in range(n):
        total, top = 0.0, _ZERO_DEPTH
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            term, gap = data[entry] * mantissa[column], depth[column] - top
            if gap == 0:
                total += term
            elif gap < 0:
                total, top = term + (total * _UNIT if gap == -1 else 0.0), depth[column]
            elif gap == 1:
                total += term * _UNIT
        while 0 < total < _UNIT:
            total, top = total / _UNIT, top + 1
        new_mantissa[row], new_depth[row] = total, top if total > 0 else _ZERO_DEPTH
    return new_mantissa, new_depth
