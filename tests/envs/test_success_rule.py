"""The rule on single terminations, as a model without a table of states applies it."""

import numpy as np
import pytest

from invmdp.envs.success import UsualReward, successful

RNG = np.random.default_rng(0)
TIMED = 1 - 0.9 * RNG.random(30)


@pytest.mark.parametrize("mission", [False, True])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (0.01, 1), (-3, 1), (5, 100)])
@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize("prizes", [TIMED, np.array([0.95, 0.12]), np.ones(1)])
def test_prizes_succeed_and_the_unpaid_fail(prizes, noise, shift, scale, mission):
    rng = np.random.default_rng(1)

    def paid(rewards):
        return shift + scale * (rewards + noise * rng.normal(size=len(rewards)))

    rewards = np.r_[prizes, np.zeros(20)]
    usual, met = UsualReward.of(paid(np.zeros(500))), np.ones(len(rewards), bool)
    won, _ = successful(paid(rewards), np.ones(len(met)), usual, None, met if mission else None)
    assert won[rewards > 0.2 * bool(noise)].all()
    assert not won[rewards == 0].any()


@pytest.mark.parametrize("rewards", [[1, 10], [1, 1, 1, 2, 2, 2], [-100, -1], [0.0, 1e-9]])
def test_a_lesser_prize_is_no_success(rewards):
    rewards = np.array(rewards, float)
    won, _ = successful(rewards, np.ones(len(rewards)), UsualReward())
    np.testing.assert_array_equal(won, rewards == rewards.max())
