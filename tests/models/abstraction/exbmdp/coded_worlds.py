"""Worlds with other codes and distractors than the benchmarks have."""

import numpy as np
from gymnasium import spaces

from invmdp.envs.hidden_table import HiddenTableEnv


def ring(n, moves=(1, -1)):
    return np.array([(np.arange(n) + move) % n for move in moves])


def open_grid(side):
    rows, columns = np.divmod(np.arange(side * side), side)
    moves = ((-1, 0), (0, 1), (1, 0), (0, -1))
    return np.array(
        [(rows + r).clip(0, side - 1) * side + (columns + c).clip(0, side - 1) for r, c in moves]
    )


class Drifting:
    """Each state's code beside Gaussian AR(1) distractors, all rotated, with slight noise."""

    def __init__(self, codes, count=12, memory=0.9):
        self.codes, self.count, self.memory = np.asarray(codes, float), count, memory
        size = self.codes.shape[1] + count
        self.rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
        self.space = spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def scatter(self, rng):
        self.rng, self.noise = rng, rng.normal(size=self.count)

    def drift(self, rng):
        fresh = np.sqrt(1 - self.memory**2) * rng.normal(size=self.count)
        self.noise = self.memory * self.noise + fresh

    def show(self, state):
        clean = np.r_[self.codes[state], self.noise]
        return ((clean + 0.02 * self.rng.normal(size=len(clean))) @ self.rotation).astype("f4")


def coded(table, codes=None, slip=0.0, **distractors):
    codes = np.eye(table.shape[1]) if codes is None else codes
    return HiddenTableEnv(table, Drifting(codes, **distractors), slip=slip)
