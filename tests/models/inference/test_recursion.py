"""The general recursion equals enumeration, and each fast kernel equals the general recursion."""

from itertools import product

import numpy as np
import pytest
from random_worlds import sparse_world

import invmdp
from invmdp.models.inference import horizon as queries
from invmdp.models.inference.dynamics import TabularDynamics
from invmdp.models.inference.recursion.general import (
    MAX_PRODUCT,
    MAX_SUM,
    OR_AND,
    SUM_PRODUCT,
    Layer,
    Trellis,
    action_values,
    messages,
)
from invmdp.models.inference.recursion.max_sum import backward_induction
from invmdp.models.inference.trellises import between, unrolled
from invmdp.planners.tabular.goal_policy import GoalPolicy
from invmdp.planners.tabular.shortest_path import Routes
from invmdp.skills.inferred.repertoire import InferredSkills

SEEDS = range(6)


def whole(steps, goal):
    """The unpruned trellis of dense weights `[a, s, s']`, one array for each step."""
    k, d, _ = steps[0].shape
    layers = []
    for weights in steps:
        rows = weights.swapaxes(0, 1).reshape(-1, d)
        layers.append(Layer.of(*np.nonzero(rows), rows[rows > 0], d, k))
    final, ids = np.where(np.arange(d) == goal, 0, -np.inf), np.arange(d)
    return Trellis(len(steps), ids, final, np.zeros(d, bool), layers.__getitem__, lambda _: ids)


def first_message(trellis, case):
    return np.exp(messages(trellis, case)[0])


@pytest.mark.parametrize("seed", SEEDS)
def test_each_case_equals_enumeration(seed):
    p, policy = sparse_world(seed, d=4, k=2)
    w, horizon = p * policy.T[:, :, None], 3
    paths = np.array(
        [
            [
                w[a, s, x] * w[b, x, y] * w[c, y, 0]
                for a, b, c, x, y in product(*[range(2)] * 3, range(4), range(4))
            ]
            for s in range(4)
        ]
    )
    trellis = whole([w] * horizon, 0)
    np.testing.assert_allclose(first_message(trellis, SUM_PRODUCT), paths.sum(axis=1))
    np.testing.assert_allclose(first_message(trellis, MAX_PRODUCT), paths.max(axis=1))
    np.testing.assert_array_equal(first_message(trellis, OR_AND), paths.any(axis=1))
    rules = [p[list(rule), range(4)] for rule in product(range(2), repeat=4)]
    best = np.max([(one @ two)[:, 0] for one, two in product(rules, rules)], axis=0)
    np.testing.assert_allclose(first_message(whole([p] * 2, 0), MAX_SUM), best)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("horizon", [1, 4, 30])
def test_pruned_trellises_keep_every_way(seed, horizon):
    p, _ = sparse_world(seed, d=12)
    table, ids = TabularDynamics.given(p), np.arange(12)
    expected = messages(whole([p] * horizon, 0), SUM_PRODUCT)[0]
    alone = [messages(between(table, s, 0, horizon), SUM_PRODUCT)[0][0] for s in range(12)]
    np.testing.assert_allclose(alone, expected)
    many = unrolled(
        table, ids, 0 * ids, horizon, lambda g, found, left: (found.state == g) | (left > 0)
    )
    np.testing.assert_allclose(messages(many, SUM_PRODUCT)[0][many.starts], expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_posteriors_kernel_is_the_sum_product_case(seed):
    p, policy = sparse_world(seed, d=9)
    ours = queries.log_arrival(TabularDynamics.given(p).with_policy(policy), 2, 7)
    general = messages(whole([p * policy.T[:, :, None]] * 7, 2), SUM_PRODUCT)[0]
    np.testing.assert_allclose(ours, general, atol=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_shortest_path_is_the_least_horizon_of_the_or_and_case(seed):
    p, _ = sparse_world(seed, d=15)
    p = np.eye(15)[p.argmax(axis=2)]
    defined = np.array(messages(whole([p] * 15, 3), OR_AND)[::-1]) == 0
    least = np.where(defined.any(axis=0), defined.argmax(axis=0), np.inf)
    routes = Routes(TabularDynamics.given(p))
    np.testing.assert_array_equal(routes.dynamics.distances_to(3)[0], least)
    for start in np.flatnonzero(np.isfinite(least)):
        assert len(routes.plan(int(start), 3)) == least[start]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_goal_policy_is_the_max_sum_case(seed):
    p, _ = sparse_world(seed, d=8, successors=3)
    table = TabularDynamics.given(p, terminal=np.arange(8) < 2)
    policy, held = GoalPolicy(Routes(table), 0), table.absorbing(0).dense()
    trellis = whole([held] * 600, 0)
    general = messages(trellis, MAX_SUM)[::-1]
    np.testing.assert_allclose(policy.probability, np.exp(general[-1]), atol=1e-8)
    for left, state in product(range(1, 6), range(2, 8)):
        if general[left][state] > -np.inf:
            values = action_values(trellis.layer(0), general[left - 1], MAX_SUM)[state]
            assert values[policy.action(state, left)] == pytest.approx(general[left][state])
    planned = backward_induction(table.absorbing(0).transition, 5, np.eye(8, 1))[1]
    np.testing.assert_allclose(planned[:, 0], np.exp(general[5]))


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("seed", SEEDS[:3])
def test_the_skill_posterior_is_the_sum_product_case_under_each_skill(seed, deterministic):
    p, _ = sparse_world(seed, d=6, successors=3)
    p = np.eye(6)[p.argmax(axis=2)] if deterministic else p
    skills = InferredSkills(TabularDynamics.given(p), horizon=3, count=4)

    def weights(skill, step):
        taken = [skills.action(0, state, skill, step) for state in range(6)]
        return p * np.eye(3)[taken].T[:, :, None]

    for goal in range(6):
        trellises = (whole([weights(z, step) for step in range(3)], goal) for z in range(4))
        joint = skills.prior(0) * [first_message(each, SUM_PRODUCT)[0] for each in trellises]
        expected = joint / joint.sum() if joint.any() else np.full(4, np.nan)
        np.testing.assert_allclose(skills.posterior(0, goal), expected, atol=1e-9)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_search_on_a_layout_is_the_or_and_case_on_its_generated_states(learned, seed):
    agent = learned("DoorKey-6x6-v0")
    observation, _ = invmdp.make("MiniGrid-DoorKey-6x6-v0").reset(seed=seed)
    dynamics, n = agent.navigator.dynamics(observation), len(agent.plan(observation))
    start = np.array([dynamics.start])

    def hopeful(_, found, left):
        return dynamics.arrivals(found.state).successful() | (left > 0)

    trellises = (unrolled(dynamics, start, start, horizon, hopeful) for horizon in (n - 1, n))
    assert [first_message(each, OR_AND)[0] for each in trellises] == [0, 1]
