from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from minigrid.core.world_object import Ball, Door, Floor, Key
from minigrid.wrappers import StochasticActionWrapper

import invmdp
from invmdp.contracts.errors import InvmdpError
from invmdp.envs.minigrid.missions import goal_from_text
from invmdp.models.grid.cells import Attribute, pack
from invmdp.models.grid.induction import induce, questions_within
from invmdp.models.grid.model import LocalInverseModel
from invmdp.planners.search.relaxation import Relaxation
from invmdp.planners.tabular.shortest_path import Routes

DOOR_KEY = "DoorKey-6x6-v0"
RICH = (DOOR_KEY, "LavaGapS5-v0", "KeyCorridorS3R1-v0", "ObstructedMaze-1Dlhb-v0")
PICK_UP, TOGGLE = 3, 5


def random_contexts(rng, n):
    codes = np.stack([rng.choice([2, 5, 6], (n, 26)), rng.integers(6, size=(n, 26))], axis=-1)
    return np.pad(codes, ((0, 0), (0, 0), (0, 1)))


def rule_for(codes, outcomes):
    samples = Counter(zip(map(bytes, pack(codes)), map(int, outcomes), strict=True))
    return induce(samples, questions_within(2))


@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_induction_finds_a_far_cell_and_ignores_the_rest(noise):
    rng = np.random.default_rng(0)
    codes = random_contexts(rng, 600)
    outcomes = (codes[:, 20, 0] == 5) ^ (rng.random(600) < noise)
    rule = rule_for(codes, outcomes)
    assert rule.slots() == {20}
    assert rule.question.attribute == Attribute.KIND


def test_pure_noise_gets_no_question():
    rng = np.random.default_rng(1)
    assert rule_for(random_contexts(rng, 500), rng.integers(3, size=500)).question is None


def test_equality_of_colours_carries_to_a_colour_never_seen():
    codes = random_contexts(np.random.default_rng(2), 900)
    same = codes[:, 0, 1] == codes[:, 2, 1]
    held_out = (codes[:, [0, 2], 1] == 3).any(axis=1)
    rule = rule_for(codes[~held_out], same[~held_out])
    predicted = [list(rule.outcomes(bytes(context))) for context in pack(codes[held_out])]
    assert predicted == [[int(truth)] for truth in same[held_out]]


@pytest.mark.parametrize("level", ["KeyCorridorS3R3-v0", "DoorKey-8x8-v0", "LavaCrossingS9N2-v0"])
def test_generated_states_are_those_of_the_true_env(learned, level):
    navigator, env = learned(*RICH).navigator, invmdp.make(f"MiniGrid-{level}")
    rng, checked = np.random.default_rng(0), 0
    observation, _ = env.reset(seed=0)
    for action in rng.integers(7, size=500).tolist():
        dynamics = navigator.dynamics(observation)
        found = dynamics.successors(np.array([dynamics.start]))
        observation, _, terminated, truncated, _ = env.step(action)
        if found.known[0, action]:
            (row,) = np.flatnonzero(found.action == action)
            np.testing.assert_equal(dynamics.observation(int(found.state[row])), observation)
            assert (found.terminal[row], found.probability[row]) == (terminated, 1)
            checked += 1
        if terminated or truncated:
            observation, _ = env.reset()
    assert checked > 490


def test_inferred_chances_are_the_true_ones():
    env = invmdp.make(StochasticActionWrapper(gym.make("MiniGrid-Empty-Random-6x6-v0"), 0.72))
    agent = invmdp.train_planner(env, steps=3000, exploration="uniform")
    observation = env.reset(seed=0)[0] | {"pose": np.array([2, 2, 0])}
    dynamics = agent.navigator.dynamics(observation)
    found = dynamics.successors(np.array([dynamics.start]))
    for action, pose in enumerate([(2, 2, 3), (2, 2, 1), (2, 3, 0)]):
        rows = np.flatnonzero(found.action == action)
        best = rows[found.probability[rows].argmax()]
        assert tuple(dynamics.observation(int(found.state[best]))["pose"]) == pose
        assert found.probability[best] == pytest.approx(0.72 + 0.28 / 7, abs=0.06)
        assert found.probability[rows].sum() == pytest.approx(1)


def test_the_inverse_model_names_the_cause(learned, drawn):
    model = learned(DOOR_KEY).navigator.model
    observation, _ = drawn("##### #>.G# #####").reset()
    table = model.table([model.context(observation)])
    by_effect = {
        model.effects[e][:3]: row for e, row in zip(table.successor, table.inverse, strict=True)
    }
    np.testing.assert_allclose(by_effect[1, 0, 0], np.eye(7)[2])
    np.testing.assert_allclose(by_effect[0, 0, 0], [0, 0, 0, 0.25, 0.25, 0.25, 0.25])


def test_it_knows_what_it_has_not_seen(learned, drawn):
    navigator = learned(DOOR_KEY).navigator
    for thing, seen in [(lambda: Key("red"), True), (Ball, False), (Floor, False)]:
        observation, _ = drawn("##### #>xG# #####", x=thing).reset()
        dynamics = navigator.dynamics(observation)
        assert navigator.model.familiar(navigator.model.context(observation), 2) == seen
        assert dynamics.successors(np.array([dynamics.start])).known[0, 2] == seen


def test_an_effect_is_not_predicted_on_objects_that_it_never_touched(learned, drawn):
    # DoorKey has one key, so the rule for picking up has had no cause to ask about the load.
    model = learned(DOOR_KEY).navigator.model
    observation, _ = drawn("##### #>kG# #####", k=Key).reset()
    assert model.counts(model.context(observation), PICK_UP)
    laden = observation | {"carrying": np.array([5, 0, 0])}
    assert not model.counts(model.context(laden), PICK_UP)


def test_a_key_of_another_colour_is_unknown_if_none_was_ever_tried(learned, drawn):
    model = learned(DOOR_KEY).navigator.model
    observation, _ = drawn("##### #>DG# #####", D=lambda: Door("red", is_locked=True)).reset()
    contexts = [model.context(observation | {"carrying": np.array([5, hue, 0])}) for hue in (0, 2)]
    assert [bool(model.counts(context, TOGGLE)) for context in contexts] == [True, False]


@pytest.mark.parametrize("level", ["DoorKey-5x5-v0", "KeyCorridorS3R1-v0", "UnlockPickup-v0"])
def test_the_relaxed_distance_never_exceeds_the_tabulated_one(learned, level):
    observation, _ = invmdp.make(f"MiniGrid-{level}").reset(seed=1)
    dynamics = learned(*RICH).navigator.dynamics(observation)
    goal = goal_from_text(observation["mission"])
    bounds = Relaxation(dynamics, goal, 0.5).distances()
    table, states = dynamics.tabulate(depth=18)
    goals = np.array([goal(dynamics.observation(state)) for state in states.tolist()])
    true, _ = Routes(table).distances_to(goals)
    assert np.isfinite(true[0])
    assert (np.array(bounds)[states & dynamics.pose_mask] <= true)[~goals].all()


def test_a_table_is_bounded(learned):
    observation, _ = invmdp.make("MiniGrid-DoorKey-8x8-v0").reset(seed=0)
    dynamics = learned(DOOR_KEY).navigator.dynamics(observation)
    table, states = dynamics.tabulate(depth=1)
    assert states[0] == dynamics.start
    assert table.frontier.tolist() == [False] + [True] * (len(states) - 1)
    with pytest.raises(InvmdpError, match="more than 50 states"):
        dynamics.tabulate(max_states=50)


def test_a_step_beyond_the_radius_is_refused(drawn):
    before, _ = drawn("####### #>...G# #######").reset()
    with pytest.raises(InvmdpError, match="moved the agent 3 cells"):
        LocalInverseModel(7).observe(before, 0, before | {"pose": np.array([1, 4, 0])})


def test_rules_in_words(learned):
    lines = learned(DOOR_KEY).navigator.rules().splitlines()
    assert {"action 0: turn left", "action 6: nothing"} <= set(lines)
    assert any("locked" in line and "key of the colour of 1 ahead" in line for line in lines)
