import numpy as np
import pytest
from random_worlds import exact_table, sequence_weights, sparse_world

import invmdp
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.models.inference import horizon as queries
from invmdp.models.inference.dynamics import TabularDynamics
from invmdp.models.inference.one_step import infer
from invmdp.models.inference.sequences import likeliest_sequences, sample_sequences
from invmdp.models.inference.simulator import Simulator


def corridor(cells, terminal=None):
    """Left and right, with no staying except at the two ends."""
    p = true_dynamics(invmdp.make("invmdp/TextMap-v0", text="S" + "." * (cells - 1))).transition
    return TabularDynamics.given(
        p[np.arange(5 * cells).reshape(-1, 5)[:, [3, 1]].ravel()], terminal
    )


@pytest.mark.parametrize("within", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_queries_equal_brute_force(seed, within):
    p, policy = sparse_world(seed)
    dynamics, horizon, goals = infer(exact_table(p, policy)), 1 + seed % 3, [1, 4][: 1 + seed % 2]
    for start in range(5):
        weights = sequence_weights(p, policy, start, goals, horizon, within)
        with np.errstate(invalid="ignore"):
            posterior = weights / weights.sum()
        arrival = np.exp(queries.log_arrival(dynamics, goals, horizon, within)[start])
        assert arrival == pytest.approx(weights.sum(), abs=1e-9)
        assert queries.reachable(dynamics, start, horizon, within)[goals].any() == weights.any()
        first = queries.first_action(dynamics, start, goals, horizon, within)
        np.testing.assert_allclose(first, posterior.reshape(3, -1).sum(axis=1), atol=1e-9)
        ours = [
            queries.sequence_probability(dynamics, start, goals, actions, within)
            for actions in np.ndindex(weights.shape)
        ]
        np.testing.assert_allclose(ours, posterior.ravel(), atol=1e-9)
        best = likeliest_sequences(dynamics, start, goals, horizon, 3, within)
        assert best.exact
        expected = np.sort(posterior[weights > 0])[::-1][:3]
        np.testing.assert_allclose(best.probability, expected, atol=1e-9)
        np.testing.assert_allclose(posterior[tuple(best.actions.T)], expected, atol=1e-9)


def test_a_whole_path_multiplies_the_one_step_terms():
    p, policy = sparse_world(0, successors=3)
    dynamics, joint = infer(exact_table(p, policy)), p * policy.T[:, :, None]
    middle = joint[0, 0].argmax()
    end, impossible = joint[0, middle].argmax(), joint[0, middle].argmin()
    expected = np.outer(joint[:, 0, middle], joint[:, middle, end])
    ours = queries.path_probability(dynamics, [0, middle, end], [2, 1])
    assert ours == pytest.approx(expected[2, 1] / expected.sum(), abs=1e-9)
    assert np.isnan(queries.path_probability(dynamics, [0, middle, impossible], [2, 1]))


def test_samples_follow_the_posterior():
    p, policy = sparse_world(3, successors=3)
    weights = sequence_weights(p, policy, 0, [2], 3)
    samples = sample_sequences(infer(exact_table(p, policy)), 0, 2, 3, 20_000, seed=0)
    counts = np.zeros_like(weights)
    np.add.at(counts, tuple(samples.T), 1)
    np.testing.assert_allclose(counts / 20_000, weights / weights.sum(), atol=0.01)


def test_a_beam_that_may_have_lost_the_best_says_so():
    lost = []
    for seed in range(15):
        dynamics = infer(exact_table(*sparse_world(seed, d=6, successors=3)))
        narrow, wide = (likeliest_sequences(dynamics, 0, [2, 3], 6, width=w) for w in (1, 1000))
        assert wide.exact
        if narrow.probability[0] < wide.probability[0] - 1e-12:
            lost.append(narrow)
    assert lost
    assert not any(narrow.exact for narrow in lost)


def test_a_terminal_state_absorbs_only_for_within():
    dynamics = corridor(3, terminal=np.array([False, True, False]))
    assert np.exp(queries.log_arrival(dynamics, 1, 2)[0]) == pytest.approx(0.25)
    assert np.exp(queries.log_arrival(dynamics, 1, 2, within=True)[0]) == pytest.approx(0.75)
    assert np.isnan(queries.first_action(dynamics, 0, 2, 5, within=True)).all()
    with pytest.raises(invmdp.InvmdpError, match="undefined"):
        sample_sequences(dynamics, 0, 2, 5)


def test_a_long_corridor_stays_finite_and_right():
    cells, horizon = 3000, 5000
    logs = np.where(np.arange(cells) == cells - 1, 0, -np.inf)
    for _ in range(horizon):
        options = np.stack([np.r_[logs[:1], logs[:-1]], np.r_[logs[1:], logs[-1:]]]) - np.log(2)
        logs = np.logaddexp(*options)
    ours = queries.first_action(corridor(cells), np.arange(cells), cells - 1, horizon)
    assert logs[0] < np.log(np.finfo(float).tiny)
    np.testing.assert_allclose(ours, np.exp(options - logs).T, atol=1e-9)


@pytest.mark.parametrize(("start", "horizon"), [(-1, 2), (3, 2), (0, 0), (0, 10**9)])
def test_bad_states_and_horizons_are_refused(start, horizon):
    with pytest.raises(invmdp.InvmdpError):
        queries.first_action(corridor(3), start, 2, horizon)


def test_the_simulator_draws_from_the_dynamics_and_restarts_at_endings():
    p, _ = sparse_world(0, successors=5)
    terminal = np.arange(5) == 4
    envs = Simulator(TabularDynamics.given(p, terminal), 20_000, starts=0)
    envs.reset(seed=0)
    states, _, terminated, _, info = envs.step(np.ones(20_000, int))
    np.testing.assert_allclose(np.bincount(info["final_obs"]) / 20_000, p[1, 0], atol=0.015)
    np.testing.assert_array_equal(terminated, info["final_obs"] == 4)
    np.testing.assert_array_equal(states, np.where(terminated, 0, info["final_obs"]))
