import numpy as np
import pytest
from coded_worlds import open_grid, ring

from invmdp.contracts.errors import InvmdpError
from invmdp.experiments.reproductions.exbmdp.controls import factored
from invmdp.models.abstraction.exbmdp.factor import controlled_factor

RNG = np.random.default_rng(0)
GRID = np.eye(9)[open_grid(3)]
CONTROLLED = {
    "dense": RNG.dirichlet(np.ones(4), (2, 4)),
    "grid": GRID,
    "slippery": 0.8 * GRID + 0.2 * GRID.mean(axis=0),
    "periodic": np.eye(5)[[[1, 2, 0, 4, 0], [3, 2, 0, 4, 0]]],
    "double loop": np.eye(10)[[[1, 2, 3, 4, 0, 6, 7, 8, 9, 5], [8, 2, 3, 4, 0, 3, 7, 8, 9, 5]]],
    "ring": np.eye(5)[ring(5)],
    "no control": np.ones((2, 1, 1)),
}
EXOGENOUS = {
    "none": np.ones((1, 1)),
    "dense": RNG.dirichlet(np.ones(3), 3),
    "walk": np.eye(4)[ring(4)].mean(axis=0),
    "clock": np.eye(7)[ring(7, (1,))[0]],
    "shift register": np.eye(4)[[[0, 2, 0, 2], [1, 3, 1, 3]]].mean(axis=0),
}


@pytest.mark.parametrize("other", EXOGENOUS)
@pytest.mark.parametrize("own", CONTROLLED)
def test_the_factor_of_a_shuffled_product(own, other):
    twisted = (own, other) == ("double loop", "walk")
    own, other = CONTROLLED[own], EXOGENOUS[other]
    order = np.random.default_rng(1).permutation(own.shape[1] * len(other))
    factor = controlled_factor(np.kron(own, other)[:, order][:, :, order])
    if twisted:
        # Swapping the loops at every tick of the walk's parity gives a second minimal factor.
        assert factor.transition.shape == own.shape
        assert set(factor.transition.ravel()) == {0, 1}
        return
    truth = order // len(other)
    names = factor.labels[np.unique(truth, return_index=True)[1]]
    assert sorted(names) == list(range(own.shape[1]))
    assert (names[truth] == factor.labels).all()
    assert np.allclose(factor.transition[:, names][:, :, names], own)


def test_a_second_factor_that_actions_nudge_is_kept():
    nudged = EXOGENOUS["dense"] + 1e-4 * np.array([1, -1, 0])
    first, second = CONTROLLED["dense"]
    world = np.array([np.kron(first, EXOGENOUS["dense"]), np.kron(second, nudged)])
    assert controlled_factor(world).labels.max() + 1 == 12


def test_inferred_inverse_models_ignore_the_exogenous_factor():
    row = next(factored(None, range))
    assert row["exact"] == "10 of 10"
    assert row["inverse_error"] < 1e-9


@pytest.mark.parametrize("bad", [np.ones((2, 3)), np.ones((2, 3, 3)), np.full((1, 2, 2), np.nan)])
def test_bad_tables_are_refused(bad):
    with pytest.raises(InvmdpError, match="transition"):
        controlled_factor(bad)
