"""Planning for missions of several clauses, checked in BabyAI's own levels."""

from dataclasses import replace

import numpy as np
import pytest
from minigrid.core import constants
from minigrid.core.world_object import Ball, Box, Door, Key, WorldObj
from minigrid.envs.babyai.core.levelgen import LevelGen

import invmdp
from invmdp.agents.planner.agent import PlannerAgent
from invmdp.planners.search.astar import search
from invmdp.planners.search.heuristics import GoalHeuristic
from invmdp.planners.search.planning import LayoutQuery, mission_ruled_out
from invmdp.planners.search.stages import Cap

THINGS = {
    "o": lambda: Ball("red"),
    "k": lambda: Key("blue"),
    "b": lambda: Box("green"),
    "D": lambda: Door("red"),
}


@pytest.fixture(scope="module")
def tree():
    return invmdp.train_planner("BabyAI-MiniBossLevel-v0", steps=4000).to_tree()


@pytest.fixture
def agent(tree):
    return PlannerAgent.from_tree(tree)


def query_of(agent, observation, cap=None):
    navigator = agent.navigator
    percept = navigator.model.perceive(observation)
    return LayoutQuery(navigator.policy.predictor, percept, None, cap or Cap())


def steps_until_paid(env, actions):
    for step, action in enumerate(actions, 1):
        if env.step(action)[1] > 0:
            return step
    return None


class Unguided:
    def __init__(self, query):
        self._query, self.n_stages = query, query.goal.n_stages

    def __call__(self, states, progress):
        progress = self._query.goal.read(progress, self._query.dynamics.arrivals(states))
        return progress, 1.0 * (progress < self.n_stages)


def test_the_bound_loses_no_shortest_plan_and_the_env_pays_at_its_end(agent):
    level = LevelGen(room_size=5, num_rows=1, num_cols=2, num_dists=3, locked_room_prob=0)
    env, bounds = invmdp.make(level), []
    for seed in range(40):
        query = query_of(agent, env.reset(seed=seed)[0])
        dynamics, bound = query.dynamics, GoalHeuristic(query.dynamics, query.goal, 0.5)
        guided, blind = (
            search(dynamics, dynamics.start, heuristic, lambda _: False).route
            for heuristic in (bound, Unguided(query))
        )
        assert guided.cost == blind.cost, env.unwrapped.mission
        assert steps_until_paid(env, guided.actions) == len(guided.actions)
        bounds.append(bound(np.array([dynamics.start]), np.array([0]))[1][0] / blind.cost)
    assert 0.4 < np.mean(bounds) <= max(bounds) <= 1


def test_a_plan_by_legs_arrives_and_is_not_called_shortest(agent):
    env = invmdp.make("BabyAI-BossLevel-v0")
    observation, _ = env.reset(seed=0)
    assert " after you " in observation["mission"]
    agent.navigator.policy.cap = replace(agent.navigator.policy.cap, states=200_000)
    plan = agent.plan(observation)
    assert not plan.shortest
    assert steps_until_paid(env, plan.actions) == len(plan)


@pytest.mark.parametrize("view", ["full", "partial"])
def test_the_hardest_level_is_played_in_either_view(agent, view):
    env = invmdp.make("BabyAI-BossLevel-v0", view=view)
    for seed in range(8):
        episode = invmdp.play(agent, env, seed)
        assert (episode.success, episode.total_reward > 0) == (True, True)


def test_a_missing_object_rules_the_mission_out_but_leaves_a_leg(agent, drawn):
    env = drawn("####### #>...o# #.....# #######", "go to the key and go to the ball", **THINGS)
    query = query_of(agent, env.reset()[0])
    assert mission_ruled_out(agent.navigator.policy.predictor, query.dynamics.percept)
    assert query.course() is None
    assert query.leg().route.actions == [2, 2, 2]


@pytest.mark.parametrize("later", ["key", "box"])
def test_a_leg_destroys_nothing_that_is_needed_later(agent, drawn, later):
    # With full hands, opening the box would be the quickest way past it.
    env = drawn(
        "####### #>kb.o# #######", f"go to the ball, then put the {later} next to a door", **THINGS
    )
    env.reset()
    env.step(3)
    observation, *_ = env.step(2)
    actions = query_of(agent, observation).leg().route.actions
    assert (5 in actions) == (later == "key")


@pytest.mark.parametrize(
    ("goal", "steps"),
    [
        ("open the door, then open the red door", 1),
        ("open the door, then go to the ball, then open the door", 5),
        ("pick up the ball on your right", 3),
        ("put the ball on your left next to the ball on your right", 5),
    ],
)
def test_events_and_places_in_a_goal(agent, drawn, goal, steps):
    env = drawn("#### #o## #>D# #.## #o## ####", **THINGS)
    assert len(agent.plan(env.reset()[0], goal)) == steps


def test_a_users_own_kind_is_named_in_any_clause(monkeypatch, drawn):
    monkeypatch.setitem(constants.OBJECT_TO_IDX, "tree", 19)
    env = drawn("###### #>..T# #o...# ######", T=lambda: WorldObj("tree", "green"), **THINGS)
    fresh = invmdp.train_planner(env, goal="go to the tree", steps=2000)
    observation, _ = env.reset()
    assert fresh.plan(observation, "go to the tree").actions == (2, 2)
    assert len(fresh.plan(observation, "put the ball next to the green tree")) == 5


def test_a_table_says_that_it_cannot_follow_events():
    env = invmdp.make("MiniGrid-DoorKey-5x5-v0", layout=0)
    table, (observation, _) = invmdp.train_planner(env), env.reset()
    assert len(table.plan(observation, "put the key next to the door")) > 1
    with pytest.raises(invmdp.InvmdpError, match="only the local model follows"):
        table.plan(observation, "pick up the key, then open the door")


def test_a_plan_that_completes_the_mission_on_the_way_cannot_arrive(agent, drawn):
    picture = "###### #>.o.# #..k.# ######"
    for side, arrives in [("in front of you", False), ("behind you", True)]:
        observation, _ = drawn(picture, f"go to the ball {side}", **THINGS).reset()
        assert (agent.plan(observation, "pick up the ball").probability > 0) == arrives


def test_plans_of_a_given_length_end_the_episode_at_their_last_step(agent):
    env = invmdp.make("BabyAI-GoToSeqS5R2-v0")
    seeds = [n for n in range(30) if " and " in env.reset(seed=n)[0]["mission"]]
    lengths = {n: len(agent.plan(env.reset(seed=n)[0])) for n in seeds}
    seed = min(lengths, key=lengths.get)
    horizon = lengths[seed] + 3
    for plan in agent.sample_plans(env.reset(seed=seed)[0], None, 50, horizon):
        env.reset(seed=seed)
        assert steps_until_paid(env, plan.actions) == horizon
