"""The near misses from which the neural B learns its support."""

import gymnasium as gym
import numpy as np
import pytest

from invmdp.models.inverse.impossible import half_moves, unseen_pairs
from invmdp.models.inverse.pairs import PairCounts


@pytest.mark.parametrize("shape", [(8, 8, 3), (3, 8, 8)])
def test_half_a_move_loses_or_doubles_what_moved(shape):
    images = np.zeros((2, 8, 8, 3), np.uint8)
    images[0, 2:4, 2:4] = images[1, 2:4, 4:6] = 255
    rows = (images if shape[-1] == 3 else images.transpose(0, 3, 1, 2)).reshape(2, -1)
    space, moves = gym.spaces.Box(0, 255, shape, np.uint8), np.tile([[0], [1]], 20)
    firsts, halves = half_moves(rows, moves, space, np.random.default_rng(0))
    assert firsts.tolist() == [0] * 20
    assert set(map(bytes, halves)) == {bytes(0 * rows[0]), bytes(rows[0] + rows[1])}


def test_standing_still_is_impossible_only_where_every_action_was_seen_to_move():
    # State 0 was seen to stay, both actions leave 1, and one is untried in 2.
    source, successor = np.array([[0, 0, 1, 1, 2], [0, 1, 0, 2, 1]])
    pairs = PairCounts(3, source, successor, np.eye(2)[[0, 1, 0, 1, 0]], np.zeros(5))
    moved, none = source != successor, np.zeros(0, int)
    moves = np.flatnonzero(moved).repeat(100)
    first, last = unseen_pairs(pairs, moves, moved, 3, none, np.random.default_rng(0))
    assert set(first[first == last]) == {1}
