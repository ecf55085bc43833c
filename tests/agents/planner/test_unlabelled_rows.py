"""Rows with no action teach every model, and confirm nothing."""

from dataclasses import replace
from functools import cache

import gymnasium as gym
import numpy as np
import pytest

import invmdp
from invmdp.contracts.errors import InvmdpError, NotExploredError
from invmdp.envs.codec import Codec
from invmdp.envs.transitions import Transitions
from invmdp.experiments.reproductions.horizons.unlabelled import (
    POLICIES,
    UNIFORM,
    judged,
    slippery,
    step_error,
    walk,
    without_labels,
)
from invmdp.models.grid.cells import UNKNOWN
from invmdp.models.grid.frame import slots_by_offset

LAVA, DOOR_KEY = "MiniGrid-LavaCrossingS9N1-v0", "MiniGrid-DoorKey-5x5-v0"
TOGGLE = 5


class Notes(invmdp.Monitor):
    text = ""

    def note(self, text):
        self.text += text


@cache
def recording(level, policy=UNIFORM):
    return walk(invmdp.make(level), 8000, policy, seed=1)


def demonstrations(env, teacher, episodes):
    rows, row = [], Codec(env.observation_space).row
    for layout in range(1000, 1000 + episodes):
        seen, _ = env.reset(seed=layout)
        for action in teacher.plan(seen).actions:
            before, (seen, reward, ended, _, _) = row(seen), env.step(action)
            rows.append((before, action, row(seen), reward, ended))
    *columns, rewards, terminated = map(np.array, zip(*rows, strict=True))
    return Transitions.of(*columns, rewards=rewards, terminated=terminated)


def solved(agent, env):
    tally = judged(agent, env, 10)
    assert not tally["wrongly_certain"]
    return tally["arrived"]


@pytest.mark.parametrize("policy", POLICIES)
def test_the_local_model_solves_what_the_labels_alone_do_not(policy, tmp_path):
    env, (labelled, unlabelled) = invmdp.make(DOOR_KEY), POLICIES[policy]
    few, many = walk(env, 500, labelled, seed=0), without_labels(recording(DOOR_KEY, unlabelled))
    assert solved(invmdp.train_planner(env, data=few), env) == 0
    (agent := invmdp.train_planner(env, data=[few, many])).save(tmp_path)
    assert solved(agent, env) == 10
    start, _ = env.reset(seed=0)
    plan, again = agent.plan(start), invmdp.load(tmp_path).plan(start)
    assert (plan.actions, plan.probability) == (again.actions, again.probability)
    assert plan.probability < 1
    assert not plan.shortest


def test_demonstrations_teach_a_level_that_random_steps_never_finish():
    env = invmdp.make(LAVA)
    few = walk(env, 100, UNIFORM, seed=0)
    shown = without_labels(demonstrations(env, invmdp.train_planner(env), 10))
    assert solved(invmdp.train_planner(env, data=few), env) == 0
    assert solved(invmdp.train_planner(env, data=[few, shown]), env) == 10


def test_unlabelled_steps_sharpen_the_probabilities_of_a_slippery_world():
    env = slippery(DOOR_KEY, 0.2)
    few, many = walk(env, 500, UNIFORM, seed=0), without_labels(walk(env, 10_000, UNIFORM, seed=1))
    alone, both = (
        step_error(invmdp.train_planner(env, data=data), DOOR_KEY, 0.2, 200)
        for data in (few, [few, many])
    )
    assert both < 0.6 * alone


def test_no_number_of_unlabelled_steps_makes_a_plan_certain():
    env = invmdp.make("MiniGrid-LavaGapS5-v0")
    level = walk(env, 12_000, POLICIES["forward"][0], seed=0)
    start, _ = env.reset(seed=0)
    assert invmdp.train_planner(env, data=level).plan(start).probability == 1
    agent = invmdp.train_planner(env, data=[level[:100], without_labels(level[100:])])
    assert agent.plan(start).probability < 1
    with pytest.raises(NotExploredError):
        agent.plan(start, "0,0")


def test_an_effect_with_no_label_is_not_guessed_until_the_env_shows_its_cause(tmp_path):
    env, data = invmdp.make(DOOR_KEY), recording(DOOR_KEY)
    doors = (data.actions == TOGGLE) & (data.observations != data.next_observations).any(axis=1)
    agent = invmdp.train_planner(env, data=replace(data, labelled=~doors))
    assert agent.summary()["unexplained_steps"] == doors.sum()
    with pytest.raises(NotExploredError, match="no labelled step shows which action"):
        agent.plan(env.reset(seed=0)[0])
    agent.save(tmp_path)
    agent = invmdp.train_planner(env, start_from=str(tmp_path), steps=2000)
    assert agent.summary()["unexplained_steps"] == 0
    assert solved(agent, env) == 10


def test_a_recording_that_hides_its_terminations_does_not_make_lava_safe():
    env = invmdp.make(LAVA)
    many = without_labels(recording(LAVA, POLICIES["forward"][1]))
    many = replace(many, terminated=many.labelled, rewards=0 * many.rewards)
    agent = invmdp.train_planner(env, data=[walk(env, 100, UNIFORM, seed=0), many])
    tally = judged(agent, env, 10)
    assert tally["plans"] == tally["arrived"] == 10


def test_the_local_model_needs_some_labels():
    with pytest.raises(InvmdpError, match="no 'actions'"):
        invmdp.train_planner(invmdp.make(LAVA), data=without_labels(recording(LAVA)))


def test_recorded_egocentric_views_add_up_to_maps_and_unlabelled_ones_are_left_out():
    env, notes = invmdp.make(LAVA, view="partial"), Notes()
    data = walk(env, 8000, UNIFORM, seed=0)
    given = [data, without_labels(data[:200])]
    agent = invmdp.train_planner(env, data=given, model="local", monitor=notes)
    assert "egocentric" in notes.text
    model = agent.navigator.model
    behind = slots_by_offset(model.radius)[-1, 0]
    assert np.mean([each.context[behind] != UNKNOWN for each in model.transitions]) > 0.5
    assert all(invmdp.play(agent, env, seed).success for seed in range(5))


@pytest.mark.parametrize(
    "settings",
    [{}, {"model": "neural"}, {"abstraction": "exbmdp"}, {"abstraction": "homomorphism"}],
    ids=str,
)
def test_tables_take_their_frequencies_from_unlabelled_steps(settings):
    env = gym.make("FrozenLake-v1", desc=["SFF", "FFF", "FFG"])
    data = invmdp.collect_experience(env, steps=30_000)
    truth = np.zeros((9, 4, 9))
    for state, actions in env.unwrapped.P.items():
        for action, outcomes in actions.items():
            for chance, successor, _, _ in outcomes:
                truth[state, action, successor] += chance

    def error(data):
        world = invmdp.train_planner(env, data=data, **settings).world
        states = [world.state_of(state) for state in range(9)]
        found = world.dynamics.transition.toarray().reshape(-1, 4, world.dynamics.n_states)
        return np.abs(found[states][..., states] - truth)[:8].sum(axis=2).mean() / 2

    assert error([data[:1000], without_labels(data[1000:])]) < 0.9 * error(data[:1000])
