"""`tabulate`, against shortest distances and the dense dynamics."""

import numpy as np
import pytest
from scipy.sparse import csgraph

from invmdp.contracts.errors import InvmdpError
from invmdp.models.inference.dynamics import Successors, TabularDynamics
from invmdp.models.inference.tabulation import tabulate


class Doubling:
    """An endless generated world: state s leads to 2s + 1 or 2s + 2."""

    n_actions = 2

    def successors(self, states):
        origin, action = np.divmod(np.arange(2 * len(states)), 2)
        after, known = 2 * states[origin] + action + 1, np.ones((len(states), 2), bool)
        return Successors(origin, action, after, np.ones(len(after)), after < 0, known)


@pytest.mark.parametrize("depth", [0, 1, 2, None])
@pytest.mark.parametrize("seed", range(4))
def test_the_table_is_the_nearby_part_of_the_dynamics(seed, depth):
    rng = np.random.default_rng(seed)
    weights = rng.random((3, 60, 60)) * (rng.random((3, 60, 60)) < 0.025)
    dense = weights / np.maximum(weights.sum(axis=2, keepdims=True), 1e-300)
    whole, starts = TabularDynamics.given(dense, rng.random(60) < 0.15), np.array([7, 3, 40])
    table, ids = tabulate(whole, starts, depth, terminal=whole.terminal[starts])

    links = np.nansum(whole.dense(), axis=0)
    distance = csgraph.dijkstra(links, indices=starts, unweighted=True, min_only=True)
    limit = 60 if depth is None else depth
    assert ids[:3].tolist() == [7, 3, 40]
    assert sorted(ids) == np.flatnonzero(distance <= limit).tolist()
    assert (np.diff(distance[ids]) >= 0).all()
    expected = whole.dense()[:, ids][:, :, ids]
    expected[:, distance[ids] == limit] = np.nan
    np.testing.assert_array_equal(table.dense(), expected)
    np.testing.assert_array_equal(table.terminal, whole.terminal[ids])


def test_generated_states_are_tabulated_up_to_a_limit():
    table, ids = tabulate(Doubling(), 0, 3, max_states=15)
    assert ids.tolist() == list(range(15))
    assert table.frontier.tolist() == [False] * 7 + [True] * 8
    with pytest.raises(InvmdpError, match="more than 15 states lie within 4 steps"):
        tabulate(Doubling(), 0, max_states=15)
