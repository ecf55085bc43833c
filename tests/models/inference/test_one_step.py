import numpy as np
import pytest
from random_worlds import exact_table, sparse_world
from scipy.optimize import minimize
from scipy.special import rel_entr

import invmdp
from invmdp.envs.transitions import Transitions
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.models.inference.one_step import infer, solve_one_step
from invmdp.models.inverse.counts import fit_counts
from invmdp.models.inverse.pairs import PairCounts
from invmdp.models.inverse.protocol import InverseTable
from invmdp.models.inverse.transition_counts import TransitionCounts


@pytest.mark.parametrize("seed", range(10))
def test_full_rank_recovers_the_dynamics_from_b_and_pi_alone(seed):
    p, policy = sparse_world(seed, d=8, k=4, successors=1 + seed % 4)
    dynamics = infer(exact_table(p, policy))
    assert dynamics.unique.all()
    np.testing.assert_allclose(dynamics.dense(), p, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "kwargs"), [("FrozenLake8x8-v1", {}), ("Taxi-v4", {"is_rainy": True})]
)
def test_slippery_toy_worlds_are_unique_at_every_state(name, kwargs):
    p = true_dynamics(invmdp.make(name, **kwargs)).dense()
    dynamics = infer(exact_table(p, np.full((p.shape[1], len(p)), 1 / len(p))))
    assert dynamics.unique.all()
    np.testing.assert_allclose(dynamics.dense(), p, atol=1e-10)


@pytest.mark.parametrize("observed", [False, True])
def test_a_free_solution_is_the_nearest_to_the_prior(observed):
    p, policy = sparse_world(0, d=5, k=2, successors=5)
    frequency = np.random.default_rng(1).integers(1, 9, 25).astype(float) if observed else None
    table = exact_table(p, policy, frequency)
    solution = solve_one_step(table, 5)
    prior = frequency[:5] if observed else np.ones(5)
    best = minimize(
        lambda j: rel_entr(j, prior).sum(),
        np.full(5, 0.2),
        bounds=[(1e-9, 1)] * 5,
        constraints={"type": "eq", "fun": lambda j: j @ table.inverse[:5] - policy[0]},
        tol=1e-14,
    )
    assert not solution.unique.any()
    assert solution.residual.max() < 1e-10
    np.testing.assert_allclose(solution.marginal[:5], best.x, atol=1e-5)


def test_a_model_that_no_dynamics_fit_reports_its_residual():
    table = InverseTable(np.array([0]), np.array([0]), np.array([[0.7, 0.3]]), np.full((1, 2), 0.5))
    assert infer(table).residual[0] == pytest.approx(0.2)


def test_counts_give_exactly_the_counted_forward_model_and_leave_the_untried_unknown():
    rng = np.random.default_rng(0)
    state, action, successor = rng.integers(6, size=(3, 60)) % [[6], [3], [6]]
    counts = np.zeros((3, 6, 6))
    np.add.at(counts, (action, state, successor), 1)
    counts[2, 0] = 0
    kept = (state != 0) | (action != 2)
    counted = TransitionCounts.of(Transitions.of(state, action, successor)[kept], 6, 3)
    with np.errstate(invalid="ignore"):
        forward = counts / counts.sum(axis=2, keepdims=True)
    dynamics = infer(fit_counts(PairCounts.of(counted)[0]))
    np.testing.assert_allclose(dynamics.dense(), forward, atol=1e-10)
    assert not dynamics.known[0, 2]


def test_b_is_undefined_outside_its_support():
    table = exact_table(*sparse_world(0, successors=1))
    answers = table.probabilities(np.zeros(5, int), np.arange(5))
    assert (
        np.isfinite(answers).all(axis=1).tolist() == (np.arange(5) == table.successor[0]).tolist()
    )


def test_tallies_of_parts_add_up_to_the_tally_of_the_whole():
    rng = np.random.default_rng(0)
    ids = rng.integers(4, size=(3, 500))
    data = Transitions.of(
        *ids, rewards=rng.integers(-1, 2, 500) * 1.0, terminated=np.ones(500, bool)
    )
    parts, whole = (
        TransitionCounts.of(data[:200], 4, 4) + TransitionCounts.of(data[200:], 4, 4),
        TransitionCounts.of(data, 4, 4),
    )
    np.testing.assert_equal(parts.to_tree(), whole.to_tree())
    assert whole.count.sum() == 500
