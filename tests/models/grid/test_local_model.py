from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from minigrid.core.world_object import Ball, Door, Floor, Key
from minigrid.wrappers import StochasticActionWrapper

import invmdp
from invmdp.contracts.errors import InvmdpError
from invmdp.contracts.step import Step
from invmdp.envs.minigrid.grid import FullViewGrid
from invmdp.models.grid.cells import KIND, CellTable
from invmdp.models.grid.census import NO_CENSUS
from invmdp.models.grid.induction import induce
from invmdp.models.grid.model import LocalInverseModel
from invmdp.models.grid.outcomes import inverse_table
from invmdp.models.grid.questions import questions_within

DOOR_KEY = "DoorKey-6x6-v0"
RICH = (DOOR_KEY, "LavaGapS5-v0", "KeyCorridorS3R1-v0", "ObstructedMaze-1Dlhb-v0")
PICK_UP, TOGGLE = 3, 5


def random_contexts(rng, n, colours=6):
    kinds = rng.choice([2, 5, 6], (n, 26))
    return np.stack([kinds, rng.integers(colours, size=(n, 26)), 0 * kinds], axis=-1)


def rule_for(codes, outcomes):
    """The induced rule, and a function that gives its outcomes for some codes."""
    cells = CellTable(FullViewGrid().attributes, FullViewGrid().empty)

    def contexts(given):
        rows = cells.ids(given.reshape(-1, 3)).reshape(len(given), -1).tolist()
        return [(*row, NO_CENSUS) for row in rows]

    samples = Counter(zip(contexts(codes), map(int, outcomes), strict=True))
    rule = induce(samples, questions_within(2, cells), cells)
    return rule, lambda given: [list(rule.leaf(each, cells).counts) for each in contexts(given)]


@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_induction_finds_a_far_cell_and_ignores_the_rest(noise):
    rng = np.random.default_rng(0)
    codes = random_contexts(rng, 600)
    rule, _ = rule_for(codes, (codes[:, 20, 0] == 5) ^ (rng.random(600) < noise))
    assert rule.slots() == {20}
    assert rule.question.attribute == KIND


def test_pure_noise_gets_no_question():
    rng = np.random.default_rng(1)
    assert rule_for(random_contexts(rng, 500), rng.integers(3, size=500))[0].question is None


@pytest.mark.parametrize("colours", [6, 20])
def test_equality_of_colours_carries_to_a_colour_never_seen(colours):
    codes = random_contexts(np.random.default_rng(2), 150 * colours, colours)
    same = (codes[:, 0, 1] == codes[:, 2, 1]) & (codes[:, 2, 0] == 5)
    held_out = (codes[:, [0, 2], 1] == 3).any(axis=1)
    _, predict = rule_for(codes[~held_out], same[~held_out])
    assert predict(codes[held_out]) == [[int(truth)] for truth in same[held_out]]


def context_of(model, observation):
    return model.perceive(observation).context()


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


def test_inferred_probabilities_are_the_true_ones():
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
    counts = np.zeros((len(model.effects), 7))
    for action in range(7):
        for effect, count in model.actions.counts(context_of(model, observation), action).items():
            counts[effect, action] = count
    table = inverse_table(counts)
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
        assert dynamics.successors(np.array([dynamics.start])).known[0, 2] == seen


def test_an_effect_is_not_predicted_on_objects_that_it_never_touched(learned, drawn):
    # DoorKey has one key, so the rule for picking up has had no cause to ask about the inventory.
    model = learned(DOOR_KEY).navigator.model
    observation, _ = drawn("##### #>kG# #####", k=Key).reset()
    assert model.actions.counts(context_of(model, observation), PICK_UP)
    laden = observation | {"carrying": np.array([5, 0, 0])}
    assert not model.actions.counts(context_of(model, laden), PICK_UP)


def test_a_key_of_another_colour_is_unknown_if_none_was_ever_tried(learned, drawn):
    model = learned(DOOR_KEY).navigator.model
    observation, _ = drawn("##### #>DG# #####", D=lambda: Door("red", is_locked=True)).reset()
    contexts = [
        context_of(model, observation | {"carrying": np.array([5, hue, 0])}) for hue in (0, 2)
    ]
    assert [bool(model.actions.counts(context, TOGGLE)) for context in contexts] == [True, False]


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
    model = LocalInverseModel(FullViewGrid(), 7)
    with pytest.raises(InvmdpError, match="moved the agent 3 cells"):
        model.observe(model.perceive(before), 0, Step(model.perceive(before | {"pose": [1, 4, 0]})))


def test_rules_in_words(learned):
    lines = learned(DOOR_KEY).navigator.rules().splitlines()
    assert {"action 0: turn left", "action 6: nothing"} <= set(lines)
    assert any("locked" in line and "key of the colour of 1 ahead" in line for line in lines)
