"""Many small polytopes {x ≥ 0 : Q x = t} side by side, one per row of x."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from ....contracts.arrays import Bools, Floats, Ints

TINY = 1e-50
"""Stands for a probability that is positive but below what the input resolves."""
SMALLEST = 1e-300
"""A floor for divisors, so that 0/0 gives 0."""

_NEWTON_STEPS = 200
"""Enough to raise an entry from `TINY` to 1, by a factor e at a time."""
_ROUNDING = 1e-15
"""An equation that is missed by less is met, and a ridge this small keeps a Hessian invertible."""
_MOST_FALL = 8
"""The most by which one Newton step may lower an entry's logarithm."""
_OF_THE_WAY = 0.9
"""A far point stops short of the boundary, where a possible successor would vanish."""
_PIVOTS = 100
"""For each row or column. SciPy's default gives up on nearly degenerate systems."""


@dataclass(frozen=True)
class Polytopes:
    normals: Floats
    """[row, equation, entry]: Q, with orthonormal rows first and then rows of zeros."""
    targets: Floats
    """[row, equation]: t."""
    support: Bools
    """[row, entry]: the entries that may be positive."""

    @classmethod
    def simplices(cls, support: Bools, totals: Floats) -> "Polytopes":
        """The rows whose only constraint is to sum to `totals`."""
        support = support & (totals > 0)[:, None]
        size = np.sqrt(np.maximum(support.sum(1), 1))
        targets = np.where(support.any(1), totals / size, 0.0)
        return cls((support / size[:, None])[:, None], targets[:, None], support)

    @property
    def dimensions(self) -> Ints:
        return np.asarray(self.support.sum(1) - self.normals.any(2).sum(1))

    def project(self, prior: Floats) -> Floats:
        """The points nearest to `prior` in KL: x = prior ⊙ exp(Qᵀλ), by Newton's method on λ."""
        points = np.where(self.support, np.maximum(prior, TINY), 0.0)
        rows = np.arange(len(points))
        for _ in range(_NEWTON_STEPS):
            gap = self.targets[rows] - np.matvec(self.normals[rows], points[rows])
            unmet = np.abs(gap).max(1) > _ROUNDING
            rows = rows[unmet]
            if not len(rows):
                break
            points[rows] *= np.exp(_newton_exponents(self.normals[rows], points[rows], gap[unmet]))
        return np.where(self.support, np.maximum(points, TINY), 0.0)

    def tangent(self, scale: Floats) -> Callable[[Floats], Floats]:
        """The orthogonal projection onto the z for which the move `scale` ⊙ z keeps Q x = t."""
        scaled = self.normals * scale[:, None]
        normals = np.linalg.qr(scaled.mT).Q.mT * self.normals.any(2, keepdims=True)
        movable = self.support & (self.dimensions > 0)[:, None]
        return lambda z: movable * (z - np.vecmat(np.matvec(normals, movable * z), normals))

    def far_point(self, centre: Floats, rng: np.random.Generator) -> Floats:
        """Points most of the way from `centre` to the boundary, in a random direction."""
        direction = centre * self.tangent(centre)(rng.standard_normal(centre.shape))
        back, ahead = chord(centre, direction)
        return self.project(centre + _OF_THE_WAY * np.where(ahead > -back, ahead, back) * direction)

    def walk(self, start: Floats, steps: int, rng: np.random.Generator) -> Floats:
        """Hit-and-run from `start`; its stationary distribution is uniform on each polytope."""
        tangent, points = self.tangent(start), start
        for _ in range(steps):
            direction = start * tangent(rng.standard_normal(start.shape))
            back, ahead = chord(points, direction)
            points = points + (back + (ahead - back) * rng.random(back.shape)) * direction
        return self.project(points)


def nonnegative_fit(matrix: Floats, target: Floats) -> tuple[Floats, float]:
    """The x ≥ 0 with the least ‖matrix x − target‖, and that norm."""
    return nnls(matrix, target, maxiter=_PIVOTS * max(matrix.shape))


def chord(points: Floats, direction: Floats) -> tuple[Floats, Floats]:
    """For each row, the least and the greatest t that keep points + t · direction ≥ 0."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        limits = -points / direction
    back = np.max(limits, 1, where=direction > 0, initial=-np.inf, keepdims=True)
    ahead = np.min(limits, 1, where=direction < 0, initial=np.inf, keepdims=True)
    return np.where(np.isfinite(back), back, 0.0), np.where(np.isfinite(ahead), ahead, 0.0)


def _newton_exponents(normals: Floats, points: Floats, gap: Floats) -> Floats:
    ridge = _ROUNDING * np.maximum(points.sum(1), 1.0)[:, None, None] * np.eye(normals.shape[1])
    hessian = (normals * points[:, None]) @ normals.mT + ridge
    exponents = np.vecmat(np.linalg.solve(hessian, gap[..., None])[..., 0], normals)
    # Raising no entry by more than a factor e guarantees descent, with no line search.
    excess = np.maximum(exponents, -exponents / _MOST_FALL).max(1, keepdims=True)
    return np.asarray(exponents / np.maximum(excess, 1.0))
