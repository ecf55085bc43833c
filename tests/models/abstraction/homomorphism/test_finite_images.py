"""Exact images, the checker and lifting, against brute force."""

import itertools

import numpy as np
import pytest

from invmdp import InvmdpError, NotExploredError
from invmdp.experiments.reproductions.homomorphism.reductions import (
    GRIDS,
    open_grid,
    step_penalty,
    taxi,
)
from invmdp.models.abstraction.homomorphism import (
    FiniteMDP,
    check,
    from_maps,
    minimal_image,
    optimal_policy,
    optimal_values,
    policy_values,
)
from invmdp.models.inference.dynamics import TabularDynamics


def unfolded(seed, blocks=4, copies=3, k=3):
    """A random MDP whose states are copied, with each copy's actions shuffled."""
    rng = np.random.default_rng(seed)
    small = rng.multinomial(rng.integers(1, 4), np.ones(blocks) / blocks, (k, blocks)).astype(float)
    small /= small.sum(axis=2, keepdims=True)
    small_reward = (rng.random((blocks, k)) < 0.25).astype(float)
    d = blocks * copies
    transition, reward = np.zeros((k, d, d)), np.zeros((d, k))
    for s in range(d):
        for a, abstract in enumerate(rng.permutation(k)):
            spread = rng.dirichlet(np.ones(copies), blocks)
            transition[a, s] = (small[abstract, s // copies, :, None] * spread).ravel()
            reward[s, a] = small_reward[s // copies, abstract]
    return transition, reward


def offers(transition, reward, f):
    into = (transition @ (f[:, None] == np.arange(f.max() + 1))).round(7)
    actions = range(len(transition))
    return [frozenset((reward[s, a], *into[a, s]) for a in actions) for s in range(len(f))]


def naive_partition(transition, reward):
    f = np.zeros(len(reward), int)
    for _ in reward:
        ids = {}
        keys = zip(f, offers(transition, reward, f), strict=True)
        f = np.array([ids.setdefault(key, len(ids)) for key in keys])
    return f


def iterated_q(transition, reward, discount):
    q = np.zeros(reward.shape)
    for _ in range(400):
        q = reward + discount * (transition @ q.max(axis=1)).T
    return q


def same_partition(f, g):
    return np.array_equal(f[:, None] == f, g[:, None] == g)


@pytest.mark.parametrize(("goals", "side", "expected"), [*GRIDS, ("corner", 300, 45_150)])
def test_grids_reduce_to_the_known_counts(goals, side, expected):
    mdp = step_penalty(open_grid(goals, side))
    reduced = minimal_image(mdp)
    assert reduced.n_states == expected
    assert check(reduced).exact
    assert (
        minimal_image(FiniteMDP.with_goal(mdp.dynamics, mdp.dynamics.terminal)).n_states == expected
    )


def test_lifted_values_are_the_discounted_distances():
    reduced = minimal_image(step_penalty(open_grid("corner", 25)))
    steps = np.add.outer(np.arange(25), np.arange(25)).ravel()
    lifted = reduced.lift_values(optimal_values(reduced.image, 0.99))
    np.testing.assert_allclose(lifted, -(1 - 0.99**steps) / 0.01, rtol=0, atol=1e-9)


def test_taxi():
    mdp = taxi()
    reduced = minimal_image(mdp)
    assert (mdp.n_states, reduced.n_states) == (501, 469)
    best = iterated_q(np.nan_to_num(mdp.dynamics.dense()), mdp.reward, 0.9).max(axis=1)
    np.testing.assert_allclose(
        reduced.lift_values(optimal_values(reduced.image, 0.9)), best, rtol=0, atol=1e-9
    )


@pytest.mark.parametrize("seed", range(40))
def test_stochastic_images_match_naive_refinement_and_keep_values(seed):
    transition, reward = unfolded(seed)
    mdp = FiniteMDP.with_reward(transition, reward)
    reduced = minimal_image(mdp)
    f = naive_partition(transition, reward)
    assert same_partition(reduced.state_map, f)
    assert reduced.available.sum() == sum(
        map(len, dict(zip(f, offers(transition, reward, f), strict=True)).values())
    )
    assert check(reduced).exact
    q = iterated_q(transition, reward, 0.9)
    abstract_q = iterated_q(reduced.image.dynamics.dense(), reduced.image.reward, 0.9)
    np.testing.assert_allclose(reduced.lift_values(abstract_q), q, atol=1e-9)
    lifted = reduced.lift_policy(optimal_policy(reduced.image, 0.9))
    np.testing.assert_allclose(q[np.arange(len(q)), lifted], q.max(axis=1), atol=1e-9)
    mixed = np.random.default_rng(seed).dirichlet(np.ones(3), reduced.n_states)
    np.testing.assert_allclose(
        policy_values(mdp, reduced.lift_policy(mixed)),
        reduced.lift_values(policy_values(reduced.image, mixed)),
        atol=1e-9,
    )


@pytest.mark.parametrize("seed", range(60))
def test_deterministic_images_match_naive_refinement(seed):
    rng = np.random.default_rng(seed)
    d, k = rng.integers(2, 30), rng.integers(1, 4)
    transition = np.eye(d)[rng.integers(d, size=(k, d))]
    reward = (rng.random((d, k)) < 0.08).astype(float)
    reduced = minimal_image(FiniteMDP.with_reward(transition, reward))
    assert same_partition(reduced.state_map, naive_partition(transition, reward))


@pytest.mark.parametrize("seed", range(4))
def test_no_partition_with_fewer_blocks_is_a_homomorphism(seed):
    transition, reward = unfolded(seed, blocks=2, copies=2, k=2)
    partitions = (
        np.unique(f, return_inverse=True)[1] for f in itertools.product(range(4), repeat=4)
    )
    fewest = min(
        f.max() + 1
        for f in partitions
        if len(set(zip(f, offers(transition, reward, f), strict=True))) == f.max() + 1
    )
    assert minimal_image(FiniteMDP.with_reward(transition, reward)).n_states == fewest


def test_the_checker_accepts_the_mirror_only_with_its_action_map():
    mdp = step_penalty(open_grid("corner", 4))
    row, column = np.divmod(np.arange(16), 4)
    f, unchanged = np.minimum(row * 4 + column, column * 4 + row), np.tile(np.arange(4), (16, 1))
    g = np.where((row > column)[:, None], 3 - unchanged, unchanged)
    assert check(from_maps(mdp, f, g)).exact
    assert check(from_maps(mdp, f, unchanged)).transition == 1
    g[9, 0] = 1
    assert check(from_maps(mdp, f, g)).worst[0] == 9


def test_the_checker_sees_rewards_endings_and_a_map_that_is_not_onto():
    stay, swap = np.eye(2), np.eye(2)[::-1]
    both = np.array([stay, swap])
    assert (
        check(
            from_maps(FiniteMDP.with_reward(both, [[0, 0], [0, 0.5]]), [0, 0], [[0, 1]] * 2)
        ).reward
        == 0.5
    )
    assert not check(
        from_maps(FiniteMDP.with_reward(both, [[0, 1], [0, 0]]), [0, 0], [[0, 1], [0, 0]])
    ).exact
    assert not check(from_maps(FiniteMDP.with_goal(both, [0]), [0, 0], [[0, 1]] * 2)).exact


def test_plans_lift_from_every_start():
    reduced = minimal_image(step_penalty(open_grid("centre", 7)))
    table, image = reduced.original.dynamics.dense(), reduced.image.dynamics.dense()
    policy = optimal_policy(reduced.image)
    for state in range(49):
        plan, abstract = [], reduced.state_map[state]
        while not reduced.image.dynamics.terminal[abstract]:
            plan.append(policy[abstract])
            abstract = image[plan[-1], abstract].argmax()
        assert len(plan) == abs(state // 7 - 3) + abs(state % 7 - 3)
        for action in reduced.lift_plan(state, plan):
            state = table[action, state].argmax()
        assert state == 24


def test_a_blind_plan_that_chance_makes_ambiguous_is_refused():
    transition = np.zeros((2, 4, 4))
    transition[:, 0, 1:3] = 0.5
    transition[0, 1, 3] = transition[1, 1, 1] = transition[1, 2, 3] = transition[0, 2, 2] = 1
    reduced = minimal_image(FiniteMDP.with_goal(transition, [3]))
    assert reduced.n_states == 3
    with pytest.raises(InvmdpError, match=r"step 2 .* open-loop"):
        reduced.lift_plan(0, [0, 0])


def test_an_image_refuses_another_goal():
    dynamics = step_penalty(open_grid("corner", 4)).dynamics
    reduced = minimal_image(FiniteMDP.with_goal(dynamics, [0]))
    assert reduced.goal_in_image([0]).tolist() == [reduced.state_map[0]]
    with pytest.raises(InvmdpError, match="another goal"):
        reduced.goal_in_image([15])


def test_untried_actions_are_like_no_other_and_unseen_states_have_no_image():
    transition = np.full((2, 4, 4), np.nan)
    transition[0, 1:3] = np.eye(4)[0]
    reduced = minimal_image(FiniteMDP.with_goal(transition, [0]))
    assert reduced.state_map.tolist() == [0, 1, 2, -1]
    assert reduced.image.dynamics.frontier.tolist() == [False, True, True]
    assert check(reduced).exact
    with pytest.raises(NotExploredError):
        reduced.lift_plan(3, [0])


def test_a_dead_end_is_no_goal_and_no_shortcut():
    transition = np.eye(3)[np.array([[1, 1, 2], [2, 1, 2]])]
    reduced = minimal_image(
        FiniteMDP.with_goal(TabularDynamics.given(transition, np.array([False, True, True])), [2])
    )
    assert reduced.n_states == 3
    assert reduced.lift_policy(optimal_policy(reduced.image))[0] == 1


def test_rounding_is_ignored_but_small_differences_are_not():
    loops = np.eye(5)[None]
    mdp = FiniteMDP.with_reward(loops, [[0.1 + 0.2], [0.3], [0.3001], [-1e9], [-1e9 + 10]])
    assert minimal_image(mdp).state_map.tolist() == [0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("transition", "reward", "message"),
    [
        (np.eye(2), 0, r"\[a, s, s'\]"),
        (np.ones((1, 2, 2)), 0, "sums to 2"),
        ([[[2, -1], [0, 1]]], 0, "negative"),
        (np.eye(2)[None], [1, 2, 3], "shape of the reward"),
        (np.eye(2)[None], np.nan, "finite"),
    ],
)
def test_bad_input(transition, reward, message):
    with pytest.raises(InvmdpError, match=message):
        FiniteMDP.with_reward(transition, reward)


@pytest.mark.parametrize("seed", range(5))
def test_float32_dynamics_give_the_same_image(seed):
    transition, reward = unfolded(seed)
    reduced = minimal_image(FiniteMDP.with_reward(transition.astype(np.float32), reward))
    assert same_partition(reduced.state_map, naive_partition(transition, reward))
    assert check(reduced).exact


def test_an_empty_goal_and_a_negative_policy_are_refused():
    transition, _ = unfolded(0, k=2)
    with pytest.raises(InvmdpError, match="holds no state"):
        FiniteMDP.with_goal(transition, [])
    with pytest.raises(InvmdpError, match="is neither"):
        policy_values(FiniteMDP.with_goal(transition, 0), np.tile([2, -1], (12, 1)))
