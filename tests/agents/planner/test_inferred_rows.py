"""Rows that a model supplied teach, but confirm nothing. Files may have no actions at all."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from grid_fixtures import arrives

import invmdp
from invmdp.contracts.errors import InvmdpError, NotExploredError, UnreachableError
from invmdp.envs.transitions import Transitions

WALLED_OFF = ["SFH", "FFH", "HHG"]


def lake(**kwargs):
    return gym.make("FrozenLake-v1", is_slippery=False, **kwargs)


def marked(experience):
    return replace(experience, inferred=np.ones(len(experience), bool))


def saved_and_loaded(agent, folder):
    agent.save(folder)
    return invmdp.load(folder)


def test_the_column_survives_joining_and_files(tmp_path):
    recorded = invmdp.collect_experience(env := lake(), steps=50)
    both = Transitions.join([recorded, marked(recorded)])
    invmdp.save_transitions(path := tmp_path / "both.npz", both, env)
    for given in (path, [recorded, marked(recorded).columns()], [recorded, marked(recorded)]):
        assert invmdp.load_transitions(given, env).inferred.tolist() == [False] * 50 + [True] * 50


def test_a_table_plans_from_inferred_rows_but_is_not_certain(tmp_path):
    data = invmdp.collect_experience(env := lake(), steps=100_000)
    sure = invmdp.train_planner(env, data=data).plan(0)
    assert (sure.probability, sure.shortest) == (1, True)
    agent = invmdp.train_planner(env, data=marked(data))
    for each in (agent, saved_and_loaded(agent, tmp_path)):
        plan = each.plan(0)
        assert len(plan) == len(sure)
        assert 0 < plan.probability < 1
        assert not plan.shortest
    confirmed = invmdp.train_planner(env, data=marked(data), steps=10_000).plan(0)
    assert (confirmed.probability, confirmed.shortest) == (1, True)


def test_inferred_rows_show_nothing_unreachable():
    data = invmdp.collect_experience(env := lake(desc=WALLED_OFF), steps=2000)
    with pytest.raises(UnreachableError):
        invmdp.train_planner(env, data=data).plan(0, 8)
    with pytest.raises(NotExploredError, match="come from a model"):
        invmdp.train_planner(env, data=marked(data)).plan(0, 8)


def test_inferred_rows_do_not_make_a_state_look_history_dependent():
    # Two labellers read the same slippery move differently, after different steps.
    episodes = np.array([[[0, 0, 2], [2, 0, 3]], [[1, 0, 2], [2, 0, 4]]] * 100).reshape(-1, 3)
    data = Transitions.of(*episodes.T, terminated=episodes[:, 2] > 2)
    assert not invmdp.train_planner(data=data).summary()["markov_state"]
    assert invmdp.train_planner(data=marked(data)).summary()["markov_state"]


def test_the_local_model_plans_from_inferred_rows_but_is_not_certain(tmp_path):
    env = invmdp.make("MiniGrid-LavaGapS5-v0")
    data = marked(invmdp.collect_experience(env, steps=5000))
    agent = invmdp.train_planner(env, data=data)
    for each in (agent, saved_and_loaded(agent, tmp_path)):
        plan = each.plan(env.reset(seed=1)[0])
        assert arrives(env, plan)
        assert 0 < plan.probability < 1
        assert not plan.shortest
        with pytest.raises(NotExploredError, match="come from a model"):
            each.plan(env.reset(seed=1)[0], "0,0")


@pytest.mark.parametrize("left_out", [(), ("next_observations",), ("rewards", "truncated")])
def test_a_file_without_actions_is_unlabelled(left_out, tmp_path):
    data = invmdp.collect_experience(env := lake(), steps=500)
    dropped = ("actions", "labelled", *left_out)
    columns = {name: column for name, column in data.columns().items() if name not in dropped}
    np.savez(path := tmp_path / "recording.npz", **columns)
    both = invmdp.load_transitions([data, path], env)
    assert both.labelled[:500].all()
    assert not both.labelled[500:].any()
    assert np.array_equal(both.observations[500:999], data.observations[:499])
    for given in (env, None):
        with pytest.raises(InvmdpError, match="no 'actions'"):
            invmdp.train_planner(given, data=path)
    assert len(invmdp.train_planner(env, data=path, steps=3000).plan(0)) == 6


def test_observations_alone_are_a_walk():
    data = invmdp.collect_experience(env := lake(), steps=50)
    walk = invmdp.load_transitions([data, {"observations": [0, 1, 2, 6]}], env)[50:]
    assert walk.next_observations.tolist() == [1, 2, 6]
    with pytest.raises(InvmdpError, match="'actoins' but no 'actions'"):
        invmdp.load_transitions([data, {"observations": [0, 1], "actoins": [2, 2]}], env)
