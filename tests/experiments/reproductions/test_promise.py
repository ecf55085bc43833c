"""The scoring of `reproduce horizons --cases promise`, against enumeration."""

import itertools
import math
from collections import defaultdict

import numpy as np
import pytest

from invmdp import train_planner
from invmdp.envs.recorder import collect
from invmdp.envs.textmap import TextMapEnv
from invmdp.envs.transitions import Transitions
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.experiments.reproductions.horizons import promise


def enumerated(transition, horizon):
    """{(s, g): the probability of the pair with each first action}, from every path."""
    k, d, _ = transition.shape
    found = defaultdict(lambda: np.zeros(k))
    for path in itertools.product(range(d), repeat=horizon + 1):
        for actions in itertools.product(range(k), repeat=horizon):
            probability = transition[actions, path[:-1], path[1:]].prod() / (d * k**horizon)
            found[path[0], path[-1]][actions[0]] += probability
    return found


@pytest.mark.parametrize("horizon", [1, 3])
def test_the_divergence_equals_enumeration(horizon):
    rng = np.random.default_rng(0)
    transition = rng.random((2, 4, 4)) * (rng.random((2, 4, 4)) < 0.5) + 0.1 * np.eye(4)
    transition /= transition.sum(axis=2, keepdims=True)
    answer = rng.random((4, 4, 2))
    answer[0, 0], answer[1, 1], answer[2, 2] = np.nan, 0, (0, 3)
    expected, share = 0.0, promise.UNIFORM_SHARE
    for pair, weights in enumerated(transition, horizon).items():
        given = [0.5, 0.5] if pair in ((0, 0), (1, 1)) else answer[pair] / answer[pair].sum()
        for weight, q in zip(weights, given, strict=True):
            if weight:
                expected += weight * math.log(weight / weights.sum() / (q - share * (q - 0.5)))
    joint = promise.joint_distribution(transition, horizon)
    assert promise.divergence(joint, answer) == pytest.approx(expected, abs=1e-12)


def test_the_direct_methods_get_every_window_with_its_first_action():
    states, actions = np.array([0, 1, 2, 1, 2]), np.array([1, 0, 1, 0])
    counts = promise.count_pairs(Transitions.of(states[:-1], actions, states[1:]), 3, (3, 3, 2))
    assert np.argwhere(counts).tolist() == [[0, 1, 1], [1, 2, 0]]


def test_the_inferred_posterior_is_numbered_as_the_oracle_is():
    env = TextMapEnv("..S#.")
    truth, world = true_dynamics(env), train_planner(env, data=collect(env, 300)).world
    posterior = promise.inferred_posterior(world, truth.observations, 2)
    for (start, goal), weights in enumerated(truth.dense(), 2).items():
        walled_off = 3 in (start, goal)
        expected = np.nan if walled_off else weights / weights.sum()
        np.testing.assert_allclose(posterior[start, goal], expected, atol=1e-12)
