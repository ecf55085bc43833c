import json
import re
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from minigrid.core.world_object import Ball, Box, Door, Floor, Key

import invmdp
from invmdp.agents.episodes import play
from invmdp.contracts.errors import InvmdpError, NotExploredError, UnreachableError
from invmdp.envs.recorder import collect
from invmdp.experiments.cli import main
from invmdp.experiments.oracles.layout_search import shortest_solution
from invmdp.experiments.reproductions.layouts.families import LEVELS
from invmdp.experiments.reproductions.layouts.variants import VARIANTS

DOOR_KEY = "DoorKey-6x6-v0"
RICH = (DOOR_KEY, "LavaGapS5-v0", "KeyCorridorS3R1-v0", "ObstructedMaze-1Dlhb-v0")


def made(level, **kwargs):
    return invmdp.make(f"MiniGrid-{level}", **kwargs)


def solved(agent, env, layouts=10):
    return sum(play(agent, env, seed).success for seed in range(layouts))


def final(env, actions):
    """The last step's observation and reward."""
    return [env.step(action) for action in actions][-1][:2]


@pytest.mark.parametrize(
    "level",
    [
        "DoorKey-8x8-v0",
        "MultiRoom-N6-v0",
        "LavaCrossingS11N5-v0",
        "BlockedUnlockPickup-v0",
        "KeyCorridorS3R3-v0",
        "Unlock-v0",
    ],
)
def test_plans_on_other_levels_are_shortest_in_the_true_env(learned, level):
    agent, env = learned(*RICH), made(level)
    for seed in range(3):
        plan = agent.plan(env.reset(seed=seed)[0])
        assert len(plan) == shortest_solution(env.unwrapped).steps
        assert final(env, plan.actions)[1] > 0


@pytest.mark.parametrize("name", VARIANTS)
def test_other_rules_are_learned_with_the_defaults(name):
    env = invmdp.make(VARIANTS[name]())
    assert solved(invmdp.train_planner(env), env) == 10


class Sticky(gym.ActionWrapper):
    """Picking up and toggling usually fail."""

    def action(self, action):
        return 6 if action in (3, 5) and self.np_random.random() < 0.8 else action


@pytest.mark.parametrize("seed", range(3))
def test_effects_that_usually_fail_are_found(seed):
    env = invmdp.make(Sticky(gym.make("MiniGrid-DoorKey-5x5-v0")))
    agent = invmdp.train_planner(env, seed=seed)
    assert solved(agent, env, 5) == 5
    assert agent.summary()["steps_exploring_in_play"] == 0


@pytest.mark.parametrize("name", ["shuffled-actions", "jump", "sidestep", "push", "other-keys"])
def test_the_stock_rules_do_not_serve_in_the_variants(learned, name):
    env = invmdp.make(VARIANTS[name]())
    observation, _ = env.reset(seed=0)
    try:
        actions = learned(*RICH).plan(observation).actions
    except InvmdpError:
        actions = [0]
    assert final(env, actions)[1] == 0


@pytest.mark.parametrize(
    "level",
    ["Fetch-6x6-N2-v0", "GoToDoor-6x6-v0", "RedBlueDoors-6x6-v0", "Dynamic-Obstacles-6x6-v0"],
)
def test_levels_with_endings_of_their_own(learned, level):
    assert solved(learned(level), made(level)) == 10


def test_a_key_never_held_opens_the_matching_door(learned, drawn):
    things = {"D": lambda: Door("red", is_locked=True), "r": lambda: Key("red"), "b": Key}
    env = drawn("####### #..b### #r.>DG# #######", **things)
    assert final(env, learned(DOOR_KEY).plan(env.reset()[0]).actions)[1] > 0


def test_it_opens_boxes_and_plans_again(learned, drawn):
    things = {
        "D": lambda: Door("red", is_locked=True),
        "r": lambda: Box("grey", Key("red")),
        "b": lambda: Box("grey", Key("blue")),
    }
    agent, env = learned(*RICH), drawn("######## #...b### #r..>DG# ########", **things)
    plan = agent.plan(env.reset()[0])
    assert plan.probability < 0.5
    assert not plan.shortest
    assert play(agent, env).success
    assert agent.summary()["plans"] > 1


def test_what_is_learned_in_play_is_kept(learned, drawn):
    agent, env = learned(DOOR_KEY), drawn("###### #>__G# ######", _=Floor)
    with pytest.raises(NotExploredError):
        agent.plan(env.reset()[0])
    assert play(agent, env).success
    assert len(agent.plan(env.reset()[0])) == 3


def test_endings_depend_on_the_mission_but_lava_does_not(learned, drawn):
    agent = learned("Fetch-6x6-N2-v0", "BlockedUnlockPickup-v0", "LavaGapS5-v0")
    picture, things = "###### #>ok.# #~##.# #....# ######", {"o": Ball, "k": Key}
    assert len(agent.plan(drawn(picture, "pick up the blue key", **things).reset()[0])) < 10
    with pytest.raises(InvmdpError):
        agent.plan(drawn(picture, "go get a blue key", **things).reset()[0])


def test_a_named_goal_serves_a_mission_that_cannot_be_read(learned, drawn):
    agent, env = learned(DOOR_KEY), drawn("###### #>..k# ######", "do as you are told", k=Key)
    with pytest.raises(NotExploredError, match="cannot read a goal"):
        agent.plan(env.reset()[0])
    assert len(agent.plan(env.reset()[0], "pick up the blue key")) == 3


def test_the_table_of_families_leaves_none_out():
    def family(level):
        return re.match(r"Dynamic-Obstacles|[A-Za-z]+?(?=S?\d|-)", level)[0]

    levels = [name[9:] for name in gym.registry if name.startswith("MiniGrid-")]
    assert set(map(family, LEVELS)) == set(map(family, levels))


def test_a_pruned_search_finds_a_plan_and_does_not_call_it_shortest(learned):
    agent, env = learned(*RICH), made("KeyCorridorS6R3-v0")
    observation, _ = env.reset(seed=1)
    agent.navigator.policy.cap = replace(agent.navigator.policy.cap, states=12_000)
    # A bare predicate has no heuristic, which puts exact search beyond this cap.
    plan = agent.plan(observation, lambda seen: seen["carrying"][0] == 6)
    assert not plan.shortest
    assert final(env, plan.actions)[1] > 0
    agent.navigator.policy.cap = replace(agent.navigator.policy.cap, states=20)
    with pytest.raises(NotExploredError, match="cap of 20 states"):
        agent.plan(observation)


def test_goals_of_every_form(learned):
    agent, env = learned(DOOR_KEY), made(DOOR_KEY)
    start, _ = env.reset(seed=0)
    holding, _ = final(env, (by_words := agent.plan(start, "pick up the yellow key")).actions)
    assert holding["carrying"][0] == 5
    assert len(agent.plan(start, lambda seen: seen["carrying"][0] == 5)) == len(by_words)
    assert len(agent.plan(start, holding)) == len(by_words)
    assert agent.plan(holding, [start, holding]).actions == ()
    episode = play(agent, env, 0, goal="1,4")
    assert episode.success
    assert tuple(env.unwrapped.agent_pos) == (4, 1)


def test_a_way_to_another_goal_avoids_the_missions(learned, drawn):
    env = drawn("###### #>G..# #....# ######")
    plan = learned(DOOR_KEY).plan(env.reset()[0], "1,3")
    assert [1, 2] not in plan.states[:, :2].tolist()


def test_costs_change_the_plan(learned, drawn):
    observation, _ = drawn("##### #G.># #####").reset()
    agent = learned(DOOR_KEY)
    assert agent.plan(observation, costs=[1, 5, 1, 1, 1, 1, 1]).actions == (0, 0, 2, 2)
    assert agent.plan(observation, costs=[5, 0.5, 1, 1, 1, 1, 1]).actions == (1, 1, 2, 2)


def test_impossible_goals_get_a_message(learned, drawn):
    agent, env = learned(DOOR_KEY), drawn("###### #>.#G# ######")
    with pytest.raises(UnreachableError):
        agent.plan(env.reset()[0])
    assert "unreachable" in play(agent, env).gave_up
    with pytest.raises(InvmdpError, match="9,9 is off the grid"):
        agent.plan(env.reset()[0], "9,9")
    with pytest.raises(InvmdpError, match="cannot read a goal from 'dance'"):
        agent.act(drawn("#### #>G# ####", "dance").reset()[0])
    with pytest.raises(InvmdpError, match="is not a grid"):
        agent.act({"image": np.zeros((7, 7, 3))})


def test_calls_out_of_order_do_not_spoil_the_model(learned):
    agent, env = learned(DOOR_KEY), made(DOOR_KEY)
    rules = agent.navigator.rules()
    for seed in range(6):
        observation, _ = env.reset(seed=seed)
        assert agent.act(observation) in range(7)
    assert agent.act(observation) == agent.plan(observation).actions[0]
    assert agent.navigator.rules() == rules


def test_learning_repeats_under_a_seed_and_keeps_its_budget():
    first, again, other = (
        invmdp.train_planner(made(DOOR_KEY), seed=seed, steps=150) for seed in (4, 4, 5)
    )
    assert first.summary()["env_steps"] == len(first.navigator.model.transitions) == 150
    assert first.navigator.model.transitions == again.navigator.model.transitions
    assert first.navigator.model.transitions != other.navigator.model.transitions


def test_learning_from_saved_experience():
    env = made("Empty-Random-5x5-v0")
    agent = invmdp.train_planner(env, data=collect(env, 600))
    assert agent.summary()["env_steps"] == 0
    assert solved(agent, made("FourRooms-v0")) == 10


@pytest.mark.parametrize(
    ("envs", "settings", "message"),
    [
        ("FrozenLake-v1", {}, "needs a grid, but no grid was found"),
        (["MiniGrid-Empty-5x5-v0", "MiniGrid-Dynamic-Obstacles-5x5-v0"], {}, r"\(3 and 7\)"),
        (
            "MiniGrid-Empty-5x5-v0",
            {"model_settings": {"radius": 0}},
            "at least 1 and at most 6, not 0",
        ),
        ("MiniGrid-Empty-5x5-v0", {"model_settings": {"radius": "big"}}, "number, not 'big'"),
    ],
)
def test_bad_settings(envs, settings, message):
    with pytest.raises(InvmdpError, match=message):
        invmdp.train_planner(envs, model="local", **settings)


def test_the_command_uses_a_saved_model_as_it_is(learned, tmp_path):
    learned(*RICH).save(tmp_path / "small")
    options = ["--from", str(tmp_path / "small"), "--steps", "0", "--out", str(tmp_path / "large")]
    main(["plan", "MiniGrid-KeyCorridorS3R2-v0", "--episodes", "3", *options])
    summary = json.loads((tmp_path / "large" / "summary.json").read_text())
    assert (summary["env_steps"], summary["success_rate"]) == (0, 1)
