import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import invmdp
from invmdp.envs.recorder import collect
from invmdp.experiments.cli import main
from invmdp.experiments.pictures.control import plane_of

QUICK = {"width": 32, "batch": 32, "warm_up": 100}
SIDES = np.float32([[-0.8], [0.8]])


class Pointing(gym.Env):
    """One step: shown a side, the best action is 3 on the left and 5 on the right."""

    action_space = spaces.Box(2, 6, (1,))

    def __init__(self, scale=1.0, view="vector"):
        self.scale, self.view = scale, view
        self.observation_space = {
            "vector": spaces.Box(-np.inf, np.inf, (1,)),
            "dict": spaces.Dict(side=spaces.Discrete(2), idle=spaces.Box(0, 1, (), np.float64)),
            "image": spaces.Box(0, 255, (6, 6, 3), np.uint8),
        }[view]

    def show(self, side):
        image = np.zeros((6, 6, 3), np.uint8)
        image[:, 3 * side : 3 * side + 3] = 255
        views = {"vector": SIDES[side], "dict": {"side": side, "idle": np.array(0.5)}}
        return views.get(self.view, image)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        return self.show(self.side), {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = -self.scale * abs(float(action[0]) - 3 - 2 * self.side)
        return self.show(self.side), reward, True, False, {}


class Line(gym.Env):
    """Walk to the origin. Mirrored states behave alike under mirrored actions."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.t = self.np_random.uniform(-1, 1, 1).astype(np.float32), 0
        return self.x, {}

    def step(self, action):
        self.x, self.t = (self.x + 0.2 * action).clip(-1, 1), self.t + 1
        return self.x, -abs(float(self.x[0])), False, self.t == 3, {}


def choices(agent, env):
    return [float(agent.act(env.show(side))[0]) for side in (0, 1)]


@pytest.fixture(scope="module")
def line_agent():
    return invmdp.train_controller(Line(), steps=1400, discount=0.8, **QUICK)


@pytest.mark.parametrize(
    ("view", "settings"),
    [("vector", {"gradient": "abstract"}), ("dict", {"precision": "bfloat16"}), ("image", {})],
)
def test_it_solves_a_trivial_world(view, settings):
    env = Pointing(view=view)
    agent = invmdp.train_controller(env, steps=450, **QUICK, **settings)
    assert choices(agent, env) == pytest.approx([3, 5], abs=0.5)


def test_the_seed_decides_the_result_and_the_reward_scale_does_not():
    def trained(scale, seed):
        env = Pointing(scale)
        return choices(invmdp.train_controller(env, steps=120, seed=seed, **QUICK), env)

    assert trained(1.0, 0) == trained(2.0**30, 0) == trained(2.0**-30, 0) != trained(1.0, 1)


def test_a_mirror_is_learned(line_agent):
    states = np.linspace(0.3, 0.9, 20)[:, None]
    actions = np.linspace(-1, 1, 20)[:, None]
    f, g = line_agent.encode, line_agent.encode_action
    assert np.linalg.norm(f(states) - f(-states)) < 0.5 * np.linalg.norm(f(states) - f(0 * states))
    assert abs(g(-states, -actions) - g(states, actions)).mean() < 0.2
    np.testing.assert_allclose(
        line_agent.lift_action(states, g(states, actions)), actions, atol=1e-5
    )
    assert line_agent.summary()["relative_value_gap"] < 0.2


def test_a_saved_agent_acts_alike_and_can_be_started_from(line_agent, tmp_path):
    line_agent.save(tmp_path)
    continued = invmdp.train_controller(Line(), steps=0, start_from=str(tmp_path))
    for agent in (invmdp.load(tmp_path), continued):
        assert agent.act(SIDES[0]) == line_agent.act(SIDES[0]) > 0.5
        np.testing.assert_array_equal(agent.encode(SIDES), line_agent.encode(SIDES))
    with pytest.raises(invmdp.InvmdpError, match="width 32"):
        invmdp.train_controller(Line(), start_from=str(tmp_path), width=8)


def test_a_terminal_state_is_not_bootstrapped_from_saved_experience():
    data = collect(Pointing(), 300)
    agent = invmdp.train_controller(Pointing(), data=data, **QUICK)
    assert agent.summary()["env_steps"] == 0
    assert abs(agent.diagnose(data).values - data.rewards).mean() < 0.2


def test_several_envs_keep_under_the_ceiling():
    agent = invmdp.train_controller([Line(), Line(), Line()], steps=110, **QUICK)
    assert (agent.summary()["env_steps"], agent.summary()["updates"]) == (108, 8)


def test_a_resumed_run_keeps_its_replay(tmp_path):
    first = invmdp.train_controller(Line(), steps=110, monitor=invmdp.Monitor(tmp_path), **QUICK)
    later = invmdp.train_controller(Line(), steps=130, monitor=invmdp.Monitor(tmp_path), **QUICK)
    assert (later.summary()["env_steps"], later.summary()["updates"]) == (130, 30)
    np.testing.assert_array_equal(later.experience.actions[:110], first.experience.actions)
    assert later.experience.truncated[109]
    assert invmdp.load(tmp_path).act(SIDES[0]) == later.act(SIDES[0])


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("CartPole-v1", {}, "Box actions"),
        ("Pendulum-v1", {"gradient": "all"}, "'all'"),
        ("Pendulum-v1", {"discount": 1}, "below 1"),
        ("Pendulum-v1", {"width": 10**6}, "at most 4,096"),
        ("Pendulum-v1", {"replay": 10**12}, "GiB"),
    ],
)
def test_bad_input_is_named(env, settings, message):
    with pytest.raises(invmdp.InvmdpError, match=message):
        invmdp.train_controller(env, **settings)


def test_the_command_leaves_a_run_folder(tmp_path):
    options = ["--steps", "120", "--warm_up", "100", "--episodes", "1", "--out", str(tmp_path)]
    assert main(["control", "Pendulum-v1", *options]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["env_steps"] == 120
    assert {"mean_return", "value_gap", "reward_error", "transition_error"} <= set(summary)
    assert {path.name for path in tmp_path.glob("*.png")} == {"learning.png", "homomorphism.png"}


def test_an_angle_is_recognised_from_the_observations_alone():
    rows = collect(gym.make("Pendulum-v1"), 50).observations
    assert plane_of(rows).labels == ("θ", "ω")
    assert plane_of(rows * 2) is None


def test_dm_control_runs_through_shimmy():
    pytest.importorskip("shimmy")
    env = invmdp.make("dm_control/pendulum-swingup-v0")
    agent = invmdp.train_controller(env, steps=110, **QUICK)
    assert env.action_space.contains(agent.act(env.reset()[0]))


class Fragile(Pointing):
    """Goes on for ever, except that an action above 5.8 ends the episode at a large cost."""

    def step(self, action):
        reward, broken = super().step(action)[1], bool(action[0] > 5.8)
        return self.reset()[0], -1e4 if broken else reward, broken, False, {}


def test_one_large_penalty_does_not_drown_the_other_rewards():
    env = Fragile()
    agent = invmdp.train_controller(env, steps=700, discount=0.0, **QUICK)
    assert choices(agent, env)[0] == pytest.approx(3, abs=0.5)
    assert choices(agent, env)[1] < 5.8
