import numpy as np
import pytest

from invmdp import InvmdpError
from invmdp.contracts.step import Step, step_of


@pytest.mark.parametrize("reward", [2, 2.0, np.float32(2), np.array(2), np.array([2.0]), [2]])
def test_any_single_number_is_a_reward(reward):
    step = step_of((7, reward, np.True_, 0, {"is_success": np.float32(1)}))
    assert step == Step(7, 2.0, True, False, True)
    assert type(step.reward) is float


@pytest.mark.parametrize(
    ("reward", "words"),
    [(np.ones(3), "vector of 3"), ((1, 2), "vector of 2"), (np.nan, "finite"), (None, "a number")],
)
def test_other_rewards_are_refused_in_one_line(reward, words):
    with pytest.raises(InvmdpError, match=words):
        step_of((7, reward, False, False, {}))


def test_the_old_gym_step_is_refused_in_one_line():
    with pytest.raises(InvmdpError, match="4 values"):
        step_of((7, 0.0, False, {}))
