"""Whitened features, in which regression is a product and cross-validation is nearly free."""

import numpy as np
from scipy import linalg

from ....contracts.arrays import Array, Floats
from ....contracts.limits import check_memory

MAX_WIDTH = 1280
"""Wider features are first projected on this many principal components."""
_SKETCH_FRAMES = 6000
BLOCK = 32
_CHUNK = 2048


class Whitened:
    """`points = (features − centre) @ basis`, with a covariance of nearly the identity."""

    def __init__(self, features: Array, rng: np.random.Generator) -> None:
        self.centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.columns = np.flatnonzero(features.max(axis=0) != features.min(axis=0))
        size = 20 * len(features) * min(len(self.columns), MAX_WIDTH)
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

        Neighbours in time share distractors, so whole blocks of frames are left out: with hat
        matrix H, a block's held-out residual is (I − H_bb)⁻¹ times its fitted residual.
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
    values, vectors = linalg.eigh(columns.T @ columns, driver="evd")
    kept = values > 1e-6 * values[-1]
    return np.asarray(columns @ (vectors[:, kept] / np.sqrt(values[kept])))


def _whitener(points: Floats) -> Floats:
    n, width = points.shape
    if not width:
        return np.zeros((0, 0), np.float32)
    values, vectors = linalg.eigh(points.T @ points / n, driver="evd")
    kept = values > 1e-4
    ridge = 1e-3 + 0.25 * (width / n) ** 2
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept] + ridge))


def _blocks(rows: Floats) -> Floats:
    padded = np.pad(rows, ((0, -len(rows) % BLOCK), (0, 0)))
    return padded.reshape(len(padded) // BLOCK, BLOCK, rows.shape[1])


def _block_inflation(points: Floats) -> Floats:
    blocks = _blocks(points)
    leverage = blocks @ blocks.transpose(0, 2, 1) / len(points)
    return np.linalg.inv(1.0001 * np.eye(BLOCK, dtype=np.float32) - leverage)
