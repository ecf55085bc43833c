"""`label_experience` at the ends of episodes, however they were recorded, against the true env."""

import gymnasium as gym
import numpy as np
import pytest

import invmdp

LEFT, RIGHT, GIVE_UP, SUBMIT = range(4)
COLUMNS = ("observations", "actions", "next_observations", "rewards", "terminated", "truncated")


class Desk(gym.Env):
    """Three cells. In the last, two actions end the episode in place, and `RIGHT` just bumps."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(4, start=-1)

    def reset(self, seed=None, options=None):
        self.cell = self.time = 0
        return 0, {}

    def step(self, action):
        self.cell, reward, terminated = outcome(self.cell, action + 1)
        self.time += 1
        return self.cell, reward, terminated, self.time == 8 and not terminated, {}


def outcome(cell, action):
    ends = cell == 2 and action in (GIVE_UP, SUBMIT)
    following = min(max(cell + (action == RIGHT) - (action == LEFT), 0), 2)
    return int(following), float(ends and action == SUBMIT), bool(ends)


@pytest.fixture(scope="module")
def desk():
    return invmdp.train_planner(Desk())


@pytest.fixture(scope="module")
def play():
    steps = invmdp.collect_experience(Desk(), steps=2000, seed=0)
    return {name: getattr(steps, name) for name in COLUMNS if name != "actions"}


def assert_replays(steps):
    assert steps.labelled.all()
    truth = np.array(list(map(outcome, steps.observations, steps.actions)))
    known = steps.has_successor()
    np.testing.assert_array_equal(truth[known, 0], steps.next_observations[known])
    np.testing.assert_array_equal(truth[:, 1:].T, [steps.rewards, steps.terminated])


def test_a_label_terminates_and_pays_just_where_its_row_does(desk, play):
    steps = invmdp.label_experience(desk, play).experience
    assert len(steps) == 2000
    assert_replays(steps)


def test_a_file_without_final_frames_keeps_what_the_loader_keeps(desk, play):
    d4rl = {name: column for name, column in play.items() if name != "next_observations"}
    steps = invmdp.label_experience(desk, d4rl).experience
    assert_replays(steps)
    np.testing.assert_array_equal(steps.has_successor(), ~steps.terminated)
    assert steps.rewards.sum() == play["rewards"].sum() > 0
    assert steps.terminated.sum() == play["terminated"].sum()
    assert invmdp.train_planner(Desk(), data=steps).plan(0).actions == (0, 0, 2)


@pytest.mark.parametrize(
    "columns",
    [
        {"terminated": [0, 0, 0, 1], "rewards": [0, 0, 1, 0]},
        {"terminated": [0, 0, 0, 1], "rewards": [0, 0, 0, 1]},
        {"terminated": [0, 0, 1, 0], "rewards": [0, 0, 1, 0]},
    ],
)
def test_a_flag_and_a_reward_may_stand_beside_either_frame_of_the_last_step(desk, columns):
    recording = {name: 9 * rows for name, rows in (columns | {"obs": [0, 1, 2, 2]}).items()}
    result = invmdp.label_experience(desk, recording)
    assert_replays(result.experience)
    assert result.experience.actions.tolist() == 9 * [RIGHT, RIGHT, SUBMIT]
    assert result.labels.actions[:3, 0].tolist() == [0, 0, 2]


@pytest.mark.parametrize("terminated", [False, True])
def test_a_longer_gap_ends_as_its_row_does(desk, terminated):
    recording = {"observations": [1], "next_observations": [2], "terminated": [terminated]}
    cell, ended = 1, []
    for action in invmdp.label_experience(desk, recording, gap=3).experience.actions:
        cell, _, ends = outcome(cell, action)
        ended.append(ends)
    assert (cell, ended) == (2, [False, False, terminated])


def test_a_termination_that_the_model_rules_out_is_kept_without_a_label(desk):
    recording = {"observations": [0], "next_observations": [1], "terminated": [1]}
    steps = invmdp.label_experience(desk, recording).experience
    assert (steps.terminated.tolist(), steps.labelled.tolist()) == ([True], [False])


def test_the_frames_overrule_the_rewards_of_another_task():
    agent = invmdp.train_planner(invmdp.make("invmdp/TextMap-v0", text="SG", stay=False))
    recording = {"obs": [(0, 0)], "next_obs": [(0, 1)], "terminated": [1], "rewards": [-5]}
    assert invmdp.label_experience(agent, recording).labels.actions.tolist() == [[1]]


def test_a_final_frame_that_happens_to_be_the_next_start_is_no_reset(desk, play):
    cut = np.flatnonzero(play["truncated"][:-1])
    assert (play["next_observations"][cut] == 0).any()
    assert invmdp.label_experience(desk, play).labels.labelled.all()


@pytest.mark.parametrize("rewarded", [False, True])
def test_a_local_model_names_the_action_that_declares_success(learned, rewarded):
    agent, env = learned("GoToDoor-5x5-v0"), invmdp.make("MiniGrid-GoToDoor-5x5-v0")
    for layout in range(10):
        first, _ = env.reset(seed=layout)
        steps = [env.step(action) for action in agent.plan(first).actions]
        recording = {
            "observations": [first, *(step[0] for step in steps)],
            "terminated": [False, *(step[2] for step in steps)],
        } | ({"rewards": [0, *(step[1] for step in steps)]} if rewarded else {})
        experience = invmdp.label_experience(agent, recording).experience
        env.reset(seed=layout)
        replay = [env.step(action) for action in experience.actions]
        assert [step[2] for step in replay] == experience.terminated.tolist()
        assert replay[-1][2]
        assert replay[-1][1] > 0 or not rewarded


def test_a_gap_cannot_set_out_from_the_goal(learned, drawn):
    env = drawn("##### #>G.# #####")
    start, end = env.reset()[0], env.step(2)[0]
    turned = env.step(0)[0]
    assert learned("DoorKey-6x6-v0").label([end, turned]).labelled.tolist() == [False]
    assert learned("DoorKey-6x6-v0").label([start, start]).labelled.tolist() == [True]
