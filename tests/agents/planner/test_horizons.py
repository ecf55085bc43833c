"""`posterior`, `plan(horizon=)` and `sample_plans`, against enumeration in the true env."""

from collections import Counter
from copy import deepcopy
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from grid_fixtures import arrives
from minigrid.core.world_object import Key
from scipy.stats import chi2, chisquare

import invmdp
from invmdp.contracts.goal import InOrder
from invmdp.experiments.oracles.layout_table import enumerate_layout
from invmdp.experiments.reproductions.horizons.enumeration import (
    agreements,
    counted_exactly,
    explored,
)
from invmdp.planners.goals.kinds import Satisfying

DOOR_KEY = "DoorKey-6x6-v0"


def room(text="S..\n...\n..G", **kwargs):
    return invmdp.make("invmdp/TextMap-v0", text=text, **kwargs)


def check_against_enumeration(agent, truth):
    found = np.array(list(agreements(agent, truth, seed=0, queries=4)))
    assert found[:, :2].max() < 1e-9
    assert chi2.sf(*found[:, 2:].sum(axis=0)) > 1e-3


def test_a_deterministic_table_agrees_with_enumeration():
    check_against_enumeration(*explored("invmdp/SmallRooms-v0", 0))


def test_a_stochastic_table_agrees_with_enumeration():
    check_against_enumeration(*counted_exactly("FrozenLake-v1"))


def test_a_local_model_agrees_with_enumeration_on_an_unseen_layout(learned):
    truth = enumerate_layout(invmdp.make(f"MiniGrid-{DOOR_KEY}", layout=77))
    check_against_enumeration(learned(DOOR_KEY), truth)


def test_an_exbmdp_agent_answers_for_the_controlled_state():
    env = invmdp.make("invmdp/ControlTable-v0")
    agent = invmdp.train_planner(env, abstraction="exbmdp", steps=3200)
    goal, wanted = env.reset(seed=1)
    start, _ = env.reset(seed=2)

    def end(actions):
        copy = deepcopy(env)
        return [copy.step(action) for action in actions][-1][4]["state"]

    ways = [each for each in product(range(2), repeat=6) if end(each) == wanted["state"]]
    expected = np.bincount([each[0] for each in ways], minlength=2) / len(ways)
    np.testing.assert_allclose(agent.posterior(start, goal, 6), expected, atol=1e-9)
    assert agent.plan(start, goal, horizon=6).actions in ways
    assert {plan.actions for plan in agent.sample_plans(start, goal, 500, 6, 0)} == set(ways)
    frames = [start, *(env.step(action)[0] for action in ways[0])]
    assert tuple(agent.label(frames[::6], 6).actions[0]) in ways


def test_samples_are_even_over_the_shortest_plans_though_some_actions_are_untried():
    env, moves = room(stay=False), []
    for cell, action in product(product(range(3), repeat=2), range(4)):
        end = np.clip(np.add(cell, [(-1, 0), (0, 1), (1, 0), (0, -1)][action]), 0, 2)
        if cell != (2, 2) and (cell[0] or sum(end) > sum(cell)):
            moves.append((cell, action, end))
    data = invmdp.Transitions.of(*map(np.array, zip(*moves, strict=True)))
    agent = invmdp.train_planner(env, data=data)
    counts = Counter(plan.actions for plan in agent.sample_plans((0, 0), (2, 2), 3000, seed=0))
    assert len(counts) == 6
    assert chisquare(list(counts.values())).pvalue > 1e-3
    assert not agent.sample_plans((0, 0), (2, 2))[0].shortest
    with pytest.raises(invmdp.NotExploredError, match="never tried within 4 steps"):
        agent.posterior((0, 0), (2, 2))
    with pytest.raises(invmdp.NotExploredError, match="in exactly 3 steps"):
        agent.plan((0, 0), (2, 2), horizon=3)


def test_plans_at_the_least_horizon_are_shortest_and_longer_ones_are_not(learned):
    agent, env = learned(DOOR_KEY), invmdp.make("MiniGrid-DoorKey-8x8-v0")
    observation, _ = env.reset(seed=5)
    least = len(agent.plan(observation))
    plans = [*agent.sample_plans(observation, n=5), agent.plan(observation, horizon=least + 7)]
    assert [(len(plan), plan.shortest) for plan in plans] == [(least, True)] * 5 + [
        (least + 7, False)
    ]
    for plan in plans:
        env.reset(seed=5)
        assert arrives(env, plan)
        assert env.unwrapped.step_count == len(plan)
        assert tuple(plan.states[-1, :2]) == (6, 6)


def test_a_way_may_meet_the_goal_leave_it_and_meet_it_again(learned, drawn):
    env = drawn("###### #>k..# ######", k=lambda: Key("yellow"))
    observation, _ = env.reset()
    plans = learned(DOOR_KEY).sample_plans(observation, "pick up the key", 4000, 4, 0)
    assert (3, 2, 4, 3) in {plan.actions for plan in plans}


def test_goals_in_order_count_their_history():
    agent = invmdp.train_planner(room("S..", stay=False))
    right, left = (Satisfying(lambda cell, c=c: cell[1] == c) for c in (2, 0))
    (plan,) = {plan.actions for plan in agent.sample_plans((0, 0), InOrder((right, left)), 20)}
    assert plan == (1, 1, 3, 3)


def test_actions_are_the_envs_own():
    env = gym.wrappers.TransformAction(room(), lambda a: a + 2, gym.spaces.Discrete(5, start=-2))
    agent = invmdp.train_planner(env)
    assert agent.plan((0, 0), (0, 2), horizon=2).actions == agent.plan((0, 0), (0, 2)).actions
    labels = agent.label([(0, 0), (0, 1), (2, 1)])
    assert labels.actions.tolist() == [[agent.plan((0, 0), (0, 1)).actions[0]], [-3]]


def test_a_plan_past_the_episodes_end_cannot_arrive():
    agent = invmdp.train_planner(room(max_episode_steps=10))
    assert [agent.plan((0, 0), horizon=i).probability for i in (10, 11)] == [1, 0]


def test_an_unreachable_horizon_is_refused_in_one_line():
    agent = invmdp.train_planner(room("S.\n.G"))
    for ask in (agent.plan, agent.posterior, agent.sample_plans):
        with pytest.raises(invmdp.UnreachableError, match=r"exactly 1 steps \(one plan takes 2\)"):
            ask((0, 0), horizon=1)
        for horizon in (-1, 2.5, "3", 10**9):
            with pytest.raises(invmdp.InvmdpError, match="horizon"):
                ask((0, 0), horizon=horizon)
    with pytest.raises(invmdp.InvmdpError, match="takes no"):
        agent.plan((0, 0), horizon=3, costs=[1] * 5)


def test_a_bad_seed_and_a_goal_already_met_get_one_line():
    agent = invmdp.train_planner(room())
    for seed in (-1, "a", 0.5):
        with pytest.raises(invmdp.InvmdpError, match="`seed` must be"):
            agent.sample_plans((0, 0), seed=seed)
    with pytest.raises(invmdp.InvmdpError, match="met already"):
        agent.posterior((0, 0), (0, 0))
