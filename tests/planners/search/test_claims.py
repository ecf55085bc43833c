"""A local model claims no more than the evidence supports. The true env is the oracle."""

import gymnasium as gym
import numpy as np
import pytest
from grid_fixtures import Room, arrives
from gymnasium.wrappers import TransformReward
from minigrid.core.world_object import Ball, Door, Floor, Goal, Key, Lava, Wall
from minigrid.wrappers import PositionBonus

import invmdp

LAYOUTS = range(1000, 1030)


class Toll(Room):
    """The goal square pays only while a red key is carried."""

    def furnish(self):
        for thing in (Goal(), Key("red"), Key("blue")):
            self.place_obj(thing)

    def judge(self, reward, terminated):
        return reward * (getattr(self.carrying, "color", None) == "red"), terminated


class ThinIce(Room):
    """A wall of coloured tiles, of which the blue ones kill 15% of the time."""

    colours = ("blue", "blue", "red", "green")

    def furnish(self):
        self.put_obj(Goal(), self.width - 2, self._rand_int(1, self.height - 1))
        for row in range(1, self.height - 1):
            self.put_obj(Floor(self._rand_elem(self.colours)), 4, row)

    def judge(self, reward, terminated):
        tile = self.grid.get(*self.agent_pos)
        on_ice = self.moved and isinstance(tile, Floor) and tile.color == "blue"
        return reward, terminated or (on_ice and self.np_random.random() < 0.15)


class AllIce(ThinIce):
    colours = ("blue",)


class Barred(Room):
    """A locked door bars the goal."""

    def furnish(self):
        self.grid.vert_wall(self.width - 3, 0)
        self.put_obj(door := Door("red", is_locked=True), self.width - 3, self._rand_int(1, 4))
        self.put_obj(Goal(), self.width - 2, 1)
        self.door = door

    def open(self):
        self.door.is_locked, self.door.is_open = False, True


class FarPlate(Barred):
    def furnish(self):
        super().furnish()
        self.put_obj(Floor("grey"), 1, 1)

    def judge(self, reward, terminated):
        if tuple(self.agent_pos) == (1, 1):
            self.open()
        return reward, terminated


class Timer(Barred):
    def judge(self, reward, terminated):
        if self.step_count == 280:
            self.open()
        return reward, terminated


class StickyLock(Barred):
    def step(self, action):
        if (
            action == 5
            and self.grid.get(*self.front_pos) is self.door
            and self._rand_float(0, 1) < 0.15
        ):
            self.open()
            action = 6
        return super().step(action)


class HiddenLatch(Room):
    """The goal pays only after the ball was faced, which nothing shows."""

    def furnish(self):
        self.place_obj(Goal())
        self.place_obj(Ball("grey"))
        self.latched = False

    def judge(self, reward, terminated):
        self.latched |= isinstance(self.grid.get(*self.front_pos), Ball)
        return reward * self.latched, terminated


def plans(agent, env, layouts=LAYOUTS):
    """Each layout's plan, or None, and whether it really arrives. Every layout can be solved."""
    for seed in layouts:
        try:
            plan = agent.plan(env.reset(seed=seed)[0])
        except invmdp.NotExploredError:
            yield None, False
        else:
            yield plan, arrives(env, plan)


@pytest.mark.parametrize("world", [Toll, ThinIce, FarPlate, Timer, StickyLock, HiddenLatch])
@pytest.mark.parametrize("steps", [None, 300])
def test_no_false_claim(world, steps):
    env = invmdp.make(world(width=12 if issubclass(world, Barred) else 8))
    tried = list(plans(invmdp.train_planner(env, steps=steps), env))
    assert all(arrived for plan, arrived in tried if plan and plan.probability == 1)
    assert all(plan.probability == 1 for plan, _ in tried if plan and plan.shortest)


def test_what_success_needs_is_learned_for_certain():
    env = invmdp.make(Toll())
    tried = list(plans(invmdp.train_planner(env), env))
    assert all(arrived and plan.shortest for plan, arrived in tried)


def test_a_safe_colour_is_told_from_a_deadly_one():
    env = invmdp.make(ThinIce())
    agent = invmdp.train_planner(env)
    for seed in LAYOUTS:
        observation, _ = env.reset(seed=seed)
        safe = (observation["grid"][1:-1, 4, 1] != 2).any()
        assert (agent.plan(observation).probability == 1) == safe


@pytest.mark.parametrize("env", [AllIce(), "MiniGrid-Dynamic-Obstacles-6x6-v0"])
def test_probabilities_are_calibrated(env):
    env = invmdp.make(env)
    tried = [each for each in plans(invmdp.train_planner(env), env, range(400)) if each[0]]
    claimed, real = np.mean([(plan.probability, arrived) for plan, arrived in tried], axis=0)
    assert claimed == pytest.approx(real, abs=0.08)


def test_a_far_change_is_planned_for():
    env = invmdp.make(FarPlate(width=12))
    agent = invmdp.train_planner(env)
    assert all(arrived and plan.probability == 1 for plan, arrived in plans(agent, env))


def test_few_tries_give_a_plan_but_no_certainty():
    env = invmdp.make("MiniGrid-DoorKey-6x6-v0")
    tried = list(plans(invmdp.train_planner(env, steps=600), env))
    assert all(arrived and 0.5 < plan.probability < 1 for plan, arrived in tried)


@pytest.mark.parametrize(
    "wrap",
    [
        PositionBonus,
        lambda env: TransformReward(env, lambda reward: reward + 0.5),
        lambda env: TransformReward(env, lambda reward: reward - 2),
        lambda env: TransformReward(env, lambda reward: reward + env.np_random.normal(0, 0.5)),
        lambda env: TransformReward(env, lambda reward: 0.0),
    ],
)
def test_the_mission_decides_success_whatever_the_reward(wrap):
    env = invmdp.make(wrap(gym.make("MiniGrid-LavaGapS5-v0")))
    agent = invmdp.train_planner(env)
    assert agent.summary()["success_criterion"] == "the mission"
    for seed in range(10):
        assert invmdp.play(agent, env, seed).success
        assert isinstance(env.unwrapped.grid.get(*env.unwrapped.agent_pos), Goal)


class Flagged(gym.Wrapper):
    """By the env's own flag, it is the lava that counts."""

    def step(self, action):
        *rest, info = self.env.step(action)
        tile = self.unwrapped.grid.get(*self.unwrapped.agent_pos)
        return *rest, info | {"is_success": isinstance(tile, Lava)}


def test_the_envs_flag_overrules_the_mission():
    env = invmdp.make(Flagged(gym.make("MiniGrid-LavaGapS5-v0")))
    assert invmdp.play(invmdp.train_planner(env), env, 0).success
    assert isinstance(env.unwrapped.grid.get(*env.unwrapped.agent_pos), Lava)


def test_a_mission_that_cannot_be_read_is_learned_from_rewards_or_refused():
    env = invmdp.make(Toll(mission="pay the toll"))
    assert all(arrived for _, arrived in plans(invmdp.train_planner(env), env))
    env = invmdp.make("MiniGrid-MemoryS7-v0")
    with pytest.raises(invmdp.InvmdpError, match="cannot read a goal"):
        invmdp.train_planner(env).plan(env.reset(seed=0)[0])


class Thawed(AllIce):
    def judge(self, reward, terminated):
        return reward, terminated


@pytest.mark.parametrize(("before", "after"), [(AllIce, Thawed), (Thawed, AllIce)])
def test_saved_risks_are_retested(before, after, tmp_path):
    invmdp.train_planner(before()).save(tmp_path)
    env = invmdp.make(after())
    plan = invmdp.train_planner(env, start_from=tmp_path).plan(env.reset(seed=0)[0])
    assert plan.probability == (1 if after is Thawed else pytest.approx(0.85, abs=0.1))


class Mud(ThinIce):
    """Entering a blue tile costs 1, now and then or always, and any step may cost a little."""

    def __init__(self, rate, living_cost):
        super().__init__()
        self.rate, self.living_cost, self.soiled = rate, living_cost, 0

    def judge(self, reward, terminated):
        muddy = self.moved and getattr(self.grid.get(*self.agent_pos), "color", None) == "blue"
        self.soiled += muddy
        return reward - self.living_cost - (
            muddy and self._rand_float(0, 1) < self.rate
        ), terminated


@pytest.mark.parametrize(("rate", "living_cost"), [(1, 0), (0.3, 0), (1, 0.01)])
def test_act_avoids_penalties_where_it_can(rate, living_cost):
    env = invmdp.make(world := Mud(rate, living_cost))
    agent = invmdp.train_planner(env)
    for seed in LAYOUTS:
        avoidable, world.soiled = (env.reset(seed=seed)[0]["grid"][1:-1, 4, 1] != 2).any(), 0
        assert invmdp.play(agent, env, seed).success
        assert world.soiled == (not avoidable)


class Lever(Barred):
    """The third toggle in a row opens the door."""

    run = 0

    def step(self, action):
        self.run = (self.run + 1) * (action == 5 and self.grid.get(*self.front_pos) is self.door)
        if self.run == 3:
            self.open()
            action = 6
        return super().step(action)


class FalseWall(Wall):
    def can_overlap(self):
        return True


class Secret(Barred):
    """Where the door would be, there is a wall that looks like the rest and can be entered."""

    def furnish(self):
        super().furnish()
        self.put_obj(FalseWall(), *self.door.cur_pos)


@pytest.mark.parametrize("world", [Lever, Secret])
def test_what_only_seems_blocked_is_not_called_unreachable(world):
    env = invmdp.make(world())
    tried = list(plans(invmdp.train_planner(env), env, range(200)))
    claimed, real = np.mean([(plan.probability, arrived) for plan, arrived in tried], axis=0)
    assert claimed == pytest.approx(real, abs=0.12)


class TwoExits(Room):
    def __init__(self, timed):
        super().__init__(mission="find the prize")
        self.timed = timed

    def furnish(self):
        for colour in ("green", "blue"):
            self.place_obj(Goal(colour), (4, 1), (3, 3))

    def judge(self, reward, terminated):
        worse = terminated and self.grid.get(*self.agent_pos).color == "blue"
        return (reward if self.timed else terminated) * (
            0.3 if worse and self.timed else 1 - worse / 10
        ), terminated


@pytest.mark.parametrize("timed", [False, True])
def test_an_exit_that_pays_less_is_no_success(timed):
    env = invmdp.make(world := TwoExits(timed))
    agent = invmdp.train_planner(env)
    for seed in LAYOUTS:
        assert invmdp.play(agent, env, seed).success
        assert world.grid.get(*world.agent_pos).color == "green"


def test_a_plan_longer_than_an_episode_has_no_chance():
    env = invmdp.make("MiniGrid-DoorKey-6x6-v0", max_steps=13)
    tried = list(plans(invmdp.train_planner(env), env))
    assert {(plan.probability > 0, arrived) for plan, arrived in tried} == {
        (True, True),
        (False, False),
    }
