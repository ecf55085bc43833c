import numpy as np
import pytest

import invmdp
from invmdp.experiments.pictures.time_lapse import TimeLapse


@pytest.mark.parametrize(("steps", "stride"), [(5, 1), (199, 2), (200, 2), (701, 4)])
def test_a_film_shows_evenly_spaced_steps_and_the_last(steps, stride):
    env = TimeLapse(invmdp.make("invmdp/TextMap-v0", text="S" + "." * 800))
    env.render = lambda: np.array(env.unwrapped._cell[1])
    env.reset()
    for _ in range(steps):
        env.step(1)
    assert env.frames() == [*range(0, steps, stride), steps]
