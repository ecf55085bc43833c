"""One definition of success, judged against where the agent truly ends."""

from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformReward
from minigrid.wrappers import ActionBonus, PositionBonus

import invmdp
from invmdp.agents.skills_reaching import reach
from invmdp.envs.success import Criterion


class Line(gym.Env):
    """Cells 0…8, from cell 2. `outcome(cell, action, time)` gives reward, terminated and info."""

    observation_space, action_space = spaces.Discrete(9), spaces.Discrete(3)

    def __init__(self, outcome):
        self.outcome = outcome

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.time = 2, 0
        return self.cell, {}

    def step(self, action):
        self.cell, self.time = int(np.clip(self.cell + (-1, 1, 0)[action], 0, 8)), self.time + 1
        reward, terminated, info = self.outcome(self.cell, action, self.time)
        return self.cell, reward, terminated, self.time == 60, info


def lake(change, **kwargs):
    return TransformReward(gym.make("FrozenLake-v1", **({"is_slippery": False} | kwargs)), change)


def noisy(deviation, shift=0.0):
    rng = np.random.default_rng(0)
    return lambda reward: reward + shift + deviation * rng.normal()


def played(env, **settings):
    agent = invmdp.train_planner(env, **settings)
    return agent, invmdp.play(agent, env, 0)


REWARDS = {
    "living bonus": lambda: lambda reward: reward + 0.01,
    "living cost": lambda: lambda reward: reward - 0.01,
    "shifted up": lambda: lambda reward: reward + 100,
    "shifted down": lambda: lambda reward: reward - 100,
    "scaled": lambda: lambda reward: reward * 1e-6,
    "small noise": lambda: noisy(0.01),
    "large noise": lambda: noisy(0.5),
    "shifted noise": lambda: noisy(0.2, 5),
}


@pytest.mark.parametrize("change", REWARDS.values(), ids=REWARDS)
@pytest.mark.parametrize("abstraction", [None, "homomorphism"])
def test_a_changed_reward_moves_neither_the_goal_nor_the_way(change, abstraction):
    agent, episode = played(env := lake(change()), abstraction=abstraction, steps=6000)
    assert (episode.success, episode.steps, env.unwrapped.s) == (True, 6, 15)
    assert agent.summary()["success_criterion"] == Criterion.REWARD
    assert not agent.arrived(5, ending=env.func(0.0))


def test_holes_on_a_slippery_noisy_lake_are_never_reported_as_successes():
    env = lake(noisy(0.2, 0.1), is_slippery=True)
    agent = invmdp.train_planner(env, steps=20_000)
    results = [(invmdp.play(agent, env, seed).success, env.unwrapped.s == 15) for seed in range(60)]
    assert all(claimed == true for claimed, true in results)
    assert np.mean(results) > 0.5


@pytest.mark.parametrize("name", REWARDS)
def test_holes_are_no_goal_while_they_are_all_that_was_found(name):
    agent = invmdp.train_planner(lake(REWARDS[name](), map_name="8x8"), steps=250)
    assert agent.world.terminations.terminal.any()
    with pytest.raises(invmdp.NotExploredError, match="goal was not found"):
        agent.act(0)


def test_noise_that_hides_the_goal_is_admitted():
    with pytest.raises(invmdp.NotExploredError, match="noise"):
        invmdp.train_planner(lake(noisy(30)), steps=6000).act(0)


@pytest.mark.parametrize("bonus", [PositionBonus, ActionBonus])
def test_an_exploration_bonus_does_not_lead_into_lava(bonus):
    env = invmdp.make(bonus(gym.make("MiniGrid-LavaGapS5-v0")), layout=0)
    agent, episode = played(env, steps=3000)
    assert episode.success
    assert env.unwrapped.grid.get(*env.unwrapped.agent_pos).type == "goal"
    assert episode.steps == len(agent.plan(env.reset()[0]))
    assert agent.summary()["success_criterion"] == Criterion.MISSION


@pytest.mark.parametrize(("near", "far"), [(1, 10), (9, 10), (-5, -1), (0.1, 1)])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_exit_that_pays_less_is_no_success(near, far, noise):
    env = Line(lambda cell, *_: ({0: near, 8: far}.get(cell, 0), cell in (0, 8), {}))
    agent, episode = played(TransformReward(env, noisy(noise)), steps=3000)
    assert (episode.success, env.cell) == (True, 8)
    assert not agent.arrived(0, ending=near)


def test_a_reward_that_tells_the_time_makes_every_paying_exit_a_success():
    def outcome(cell, action, time):
        leaves = action == 2 and cell >= 4
        return leaves * (1 - 0.9 * time / 60), leaves or cell == 0, {}

    agent = invmdp.train_planner(Line(outcome), steps=3000)
    assert agent.dynamics.deterministic
    assert [len(agent.plan(cell)) for cell in range(3, 9)] == [2, 1, 1, 1, 1, 1]
    assert agent.arrived(8, ending=0.1)
    assert not agent.arrived(8, ending=0.0)


FLAGS = {
    "without termination": lambda cell, *_: (cell == 0, cell == 0, {"is_success": cell == 6}),
    "where it pays less": lambda c, *_: (5 * (c == 0), c in (0, 6), {"success": c == 6}),
    "only when true": lambda c, *_: (0, c in (0, 6), {"is_success": True} if c == 6 else {}),
}


@pytest.mark.parametrize("outcome", FLAGS.values(), ids=FLAGS)
@pytest.mark.parametrize("abstraction", [None, "homomorphism"])
def test_the_flag_outranks_the_reward(outcome, abstraction, tmp_path):
    env = Line(outcome)
    agent = invmdp.load(played(env, abstraction=abstraction, steps=2000)[0].save(tmp_path))
    episode = invmdp.play(agent, env)
    assert (episode.success, episode.steps, env.cell) == (True, 4, 6)
    assert agent.summary()["success_criterion"] == Criterion.FLAG


def test_a_flag_that_stays_up_marks_only_where_it_rose():
    def outcome(cell, _, time):
        env.done = (time > 1 and env.done) or cell == 6
        return 0, cell == 0, {"is_success": env.done}

    agent = invmdp.train_planner(env := Line(outcome), steps=4000)
    assert [len(agent.plan(cell)) for cell in (1, 2, 5, 8)] == [5, 4, 1, 2]


def test_a_flag_for_an_action_leaves_other_goals_within_reach():
    env = Line(lambda cell, action, _: (0, False, {"success": cell == 4 and action == 0}))
    agent, episode = played(env, steps=2000)
    assert (episode.success, episode.steps) == (True, 4)
    assert agent.plan(6, goal=3).actions == (0, 0, 0)


@pytest.mark.parametrize("action", [None, 0])
def test_skills_reach_a_flag_that_ends_nothing(action):
    env = Line(lambda c, a, _: (c == 0, c == 0, {"success": c == 5 and action in (None, a)}))
    agent = invmdp.discover_skills(env, horizon=2, steps=2000)
    attempt = reach(agent, env, env.reset()[0])
    assert (attempt.success, attempt.observation) == (True, 5)


def test_a_flag_that_is_never_up_leaves_no_goal():
    env = Line(lambda cell, *_: (cell == 0, cell == 0, {"is_success": False}))
    with pytest.raises(invmdp.InvmdpError, match="no episode"):
        invmdp.train_planner(env, steps=2000).act(2)


@pytest.mark.parametrize("shift", [0, 2, -2])
def test_one_action_that_wins_draws_or_loses_succeeds_only_when_it_wins(shift):
    rng = np.random.default_rng(0)

    def outcome(cell, action, _):
        odds = [0.1, 0.1, 0.8] if cell == 4 else [0.6, 0.2, 0.2]
        return shift + (action == 2) * rng.choice([-1, 0, 1], p=odds), action == 2, {}

    agent = invmdp.train_planner(Line(outcome), steps=4000)
    assert [agent.act(cell, step=0) for cell in (2, 4, 6)] == [1, 2, 0]
    assert [agent.arrived(4, ending=shift + won) for won in (-1, 0, 1)] == [False, False, True]


def test_data_with_a_success_column_defines_the_goal():
    data = invmdp.collect_experience(env := Line(FLAGS["where it pays less"]), steps=2000)
    assert invmdp.train_planner(env, data=data).plan(2).actions == (1,) * 4


def test_a_mission_that_the_env_reads_more_loosely_is_met_as_the_env_pays():
    env = invmdp.make("MiniGrid-GoToDoor-5x5-v0", layout=1)
    _, episode = played(env, steps=2000)
    assert episode.success
    assert episode.total_reward > 0
    for actions in product((0, 1, 2, 6), repeat=episode.steps - 1):
        env.reset()
        ends = (step for step in map(env.step, actions) if step[2])
        assert next(ends, (None, 0))[1] == 0
