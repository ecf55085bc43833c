import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import entropy, kstest

from invmdp.contracts.errors import InvmdpError
from invmdp.experiments.reproductions.inverse_models import worlds
from invmdp.models.inference.identify import one_step_inverse, solution_set
from invmdp.models.inference.one_step import infer
from invmdp.models.inverse.protocol import InverseTable


def solutions_of(world):
    return solution_set(world.given(1)["inverse"], world.policy)


@pytest.mark.parametrize(("d", "k"), [(2, 2), (3, 5), (7, 2), (12, 5)])
def test_dimension_law(d, k):
    assert solutions_of(worlds.dense(d, k, 0)).dimension == d * max(d - k, 0)


def test_unknown_policy_leaves_all_of_the_chain_open():
    inverse = worlds.dense(4, 2, 0).given(1)["inverse"]
    assert solution_set(inverse).dimension == 4 * 3
    assert solution_set(inverse).bounds(0, 1, 2) == (0, 1)


def test_the_basis_leads_from_any_member_to_the_truth():
    world = worlds.dense(6, 2, 0)
    solutions = solutions_of(world)
    for state, gap in enumerate(world.chain - solutions.maximum_entropy().chain):
        basis = solutions.basis(state)
        np.testing.assert_allclose(basis @ basis.T, np.eye(4), atol=1e-12)
        np.testing.assert_allclose(gap @ basis.T @ basis, gap, atol=1e-12)


def test_samples_are_solutions_and_uniform_between_the_bounds():
    world = worlds.dense(3, 2, 0)
    solutions = solutions_of(world)
    samples = solutions.sample(300, seed=0, steps=2)
    for sample in samples[:10]:
        np.testing.assert_allclose(sample.policy, world.policy)
        inverse = one_step_inverse(sample.transition, sample.policy)
        np.testing.assert_allclose(inverse, world.given(1)["inverse"])
    least, most = solutions.bounds(1, 0, 2)
    values = np.array([sample.transition[1, 0, 2] for sample in samples])
    assert least < world.transition[1, 0, 2] < most
    assert kstest((values - least) / (most - least), "uniform").pvalue > 0.01
    assert solutions.sample(1, seed=0, steps=2)[0].distance(samples[0]) == 0


def test_bounds_close_where_the_world_is_determined():
    world = worlds.rooms(slip=0.1)
    assert solutions_of(world).bounds(1, 0, 1) == pytest.approx((0.92, 0.92))
    assert solutions_of(world).bounds(1, 0, 20) == (0, 0)
    with pytest.raises(InvmdpError, match="action must be from 0 to 4, not 5"):
        solutions_of(world).bounds(5, 0, 1)


def test_maximum_entropy_matches_a_general_optimiser():
    world = worlds.dense(5, 2, 3)
    rows = world.given(1)["inverse"][:, 0]
    constraint = {"type": "eq", "fun": lambda chain: rows @ chain - world.policy[0]}
    options = {"bounds": [(1e-9, 1)] * 5, "constraints": constraint, "tol": 1e-14}
    best = minimize(lambda chain: -entropy(chain), world.chain[0], **options).x
    np.testing.assert_allclose(solutions_of(world).maximum_entropy().chain[0], best, atol=1e-5)


def test_true_frequencies_pick_out_the_true_world():
    world = worlds.dense(6, 2, 0)
    assert world.error(solutions_of(world).nearest(world.chain * 1000)) < 1e-12


def test_the_sparse_solver_finds_the_same_member():
    world = worlds.dense(6, 2, 0)
    source, successor = np.divmod(np.arange(36), 6)
    table = InverseTable(
        source, successor, world.given(1)["inverse"].reshape(2, -1).T, world.policy
    )
    expected = solutions_of(world).maximum_entropy().transition
    np.testing.assert_allclose(infer(table).dense(), expected, atol=1e-10)
