"""Whitening of features, and ridge regression on them with leave-one-block-out predictions."""

import numpy as np
from scipy import linalg

from ....contracts.arrays import Array, Floats
from ....contracts.limits import check_memory

MAX_WIDTH = 1280
"""Wider features are first projected on this many principal components."""
_SKETCH_FRAMES = 6000
"""Frames from which those components are estimated: several times `MAX_WIDTH`."""
BLOCK_FRAMES = 32
"""Neighbouring frames share distractors, so validation holds out blocks of this many."""
_CHUNK = 2048
"""Frames converted to floats at once, which bounds the memory."""
_BYTES_PER_ENTRY = 20
"""Up to five single-precision copies of the points exist at once."""
RANK_TOLERANCE = 1e-6
"""An eigenvalue below this share of the largest is single-precision rounding."""
_LEAST_VARIANCE = 1e-4
"""Directions of the standardised features that vary less are dropped, not magnified."""
_LEAST_RIDGE, _SAMPLING_RIDGE = 1e-3, 0.25
"""The ridge is the first, plus the second times (width / n)²: small eigenvalues are uncertain."""
_LEVERAGE_RIDGE = 1e-4
"""Keeps I − H_bb invertible where a feature varies in one block only."""


class Whitened:
    """`points = (features − centre) @ basis`, with a covariance of nearly the identity."""

    def __init__(self, features: Array, rng: np.random.Generator) -> None:
        self.centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.columns = np.flatnonzero(features.max(axis=0) != features.min(axis=0))
        size = _BYTES_PER_ENTRY * len(features) * min(len(self.columns), MAX_WIDTH)
        check_memory(size, f"fitting {len(features):,} frames", "use fewer `steps`, or less `data`")
        axes = self._principal_axes(features, rng) if len(self.columns) > MAX_WIDTH else None
        parts = (self._centred(features[i : i + _CHUNK]) for i in range(0, len(features), _CHUNK))
        points = np.concatenate([part if axes is None else part @ axes for part in parts])
        scales = 1 / np.maximum(points.std(axis=0), np.finfo(np.float32).tiny ** 0.5)
        points *= scales
        self.standardised = points
        """Unit variance; unless the features were too wide, each column is one feature."""
        rotation = _whitener(points)
        self.points: Floats = points @ rotation
        self._axes, self._rotation = axes, scales[:, None] * rotation
        self._inflation = _block_inflation(self.points)

    def regress(self, targets: Floats) -> tuple[Floats, Floats]:
        """Ridge weights on `points`, and each frame's prediction from a fit without its block.

        As `points` is white, the weights are Xᵀ Y / n. With the hat matrix H = X Xᵀ / n, a block's
        held-out residual is (I − H_bb)⁻¹ times its fitted residual, so no fit is repeated.
        """
        weights = self.points.T @ targets / len(targets)
        residuals = self._inflation @ _blocks(targets - self.points @ weights)
        return weights, targets - residuals.reshape(-1, targets.shape[1])[: len(targets)]

    def on_features(self, weights: Floats) -> Floats:
        """Weights on `points` as weights on the features in `columns`."""
        weights = self._rotation @ weights
        return np.asarray(weights if self._axes is None else self._axes @ weights)

    def _centred(self, features: Array) -> Floats:
        rows: Floats = np.take(features, self.columns, axis=1).astype(np.float32)
        rows -= self.centre[self.columns]
        return rows

    def _principal_axes(self, features: Array, rng: np.random.Generator) -> Floats:
        """One pass of subspace iteration on a sample, started from frames of that sample."""
        sample = self._centred(features[rng.permutation(len(features))[:_SKETCH_FRAMES]])
        start = _orthonormal(sample[:MAX_WIDTH].T)
        return _orthonormal(sample.T @ _orthonormal(sample @ start))


def _orthonormal(columns: Floats) -> Floats:
    """An orthonormal basis of the columns' span."""
    values, vectors = linalg.eigh(columns.T @ columns, driver="evd")
    kept = values > RANK_TOLERANCE * values[-1]
    return np.asarray(columns @ (vectors[:, kept] / np.sqrt(values[kept])))


def _whitener(points: Floats) -> Floats:
    """V (Λ + ridge)^(−½), where V Λ Vᵀ is the covariance. Short data gets a larger ridge."""
    n, width = points.shape
    if not width:
        return np.zeros((0, 0), np.float32)
    values, vectors = linalg.eigh(points.T @ points / n, driver="evd")
    kept = values > _LEAST_VARIANCE
    ridge = _LEAST_RIDGE + _SAMPLING_RIDGE * (width / n) ** 2
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept] + ridge))


def _blocks(rows: Floats) -> Floats:
    """`[n, d]` → `[blocks, BLOCK_FRAMES, d]`, padded with zeros."""
    padded = np.pad(rows, ((0, -len(rows) % BLOCK_FRAMES), (0, 0)))
    return padded.reshape(len(padded) // BLOCK_FRAMES, BLOCK_FRAMES, rows.shape[1])


def _block_inflation(points: Floats) -> Floats:
    """(I − H_bb)⁻¹ for each block b."""
    blocks = _blocks(points)
    leverage = blocks @ blocks.transpose(0, 2, 1) / len(points)
    return np.linalg.inv((1 + _LEVERAGE_RIDGE) * np.eye(BLOCK_FRAMES, dtype=np.float32) - leverage)
