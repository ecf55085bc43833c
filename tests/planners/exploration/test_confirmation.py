"""A plan claims no more than was tried, and default exploration tries enough."""

import gymnasium as gym
import numpy as np
import pytest
from hidden_rules import Notes, arrival_rate, open_room, text_map, vault
from minigrid.core.world_object import Door, Wall
from minigrid.envs import EmptyEnv

import invmdp
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.models.inference.dynamics import TabularDynamics
from invmdp.planners.exploration import confirmation, tabular
from invmdp.planners.tabular.shortest_path import Routes

START, GOAL = (1, 0), (1, 8)
RANDOM_DOORS = {
    "opens seldom": lambda env: env.luck < 0.15,
    "jams seldom": lambda env: env.luck > 0.15,
    "kills seldom": lambda env: "dies" if env.luck < 0.15 else True,
}
HIDDEN_DOORS = {
    "far latch": lambda env: (8, 0) in env.visited,
    "latch on every detour": lambda env: any(row != 1 for row, _ in env.visited),
    "lever": lambda env: (7, 1) in env.pulled,
    "trap": lambda env: (8, 0) not in env.visited,
    "tenth push": lambda env: env.pushes >= 10,
    "opens late": lambda env: env.time > 120,
    "every other step": lambda env: env.time % 2 == 1,
    "some episodes": lambda env: env.coin < 0.15,
}
BOTH = pytest.mark.parametrize("abstraction", [None, "homomorphism"])


@pytest.fixture(autouse=True)
def brief_sampling(monkeypatch):
    monkeypatch.setattr(tabular, "MOST_SAMPLING_STEPS", 40_000)


@pytest.mark.parametrize("pays", [True, False])
@pytest.mark.parametrize("door", RANDOM_DOORS)
def test_a_rare_outcome_in_one_cell_is_found_and_measured(door, pays):
    env = vault(RANDOM_DOORS[door], pays=pays)
    agent = invmdp.train_planner(env)
    plan = agent.plan(START, GOAL)
    assert plan.probability == pytest.approx(arrival_rate(env, plan, GOAL), abs=0.12)
    assert (len(plan), plan.shortest, agent.summary()["markov_state"]) == (8, False, True)


def test_a_safe_detour_beats_a_door_that_sometimes_kills():
    env = vault(RANDOM_DOORS["kills seldom"], detour=True)
    assert arrival_rate(env, invmdp.train_planner(env).plan(START), GOAL, 100) == 1


@pytest.mark.parametrize(("limit", "pays"), [(200, False), (None, True)])
@pytest.mark.parametrize("door", HIDDEN_DOORS)
def test_dependence_on_history_is_named_and_nothing_is_certain(door, limit, pays, tmp_path):
    notes = Notes()
    invmdp.train_planner(vault(HIDDEN_DOORS[door], limit, pays=pays), monitor=notes).save(tmp_path)
    agent = invmdp.load(tmp_path)
    assert "not a Markov state" in notes.text
    assert not agent.summary()["markov_state"]
    assert not agent.summary()["confirmed"]
    nearby = agent.plan(START, (1, 1))
    assert (nearby.probability < 1, nearby.shortest) == (True, False)
    with pytest.raises(invmdp.NotExploredError, match="not a Markov state"):
        agent.plan(START, (0, 4))
    try:
        assert agent.plan(START, GOAL).probability <= 0.5
    except invmdp.NotExploredError:
        assert not agent.summary()["fully_explored"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["FrozenLake-v1", "invmdp/SmallRooms-v0"])
def test_randomness_is_not_taken_for_hidden_state(name, seed):
    env = invmdp.make(name, **({} if "Lake" in name else {"slip": 0.2}))
    assert invmdp.train_planner(env, steps=15_000, seed=seed).summary()["markov_state"]


def test_hidden_state_is_found_in_data_and_under_slip():
    class Slippery(gym.ActionWrapper):
        def action(self, action):
            return self.np_random.integers(5) if self.np_random.random() < 0.1 else action

    env = Slippery(vault(lambda env: (4, 0) in env.visited, side=5))
    assert not invmdp.train_planner(env).summary()["markov_state"]
    data = invmdp.collect_experience(env, steps=40_000)
    assert not invmdp.train_planner(env, data=data).summary()["markov_state"]


@BOTH
@pytest.mark.parametrize("door", [*RANDOM_DOORS, "far latch", "trap"])
@pytest.mark.parametrize("way", ["planned", "uniform", "data"])
def test_thin_evidence_makes_no_certain_claim(way, door, abstraction):
    env = vault((RANDOM_DOORS | HIDDEN_DOORS)[door], pays=False)
    given = {"steps": 700, "exploration": way}
    if way == "data":
        given = {"data": invmdp.collect_experience(env, steps=700, exploration="planned")}
    agent = invmdp.train_planner(env, abstraction=abstraction, **given)
    for ask in (agent.plan, agent.act):
        with pytest.raises(invmdp.NotExploredError):
            ask(START, (0, 4))
    try:
        plan = agent.plan(START, GOAL)
    except invmdp.NotExploredError:
        return
    assert (plan.probability < 1, plan.shortest) == (True, False)


@BOTH
def test_claims_grow_with_the_evidence(abstraction):
    env, goal = text_map("S...#.\n.#..#."), (1, 3)
    thin, default = (
        invmdp.train_planner(env, steps=n, abstraction=abstraction) for n in (150, None)
    )
    plan = thin.plan((0, 0), goal)
    assert (len(plan), plan.shortest, 0.5 < plan.probability < 1) == (4, False, True)
    assert not thin.plan((0, 0), goal, costs=[1, 2, 3, 4, 5]).shortest
    with pytest.raises(invmdp.NotExploredError, match="too seldom"):
        thin.plan((0, 0), goal, probability=1.0)
    for options in ({}, {"probability": 1.0}, {"costs": [1, 2, 3, 4, 5]}):
        plan = default.plan((0, 0), goal, **options)
        assert (len(plan), plan.shortest, plan.probability) == (4, True, 1)
    for ask in (default.plan, default.act):
        with pytest.raises(invmdp.UnreachableError):
            ask((0, 0), (0, 5))


@pytest.mark.parametrize(
    ("name", "kwargs"),
    [
        ("CliffWalking-v1", {}),
        ("FrozenLake8x8-v1", {"is_slippery": False}),
        ("Taxi-v4", {}),
        ("MiniGrid-DoorKey-5x5-v0", {"layout": 2}),
    ],
)
def test_ordinary_worlds_end_confirmed(name, kwargs):
    env = invmdp.make(name, **kwargs)
    agent = invmdp.train_planner(env)
    plan = agent.plan(env.reset(seed=3)[0])
    assert (plan.probability, plan.shortest, agent.summary()["confirmed"]) == (1, True, True)


def test_a_grid_door_that_seldom_opens_is_found_though_tries_are_shared():
    class StiffDoor(gym.Wrapper):
        def step(self, action):
            stuck = action == 5 and self.np_random.random() > 0.15
            return self.env.step(6 if stuck else action)

    env = invmdp.make(StiffDoor(gym.make("MiniGrid-DoorKey-5x5-v0")), layout=2)
    assert invmdp.train_planner(env).plan(env.reset()[0]).probability < 0.35


def test_doubt_is_calibrated_where_few_tries_hide_the_slips():
    env, claimed, real = open_room(12, slip=0.1), [], []
    truth = true_dynamics(env).dense()
    for seed in range(6):
        plan = invmdp.train_planner(env, steps=3000, seed=seed).plan((0, 0), (4, 4))
        belief, arrived = np.eye(144)[0], 0.0
        for action in plan.actions:
            belief = belief @ truth[action]
            arrived, belief[52] = arrived + belief[52], 0
        claimed.append(plan.probability)
        real.append(arrived)
    assert np.mean(claimed) == pytest.approx(np.mean(real), abs=0.15)


def test_given_dynamics_are_trusted():
    routes = Routes(TabularDynamics.given(np.eye(3)[[[1, 1, 2]]]))
    assert (routes.plan(0, 1).probability, routes.plan(0, 1).shortest) == (1, True)
    with pytest.raises(invmdp.UnreachableError):
        routes.plan(0, 2)


@pytest.mark.parametrize("text", ["S.G", "S", "SG", "S.#.S\n..#.G"])
@pytest.mark.parametrize("steps", [1, 57, 23_456])
def test_a_budget_that_is_given_is_spent(text, steps):
    assert invmdp.train_planner(text_map(text), steps=steps).summary()["env_steps"] == steps


@BOTH
@pytest.mark.parametrize("costs", [None, [1, 2, 3, 4, 5]])
def test_a_plan_longer_than_an_episode_does_not_arrive(abstraction, costs):
    env = text_map("...S...", max_episode_steps=5)
    agent = invmdp.train_planner(env, abstraction=abstraction)
    assert agent.plan((0, 1), (0, 6), costs=costs).probability == 1
    assert agent.plan((0, 0), (0, 6), costs=costs).probability == 0


LATCHES = {
    "a latch that leaves no time to spare": (lambda env: (11, 0) in env.visited, 12, 28),
    "two latches": (lambda env: {(19, 3), (9, 8)} <= env.visited, 20, 100),
    "fortieth push": (lambda env: env.pushes >= 40, 20, 100),
}


@pytest.mark.parametrize("detour", [False, True])
@pytest.mark.parametrize("name", LATCHES)
def test_a_hidden_way_is_found_though_no_episode_can_pass_every_state(name, detour):
    door, side, limit = LATCHES[name]
    agent = invmdp.train_planner(vault(door, limit, side=side, detour=detour))
    assert not agent.summary()["confirmed"]
    assert not agent.summary()["deterministic"]


def test_a_given_budget_lengthens_the_runs_of_pushes():
    env = vault(lambda env: env.pushes >= 400, None, side=5)
    assert not invmdp.train_planner(env, steps=60_000).summary()["deterministic"]


def test_nothing_is_unreachable_until_each_blocked_move_was_tried_after_each_state(
    monkeypatch, tmp_path
):
    env = vault(lambda env: False, 30)
    with pytest.raises(invmdp.UnreachableError):
        invmdp.train_planner(env).plan(START, GOAL)
    monkeypatch.setattr(confirmation, "MOST_DETOURS", 0)
    invmdp.train_planner(env).save(tmp_path)
    agent = invmdp.load(tmp_path)
    assert agent.plan(START, (1, 1)).probability == 1
    for ask in (agent.plan, agent.act):
        with pytest.raises(invmdp.NotExploredError):
            ask(START, GOAL)


@pytest.mark.parametrize("rule", ["kills", "opens"])
def test_a_rare_outcome_that_needs_two_far_doors_open_is_found(rule):
    class TwoDoors(EmptyEnv):
        def _gen_grid(self, width, height):
            super()._gen_grid(width, height)
            self.grid.horz_wall(0, 3)
            self.grid.set(4, 3, None)
            self.doors = [Door("red"), Door("blue")]
            for column, door in enumerate(self.doors, 1):
                self.put_obj(door, column, 3)
                self.grid.set(column, 4, Wall())

        def step(self, action):
            before = tuple(self.agent_pos)
            observation, reward, terminated, *rest = super().step(action)
            if before == (4, 2) and tuple(self.agent_pos) == (4, 3):
                rare = all(door.is_open for door in self.doors) and self.np_random.random() < 0.15
                terminated = rare and rule == "kills"
                if rule == "opens" and not rare:
                    self.agent_pos = before
            return observation, reward, terminated, *rest

    for seed in range(2):
        agent = invmdp.train_planner(invmdp.make(TwoDoors(size=6), layout=0), seed=seed)
        assert not agent.summary()["deterministic"]
