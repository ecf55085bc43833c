"""The mission that an observation states, as a test of success."""

import numpy as np

from ..contracts.arrays import Bools, Ints, Observation
from ..envs.arrivals import mission_met as met_on
from ..envs.grid_formats import grid_of
from ..envs.spaces import Space
from ..models.abstraction.protocol import Abstraction
from ..models.inverse.terminations import MissionTest


def mission_met(observation: Observation, space: Space) -> bool | None:
    """Whether an observation meets its own mission; `None` if it has none that can be read."""
    return met_on(observation, grid_of(space))


def mission_test(abstraction: Abstraction) -> MissionTest | None:
    """`mission_met` for an abstraction's states, each judged by an observation that shows it."""
    codec = abstraction.codec
    grid = grid_of(codec.space)

    def test(states: Ints) -> Bools | None:
        met = [met_on(codec.observation(row), grid) for row in abstraction.examples()[states]]
        return None if None in met else np.array(met, bool)

    return test if grid else None
