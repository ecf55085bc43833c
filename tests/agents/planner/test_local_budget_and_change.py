"""What counts as learning, and worlds that outgrow or contradict a model."""

import gymnasium as gym
import pytest
from minigrid.core.world_object import Box
from minigrid.envs import EmptyEnv

import invmdp
from invmdp.agents.episodes import play
from invmdp.agents.planner.agent import PlannerAgent
from invmdp.contracts.monitor import Monitor
from invmdp.experiments.reproductions.layouts.variants import VARIANTS

DOOR_KEY = "MiniGrid-DoorKey-6x6-v0"


@pytest.fixture
def saved(learned, tmp_path):
    learned("DoorKey-6x6-v0").save(tmp_path / "stock")
    return str(tmp_path / "stock")


def test_exploring_in_play_is_counted_and_keeps_to_the_ceiling():
    env = invmdp.make(DOOR_KEY)
    agent = invmdp.train_planner(env, steps=1)
    episode = play(agent, env, 0)
    assert (episode.steps, agent.summary()["env_steps"]) == (0, 1)
    assert "more `steps`" in episode.gave_up

    agent = invmdp.train_planner("MiniGrid-Empty-5x5-v0", steps=1000)
    assert agent.summary()["env_steps"] == 900
    agent, env = PlannerAgent.from_tree(agent.to_tree()), invmdp.make("MiniGrid-KeyCorridorS6R3-v0")
    assert not any(play(agent, env, seed).success for seed in range(3))
    summary = agent.summary()
    assert (summary["env_steps"], summary["steps_exploring_in_play"]) == (1000, 100)


def test_with_no_steps_a_saved_model_does_not_explore(saved):
    env = invmdp.make("MiniGrid-KeyCorridorS3R1-v0")
    agent = invmdp.train_planner(env, start_from=saved, steps=0)
    assert play(agent, env, 0).steps == agent.summary()["env_steps"] == 0


def test_every_lane_of_a_vector_env_counts():
    envs = gym.vector.SyncVectorEnv([lambda: invmdp.make(DOOR_KEY)] * 2)
    agent = invmdp.train_planner(gym.vector.VectorWrapper(envs), model="local", steps=40)
    assert (agent.summary()["env_steps"], len(agent.navigator.model.transitions)) == (40, 20)


class Notes(Monitor):
    def __init__(self):
        self.notes = []

    def note(self, text):
        self.notes.append(text)


@pytest.mark.parametrize("name", ["shuffled-actions", "other-keys"])
def test_saved_rules_that_no_longer_hold_are_learned_anew(saved, name):
    env, monitor = invmdp.make(VARIANTS[name]()), Notes()
    agent = invmdp.train_planner(env, start_from=saved, monitor=monitor)
    assert "contradicts" in monitor.notes[0]
    for seed in range(5):
        plan = agent.plan(env.reset(seed=seed)[0])
        assert plan.probability == 1
        assert [env.step(action) for action in plan.actions][-1][1] > 0


def test_saved_rules_that_hold_are_kept(saved):
    old = invmdp.load(saved).navigator.model.transitions
    agent = invmdp.train_planner("MiniGrid-KeyCorridorS3R1-v0", start_from=saved)
    assert agent.navigator.model.transitions[: len(old)] == old


def test_a_contradicted_model_with_no_steps_says_so(saved):
    env = invmdp.make(VARIANTS["shuffled-actions"]())
    agent = invmdp.train_planner(env, start_from=saved, steps=0)
    assert "contradicts" in [play(agent, env, seed).gave_up for seed in range(3)][-1]


def test_a_loop_that_never_resets_the_agent_does_not_spoil_it(learned):
    agent, env = learned("Empty-Random-5x5-v0"), invmdp.make("MiniGrid-Empty-Random-5x5-v0")
    rules = agent.navigator.rules()
    for seed in range(40):
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            observation, _, done, _, _ = env.step(agent.act(observation))
    assert agent.navigator.rules() == rules


def test_asking_again_teaches_nothing(learned):
    agent = learned("DoorKey-6x6-v0")
    observation, _ = invmdp.make(DOOR_KEY).reset(seed=0)
    assert len({agent.act(observation) for _ in range(8)}) == 1


def test_an_action_that_ends_the_mission_is_found_in_play(learned):
    agent, env = learned("DoorKey-6x6-v0"), invmdp.make("MiniGrid-GoToDoor-6x6-v0")
    assert [play(agent, env, seed).success for seed in range(15)][-3:] == [True] * 3


class Throwing(EmptyEnv):
    """The last action puts a box three cells ahead, or takes it away."""

    def step(self, action):
        x, y = self.agent_pos + 3 * self.dir_vec
        if action == 6 and 0 < x < self.width - 1 and 0 < y < self.height - 1:
            cell = self.grid.get(x, y)
            if cell is None or cell.type == "box":
                self.grid.set(x, y, None if cell else Box("red"))
        return super().step(action)


@pytest.mark.parametrize(("settings", "radius"), [({}, 3), ({"radius": 2}, 2)])
def test_only_the_default_radius_grows_to_fit_an_effect(settings, radius):
    agent = invmdp.train_planner(Throwing(size=8), steps=400, model_settings=settings)
    assert agent.navigator.model.radius == radius
    assert agent.summary()["env_steps"] <= 400


def test_drift_does_not_widen_the_radius_and_is_waited_out(learned, tmp_path):
    learned("Dynamic-Obstacles-6x6-v0").save(tmp_path)
    env = invmdp.make("MiniGrid-Dynamic-Obstacles-6x6-v0")
    agent = invmdp.train_planner(env, start_from=str(tmp_path), steps=0)
    assert agent.navigator.model.radius == 2
    assert all(play(agent, env, seed).success for seed in range(15))
