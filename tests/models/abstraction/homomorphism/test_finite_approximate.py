"""The metric against linear programming, and images of estimated dynamics."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from invmdp import InvmdpError
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.experiments.reproductions.homomorphism.reductions import open_grid, step_penalty
from invmdp.models.abstraction.homomorphism import (
    Evidence,
    FiniteMDP,
    Tolerance,
    check,
    estimated_image,
    lax_metric,
    merge_within,
    minimal_image,
    optimal_policy,
    optimal_values,
    value_loss,
)
from invmdp.models.abstraction.homomorphism.transport import transport
from invmdp.models.inference.dynamics import TabularDynamics


def wasserstein(p, q, cost):
    margins = np.vstack([np.kron(np.eye(len(p)), np.ones(len(q))), np.tile(np.eye(len(q)), len(p))])
    return linprog(cost.ravel(), A_eq=margins, b_eq=np.r_[p, q]).fun


def random_mdp(seed, d, k):
    rng = np.random.default_rng(seed)
    transition = rng.multinomial(4, np.ones(d) / d, (k, d)) / 4
    return transition, rng.random((d, k))


def sampled(transition, tries, seed):
    return np.random.default_rng(seed).multinomial(tries, transition) / tries


@pytest.mark.parametrize("seed", range(40))
def test_transport_matches_linear_programming(seed):
    rng = np.random.default_rng(seed)
    m, n = rng.integers(1, 9, 2)
    p, q = (rng.dirichlet(np.ones(size)) if seed % 2 else np.ones(size) / size for size in (m, n))
    cost, flow = rng.integers(6, size=(m, n)) / 3, np.empty((m, n))
    found = transport(p, q, cost, flow, np.empty((6, 8)), np.empty((3, 8), np.int64))
    assert found == pytest.approx(wasserstein(p, q, cost), abs=1e-9)
    np.testing.assert_allclose(np.r_[flow.sum(axis=1), flow.sum(axis=0)], np.r_[p, q])


@pytest.mark.parametrize("seed", range(3))
def test_the_metric_is_the_fixed_point(seed):
    transition, reward = random_mdp(seed, 5, 2)
    metric = lax_metric(FiniteMDP.with_reward(transition, reward), 0.8)
    for s, t in itertools.combinations_with_replacement(range(5), 2):
        delta = np.abs(reward[s][:, None] - reward[t]) + 0.8 * np.array(
            [[wasserstein(p, q, metric) for q in transition[:, t]] for p in transition[:, s]]
        )
        hausdorff = max(delta.min(axis=0).max(), delta.min(axis=1).max())
        assert metric[s, t] == metric[t, s] == pytest.approx(hausdorff, abs=1e-8)


@pytest.mark.parametrize("slip", [0, 0.2])
def test_the_metric_vanishes_on_mirror_images_and_bounds_values(slip):
    mdp = step_penalty(open_grid("corner", 4, slip))
    metric, values = lax_metric(mdp, 0.9), optimal_values(mdp, 0.9)
    cells = np.sort(np.argwhere(np.ones((4, 4))), axis=1)
    assert np.array_equal(metric == 0, (cells[:, None] == cells).all(axis=2))
    assert (np.abs(values[:, None] - values) <= metric + 1e-9).all()
    assert (metric[:, None] <= metric[:, :, None] + metric + 1e-8).all()


@pytest.mark.parametrize("seed", range(5))
def test_merging_keeps_values_within_the_bound(seed):
    mdp = FiniteMDP.with_reward(*random_mdp(seed, 14, 3))
    sizes = []
    for radius in (0, 0.4, 10):
        merged = merge_within(mdp, radius, 0.5)
        error = merged.lift_values(optimal_values(merged.image, 0.5)) - optimal_values(mdp, 0.5)
        assert np.abs(error).max() <= radius / 0.5 + 1e-9
        sizes.append(merged.n_states)
    assert 14 == sizes[0] > sizes[1] > sizes[2] == 1


def test_a_small_radius_sees_through_a_perturbed_mirror():
    mdp = step_penalty(open_grid("corner", 5))
    noise = np.random.default_rng(0).uniform(0, 1e-3, mdp.reward.shape)
    noisy = FiniteMDP.with_reward(mdp.dynamics, mdp.reward + noise)
    merged = merge_within(noisy, 0.02)
    assert (minimal_image(noisy).n_states, merged.n_states) == (25, 15)
    assert check(merged).transition == 0
    assert 0 < check(merged).reward < 1e-3
    assert value_loss(merged) < 0.01


def test_the_metric_refuses_a_large_world():
    with pytest.raises(InvmdpError, match="past the metric's limit"):
        lax_metric(step_penalty(open_grid("corner", 70)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("goals", "side"), [("corner", 8), ("centre", 7), ("opposite corners", 5)])
def test_samples_give_the_true_partition(goals, side, seed):
    truth = true_dynamics(open_grid(goals, side, slip=0.2))
    wanted = minimal_image(FiniteMDP.with_goal(truth.dense(), truth.terminal)).state_map
    mdp = FiniteMDP.with_goal(sampled(truth.dense(), 500, seed), truth.terminal)
    found = estimated_image(mdp, Evidence(np.full(mdp.reward.shape, 500))).state_map
    assert np.array_equal(found[:, None] == found, wanted[:, None] == wanted)
    assert minimal_image(mdp).n_states > len(set(wanted))


def two_coins(first, second):
    """States 0 and 1 reach the goal, 2, with these chances, and otherwise the dead end, 3."""
    transition = np.array(
        [[[0, 0, first, 1 - first], [0, 0, second, 1 - second], [0] * 4, [0] * 4]]
    )
    return FiniteMDP.with_goal(TabularDynamics.given(transition, np.arange(4) >= 2), [2])


def test_a_difference_counts_once_the_samples_show_it():
    mdp = two_coins(0.5, 0.55)
    pooled = estimated_image(mdp, Evidence(np.array([[300], [100], [0], [0]])))
    assert pooled.n_states == 3
    assert pooled.image.dynamics.dense()[0, 0, 1] == pytest.approx(0.5125)
    assert check(pooled).transition == pytest.approx(0.0375)
    assert estimated_image(mdp, Evidence(100_000)).n_states == 4


def test_few_samples_are_no_licence_to_merge():
    assert estimated_image(two_coins(0.25, 0.75), Evidence(4)).n_states == 4


def test_noisy_rewards_merge_within_their_error():
    mdp = FiniteMDP.with_reward(np.eye(3)[None], [[0.0], [0.97], [1.0]])
    assert estimated_image(mdp, Evidence(100, 0.02)).state_map.tolist() == [0, 1, 1]
    assert estimated_image(mdp, Evidence(100, 0.001)).n_states == 3


def test_risks_too_small_to_show_at_one_state_are_not_merged_away():
    """Two corridors lead from state 0 to the goal; each step of the first kills 2% of walkers."""
    goal, dead = 21, 22
    transition = np.zeros((2, 23, 23))
    transition[0, 0, 1] = transition[1, 0, 11] = 1
    for state in range(1, 21):
        risk = 0.02 * (state <= 10)
        transition[:, state, [state + 1 if state % 10 else goal, dead]] = 1 - risk, risk
    mdp = FiniteMDP.with_goal(TabularDynamics.given(transition, np.arange(23) >= goal), [goal])
    careless = estimated_image(mdp, Evidence(300), Tolerance(max_loss=1))
    assert careless.state_map[1] == careless.state_map[11]
    careful = estimated_image(mdp, Evidence(300))
    assert careful.lift_policy(optimal_policy(careful.image))[0] == 1
