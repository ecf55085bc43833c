from itertools import product

import networkx as nx
import numpy as np
import pytest

import invmdp
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.models.inference.dynamics import TabularDynamics
from invmdp.models.inference.horizon import sequence_probability
from invmdp.models.inference.sequences import likeliest_sequences
from invmdp.planners.tabular.goal_policy import GoalPolicy
from invmdp.planners.tabular.open_loop import plan_with_probability
from invmdp.planners.tabular.shortest_path import Routes


def deterministic_world(seed, d=25, k=3):
    successor = np.random.default_rng(seed).integers(d, size=(k, d))
    return successor, Routes(TabularDynamics.given(np.eye(d)[successor]))


def slippery_world(seed, d=6, k=2):
    """State d − 1 is the goal, and d − 2 a hole."""
    p = np.random.default_rng(seed).dirichlet(np.full(d, 0.3), (k, d))
    p[:, :, -2] /= 20
    p /= p.sum(axis=2, keepdims=True)
    p[:, -2:] = np.eye(d)[-2:]
    return p, Routes(TabularDynamics.given(p, np.arange(d) >= d - 2))


@pytest.mark.parametrize("costs", [None, [1.0, 2.5, 7.0]])
@pytest.mark.parametrize("seed", range(5))
def test_plans_and_policies_cost_what_networkx_finds(seed, costs):
    successor, routes = deterministic_world(seed)
    weights, graph = costs or [1, 1, 1], nx.MultiDiGraph()
    graph.add_weighted_edges_from((s, t, weights[a]) for (a, s), t in np.ndenumerate(successor))
    best = nx.single_source_dijkstra_path_length(graph, 0)
    for goal in range(1, 25):
        if goal not in best:
            with pytest.raises(invmdp.UnreachableError):
                routes.plan(0, goal, costs)
            continue
        plan, state = routes.plan(0, goal, costs), 0
        for action in plan.actions:
            state = successor[action, state]
        assert (state, plan.shortest) == (goal, True)
        assert sum(weights[action] for action in plan.actions) == pytest.approx(best[goal])
        assert GoalPolicy(routes, goal, costs).expected_cost[0] == pytest.approx(best[goal])


@pytest.mark.parametrize("seed", range(5))
def test_a_shortest_path_is_a_likeliest_sequence_of_the_inverse_model(seed):
    _, routes = deterministic_world(seed)
    goal = int(np.nan_to_num(routes.dynamics.distances_from(0)[0], posinf=0).argmax())
    plan, dynamics = routes.plan(0, goal), routes.dynamics
    likeliest = likeliest_sequences(dynamics, 0, goal, len(plan)).probability[0]
    assert sequence_probability(dynamics, 0, goal, plan.actions) == pytest.approx(likeliest)
    assert not any(len(likeliest_sequences(dynamics, 0, goal, i).actions) for i in range(len(plan)))


def test_untried_actions_make_a_plan_unproven_and_a_failure_not_explored():
    p = np.eye(5)[[[1, 2, 3, 3, 4], [0, 1, 2, 3, 4]]]
    p[1, 1] = 0
    routes = Routes(TabularDynamics.given(p))
    assert routes.plan(1, 2).shortest
    assert not routes.plan(0, 3).shortest
    with pytest.raises(invmdp.NotExploredError):
        routes.plan(0, 4)
    with pytest.raises(invmdp.UnreachableError):
        GoalPolicy(routes, 4).action(2)


@pytest.mark.parametrize("seed", range(6))
def test_the_timed_policy_attains_the_best_chance(seed):
    p, routes = slippery_world(seed)
    policy = GoalPolicy(routes, 5)
    best, ours = np.eye(6)[5], np.eye(6)[5]
    for left in range(1, 30):
        best = (p @ best).max(axis=0)
        actions = [policy.action(state, left) for state in range(4)] + [0, 0]
        ours = p[actions, np.arange(6)] @ ours
        np.testing.assert_allclose(ours, best, atol=1e-8)


def test_with_no_time_limit_ties_go_to_the_fewest_steps():
    truth = true_dynamics(invmdp.make("invmdp/SparseMaze-v0", slip=0.3))
    policy = GoalPolicy(Routes(TabularDynamics.given(truth.transition, truth.terminal)), 103)
    p, steps = truth.dense(), np.zeros(104)
    for _ in range(500):
        steps = np.where(truth.terminal, 0, 1 + (p @ steps).min(axis=0))
    np.testing.assert_allclose(policy.expected_cost, steps, rtol=1e-6)
    chosen = [1 + p[policy.action(state), state] @ steps for state in range(103)]
    np.testing.assert_allclose(chosen, steps[:103], rtol=1e-6)


def test_a_sure_long_way_beats_a_gamble_until_time_runs_short():
    p = np.zeros((2, 5, 5))
    p[0, 0, [3, 4]], p[1, 0, 1], p[:, 1, 2], p[:, 2, 4] = 0.5, 1, 1, 1
    policy = GoalPolicy(Routes(TabularDynamics.given(p, np.arange(5) >= 3)), 4)
    assert [policy.action(0, left) for left in (None, 3, 2)] == [1, 1, 0]
    assert policy.action(1, steps_left=1) == 0


@pytest.mark.parametrize("seed", range(6))
def test_the_open_loop_horizon_is_the_smallest_that_brute_force_finds(seed):
    p, routes = slippery_world(seed)

    def chance(actions):
        return np.linalg.multi_dot([np.eye(6), np.eye(6), *p[list(actions)]])[0, 5]

    best = [max(map(chance, product(range(2), repeat=length))) for length in range(7)]
    asked = (best[5] + best[6]) / 2
    plan = plan_with_probability(routes, 0, 5, asked)
    assert (len(plan), plan.shortest) == (6, True)
    assert plan.probability == pytest.approx(chance(plan.actions)) == pytest.approx(best[6])
    likeliest = routes.plan(0, 5)
    assert likeliest.probability == pytest.approx(chance(likeliest.actions))


def test_a_probability_out_of_reach_is_refused():
    with pytest.raises(invmdp.InvmdpError, match="ask for less"):
        plan_with_probability(slippery_world(0)[1], 0, 5, 1.0)
