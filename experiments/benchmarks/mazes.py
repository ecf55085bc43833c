"""Random maps of any size, so that no benchmark runs on an input that was tuned to."""

import numpy as np
from scipy import ndimage

from ...envs.textmap import TextMapEnv
from ...models.inference.dynamics import TabularDynamics
from ..oracles.tables import true_dynamics

_WALL_SHARE = 0.15


def random_map(cells: int, seed: int) -> str:
    """A square of about this many connected floor cells, from S at the top to G at the bottom."""
    side = round((cells / (1 - _WALL_SHARE)) ** 0.5)
    regions, _ = ndimage.label(np.random.default_rng(seed).random((side, side)) > _WALL_SHARE)
    floor = np.flatnonzero(regions == np.bincount(regions[regions > 0]).argmax())
    drawn = np.full(side * side, "#")
    drawn[floor], drawn[floor[0]], drawn[floor[-1]] = ".", "S", "G"
    return "\n".join(map("".join, drawn.reshape(side, side)))


def random_maze(cells: int, seed: int, slip: float = 0.0) -> TabularDynamics:
    """The dynamics of such a map with four moves. State 0 is the start and the last the goal."""
    truth = true_dynamics(TextMapEnv(random_map(cells, seed), slip, stay=False))
    return TabularDynamics.given(truth.transition, truth.terminal)
