from itertools import product

import numpy as np
import pytest

from invmdp.contracts.errors import InvmdpError
from invmdp.experiments.reproductions.inverse_models import worlds
from invmdp.models.inference import horizon
from invmdp.models.inference.identify import first_action_inverse, sequence_inverse


def by_enumeration(world, steps):
    k, d, _ = world.transition.shape
    transition, joint = np.nan_to_num(world.transition), np.zeros((k,) * steps + (d, d))
    for actions in product(range(k), repeat=steps):
        for path in product(range(d), repeat=steps + 1):
            moves = zip(actions, path, path[1:], strict=False)
            chances = [world.policy[s, a] * transition[a, s, t] for a, s, t in moves]
            joint[(*actions, path[0], path[-1])] += np.prod(chances)
    with np.errstate(invalid="ignore"):
        return joint / joint.sum(axis=tuple(range(steps)))


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_models_match_enumerated_paths_and_keep_undefined_pairs(steps):
    transition = np.array([[[0, 0.3, 0.7], [0, 0, 1], [np.nan] * 3], [[0.5, 0.5, 0]] * 3])
    transition[:, 2] = np.nan
    world = worlds.World(transition, np.array([[0.2, 0.8], [0.6, 0.4], [0.5, 0.5]]))
    expected = by_enumeration(world, steps)
    assert np.isnan(expected).any()
    np.testing.assert_allclose(sequence_inverse(transition, world.policy, steps), expected)
    first = expected.sum(axis=tuple(range(1, steps)))
    np.testing.assert_allclose(first_action_inverse(transition, world.policy, steps), first)


def test_first_actions_survive_a_horizon_at_which_probabilities_underflow():
    transition = np.array([[[0.1, 0.9], [0, 1]], [[0.3, 0.7], [0, 1]]])
    model = first_action_inverse(transition, np.full((2, 2), 0.5), 5000)
    np.testing.assert_allclose(model[:, 0, 0], [0.25, 0.75])
    assert np.isnan(model[:, 1, 0]).all()


def test_dense_models_agree_with_the_sparse_horizon_queries():
    world = worlds.dense(5, 3, seed=1)
    dense = first_action_inverse(world.transition, world.policy, 700)
    np.testing.assert_allclose(horizon.first_action(world.to_dynamics(), 1, 3, 700), dense[:, 1, 3])


def test_too_many_sequences_are_refused_with_their_memory():
    world = worlds.dense(5, 3, seed=1)
    with pytest.raises(InvmdpError, match=r"3\^20 action sequences .* GiB"):
        sequence_inverse(world.transition, world.policy, 20)
