"""Worlds that mislead an explorer: dead ends, early truncations, rare luck, stale models."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import invmdp
from invmdp.experiments.oracles.tables import true_dynamics


class Rules(gym.Env):
    """`rule(state, action, luck)` gives the successor, reward, terminated and truncated."""

    def __init__(self, rule, actions=2, states=12):
        self.rule = rule
        self.observation_space, self.action_space = (
            spaces.Discrete(states),
            spaces.Discrete(actions),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        self.state, *outcome = self.rule(self.state, action, self.np_random.random())
        return self.state, *outcome, {}


def onward(state):
    return state + 1, float(state == 9), state == 9, False


def text_map(text, **kwargs):
    return invmdp.make("invmdp/TextMap-v0", text=text, **kwargs)


@pytest.mark.parametrize("states", [12, 100_000])
def test_a_pit_that_ends_nothing_does_not_swallow_the_budget(states):
    def rule(state, action, luck):
        return (11, 0, False, False) if state == 11 or luck < (0.3, 0.02)[action] else onward(state)

    agent = invmdp.train_planner(Rules(rule, states=states), steps=8000)
    assert [agent.act(state) for state in range(10)] == [1] * 10


def test_a_truncation_out_of_bounds_is_no_time_limit():
    def rule(state, action, _):
        return [(11, 0, False, True), onward(state), (11, 0, True, False)][action]

    agent = invmdp.train_planner(Rules(rule, actions=3))
    assert agent.plan(0).actions == (1,) * 10
    assert agent.summary()["env_steps"] <= 10_000


@pytest.mark.parametrize("exploration", ["planned", "uniform"])
def test_an_undeclared_time_limit_is_learned_and_used(exploration):
    def wait_or_gamble(_, action, luck):
        won = luck < (0.02, 0.6)[action]
        return (1, 1, True, False) if won else (2 * action, 0, bool(action), False)

    env = gym.wrappers.TimeLimit(Rules(wait_or_gamble), 6)
    agent = invmdp.train_planner(env, steps=8000, exploration=exploration)
    assert [agent.act(0, step=step) for step in range(6)] == [0, 0, 0, 0, 0, 1]


def test_endings_that_look_alike_are_told_apart_by_their_rewards():
    def rule(state, action, _):
        return (11, (-100, -1)[action], True, False) if state == 3 or not action else onward(state)

    env = Rules(rule)
    episode = invmdp.play(invmdp.train_planner(env), env)
    assert (episode.success, episode.total_reward) == (True, -1)


@pytest.mark.parametrize(
    ("kwargs", "steps"), [({}, 100), ({"is_slippery": False, "max_episode_steps": 5}, None)]
)
def test_a_hole_is_not_taken_for_the_goal(kwargs, steps):
    agent = invmdp.train_planner(invmdp.make("FrozenLake-v1", **kwargs), steps=steps, seed=9)
    with pytest.raises(invmdp.NotExploredError, match="goal was not found"):
        agent.act(0)


def test_a_corridor_that_is_new_at_every_step_is_not_refused():
    agent = invmdp.train_planner(text_map("G\n" + ".\n" * 2998 + "S"))
    assert len(agent.plan((2999, 0))) == 2999


def test_a_long_slippery_corridor_is_explored_to_its_end():
    agent = invmdp.train_planner(text_map("S" + "." * 398 + "G", slip=0.1), steps=30_000)
    assert agent.plan((0, 0)).actions == (1,) * 399


def test_a_model_that_the_env_contradicts_is_set_aside(tmp_path):
    invmdp.train_planner(text_map("S.G\n...")).save(tmp_path)
    agent = invmdp.train_planner(text_map("S#G\n..."), start_from=str(tmp_path))
    assert agent.dynamics.deterministic
    assert agent.plan((0, 0)).actions == (2, 1, 1, 0)


def test_a_blind_plan_crosses_the_slippery_lake_as_often_as_it_says():
    env = invmdp.make("FrozenLake-v1")
    plan = invmdp.train_planner(env, steps=30_000).plan(0, probability=0.05)
    p, belief = true_dynamics(env).dense(), np.eye(16)[0]
    for action in plan.actions:
        belief = belief @ p[action]
    assert plan.probability >= 0.05
    assert belief[15] == pytest.approx(plan.probability, rel=0.3)


def test_the_goal_given_at_training_is_the_default_and_is_saved(tmp_path):
    env = text_map("G.S..")
    invmdp.train_planner(env, goal=(0, 4), seed=np.int64(1), steps=1e3).save(tmp_path)
    assert invmdp.load(tmp_path).plan((0, 2)).actions == (1, 1)
    agent = invmdp.train_planner(env, goal=lambda cell: cell == (0, 3))
    assert agent.plan((0, 2)).actions == (1,)
    agent.save(tmp_path)
    with pytest.raises(invmdp.InvmdpError, match="predicate"):
        invmdp.load(tmp_path).plan((0, 2))


@pytest.mark.parametrize(
    "bad", [{"goal": (0, 1.5)}, {"goal": (9, 9)}, {"goal": []}, {"costs": {0: 1}}, {"step": 1.5}]
)
def test_bad_arguments_are_not_mistaken_for_unreachable_goals(bad):
    with pytest.raises(invmdp.InvmdpError) as caught:
        invmdp.train_planner(text_map("S.G"), steps=50).act((0, 0), **bad)
    assert caught.type is invmdp.InvmdpError
