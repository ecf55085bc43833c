"""Conjugate gradients that keep their finite termination in floating point."""

import numpy as np

from ....contracts.arrays import Floats
from .misfit import Linear

MAX_BASIS = 2**24
"""The most numbers held in remembered residuals."""


def conjugate_gradients(
    matrix: Linear, target: Floats, damping: float, tolerance: float, steps: int
) -> tuple[Floats, int]:
    """Solve (matrix + damping) x = target to a relative `tolerance`; return x and the steps used.

    Each residual is orthogonalised against the earlier ones. Without that, the badly conditioned
    systems of nearly degenerate worlds take many times more steps than they have unknowns.
    """
    solution, remainder, direction = np.zeros(target.size), target.flatten(), target.flatten()
    basis = np.empty((max(1, min(steps, MAX_BASIS // target.size)), target.size))
    size = float(remainder @ remainder)
    goal = tolerance**2 * size
    for step in range(steps):
        if size <= goal:
            return solution.reshape(target.shape), step
        if step < len(basis):
            basis[step] = remainder / np.sqrt(size)
        image = matrix(direction.reshape(target.shape)).ravel() + damping * direction
        with np.errstate(over="ignore", invalid="ignore"):  # An almost impossible end overflows.
            bend = float(direction @ image)
        if not 0 < bend < np.inf:
            return solution.reshape(target.shape), step
        solution += size / bend * direction
        remainder -= size / bend * image
        remainder -= (basis[: step + 1] @ remainder) @ basis[: step + 1]
        size, before = float(remainder @ remainder), size
        direction = remainder + size / before * direction
    return solution.reshape(target.shape), steps
