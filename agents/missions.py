"""The mission that an observation states, as a test of success."""

import numpy as np

from ..contracts.arrays import Bools, Ints, Observation
from ..envs.factory import is_grid_space
from ..envs.spaces import Space
from ..models.abstraction.protocol import Abstraction
from ..models.inverse.terminations import MissionTest


def mission_met(observation: Observation, space: Space) -> bool | None:
    """Whether an observation meets its own mission; `None` if it has none that can be read."""
    if not is_grid_space(space):
        return None
    from ..envs.minigrid.missions import read_mission

    goal = read_mission(observation["mission"])
    return None if goal is None else goal(observation)


def mission_test(abstraction: Abstraction) -> MissionTest | None:
    """`mission_met` for an abstraction's states, each judged by an observation that shows it."""
    codec = abstraction.codec

    def test(states: Ints) -> Bools | None:
        rows = abstraction.examples()[states]
        met = [mission_met(codec.observation(row), codec.space) for row in rows]
        return None if None in met else np.array(met, bool)

    return test if is_grid_space(codec.space) else None
