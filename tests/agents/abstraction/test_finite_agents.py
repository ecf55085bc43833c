"""Learning an image from experience, and planning in it."""

import json

import numpy as np
import pytest

import invmdp
from invmdp import InvmdpError, UnreachableError
from invmdp.agents.abstraction.reduction import REDUCERS
from invmdp.agents.episodes import play
from invmdp.experiments.cli import main
from invmdp.experiments.reproductions.homomorphism.reductions import open_grid

CELLS = np.argwhere(np.ones((5, 5)))
OPEN = "S....\n" + ".....\n" * 4


def text_map(text, **kwargs):
    return invmdp.make("invmdp/TextMap-v0", text=text, stay=False, **kwargs)


def end_of(env, start, actions):
    cell, _ = env.reset(options={"start": start})
    for action in actions:
        cell = env.step(action)[0]
    return tuple(cell)


@pytest.fixture(scope="module")
def planner():
    return invmdp.train_planner(text_map(OPEN), abstraction="homomorphism")


def test_encode_gives_image_states_and_survives_saving(tmp_path):
    agent = invmdp.learn_abstraction(open_grid("corner", 5), method="homomorphism")
    states = agent.encode(CELLS).reshape(5, 5)
    assert agent.n_states == agent.dynamics.n_states == len(np.unique(states)) == 15
    assert np.array_equal(states, states.T)
    agent.save(tmp_path)
    loaded = invmdp.load(tmp_path)
    assert np.array_equal(loaded.encode(CELLS), states.ravel())
    assert loaded.summary() == agent.summary()
    assert np.array_equal(loaded.encode(loaded.abstraction.examples()), np.arange(15))


def test_the_abstraction_maps_and_lifts_actions():
    encoder = invmdp.learn_abstraction(open_grid("corner", 5), method="homomorphism").abstraction
    up, left = 0, 3
    abstract = encoder.encode_action(np.array([[1, 3], [3, 1]]), np.array([up, left]))
    assert abstract[0] == abstract[1]
    assert [encoder.lift_action(cell, abstract[0]) for cell in ([1, 3], [3, 1])] == [up, left]


def test_a_slippery_grid_reduces_and_repeats_under_a_seed():
    first, second = (
        invmdp.learn_abstraction(open_grid("centre", 5, 0.2), method="homomorphism", steps=30_000)
        for _ in range(2)
    )
    assert first.n_states == 6
    assert first.summary() == second.summary()


def test_a_reward_that_says_more_than_the_goal_is_preserved():
    agent = invmdp.learn_abstraction("Taxi-v4", method="homomorphism")
    assert agent.preserves == "the reward"
    assert agent.summary()["image_exact"]
    states = agent.encode(np.arange(500))
    # An episode never begins with the passenger at the destination.
    assert (states >= 0).sum() == 404 > agent.n_states


def test_each_goal_is_planned_in_its_own_image(planner):
    env = text_map(OPEN)
    for goal, size in (((0, 0), 15), ((2, 2), 6), ((0, 4), 15), ((0, 1), 25)):
        assert planner.navigator.image(goal).n_states == size
        for start in CELLS:
            plan = planner.plan(start, goal)
            assert end_of(env, start, plan.actions) == goal
            assert len(plan) == np.abs(start - goal).sum()
            assert tuple(planner.world.rows()[plan.states[-1]]) == goal
        assert play(planner, env, goal=goal).steps == sum(goal)


def test_costs_that_break_the_mirror_get_their_own_image():
    env = text_map("G...\n.#..\n....\n...S")
    agent = invmdp.train_planner(env, abstraction="homomorphism")
    table = invmdp.train_planner(env)
    costs = np.random.default_rng(0).uniform(1, 9, agent.dynamics.known.shape)
    assert agent.navigator.image().n_states < agent.navigator.image(costs=costs).n_states
    for cell in env.unwrapped.floor[1:]:
        assert agent.plan(cell, costs=costs).actions == table.plan(cell, costs=costs).actions
        assert agent.act(cell, costs=costs) == table.act(cell, costs=costs)


def test_acting_comes_from_the_image(planner):
    planner.act(np.array([4, 4]), "1,1")
    assert planner.summary()["image_states"] == 15
    assert planner.act(np.array([0, 0]), "0,0") in (0, 3)


def test_a_saved_planner_acts_under_slip(tmp_path):
    env = open_grid("centre", 5, 0.2)
    invmdp.train_planner(env, abstraction="homomorphism", steps=30_000).save(tmp_path)
    agent = invmdp.load(tmp_path)
    for cell in np.delete(CELLS, 12, axis=0):
        nearer = end_of(text_map(OPEN), cell, [agent.act(cell)])
        assert np.abs(np.subtract(nearer, 2)).sum() == np.abs(cell - 2).sum() - 1
    assert agent.summary()["image_states"] == 6
    assert agent.plan(np.array([0, 0]), probability=0.6).probability >= 0.6


def test_an_unreachable_goal_is_named():
    agent = invmdp.train_planner(text_map("S.#."), abstraction="homomorphism")
    with pytest.raises(UnreachableError):
        agent.plan(np.array([0, 0]), "0,3")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "name a `goal`"),
        ({"goal": "9,9"}, "not in the observation space"),
        ({"abstraction": "exbmdp"}, "give only one"),
        ({"method": "exbmdp", "goal": "0,0"}, "takes no goal"),
        ({"method": "mirror"}, "unknown method"),
        ({"abstraction_settings": {"radius": "wide"}}, "radius"),
        ({"abstraction_settings": {"significance": 2.0}}, "significance"),
        ({"abstraction_settings": {"preserve": "reward"}}, "no reward was seen"),
    ],
)
def test_bad_input(settings, message):
    with pytest.raises(InvmdpError, match=message):
        invmdp.learn_abstraction(text_map(OPEN), **({"method": "homomorphism"} | settings))


def test_a_run_made_for_one_goal_plans_for_another(tmp_path):
    (grid := tmp_path / "open.txt").write_text(OPEN)
    first, second = tmp_path / "first", tmp_path / "second"
    common = [str(grid), "--kwargs", '{"stay": false}']
    assert (
        main(
            ["abstract", *common, "--method", "homomorphism", "--goal", "2,2", "--out", str(first)]
        )
        == 0
    )
    assert json.loads((first / "summary.json").read_text())["image_states"] == 6
    assert (first / "image.png").exists()
    reuse = ["--from", str(first), "--steps", "0", "--goal", "4,4", "--out", str(second)]
    assert main(["plan", *common, "--abstraction", "homomorphism", *reuse]) == 0
    summary = json.loads((second / "summary.json").read_text())
    assert (summary["image_states"], summary["mean_steps_to_goal"]) == (15, 8)


def test_a_registered_reducer_serves_abstractions_and_skills(monkeypatch):
    monkeypatch.setitem(REDUCERS._homes, "mine", "invmdp.agents.abstraction.homomorphism:reduce")
    env = invmdp.make("invmdp/TextMap-v0", text="G..\n...\n..S", stay=False)
    # Mirrored in the diagonal, the nine cells make six states.
    assert invmdp.learn_abstraction(env, method="mine").n_states == 6
    assert len(set(invmdp.discover_skills(env, abstraction="mine", horizon=4).table.outcomes)) == 6
