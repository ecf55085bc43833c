"""`start_from` re-tests a saved table, and keeps only what the env agrees with."""

import gymnasium as gym
import numpy as np
import pytest
from hidden_rules import Notes, arrival_rate, open_room, text_map, vault

import invmdp


@pytest.fixture
def saved(tmp_path):
    def save(env, **settings):
        invmdp.train_planner(env, **settings).save(tmp_path)
        return str(tmp_path)

    return save


def counted(agent):
    return agent.world.counts.count.sum()


@pytest.mark.parametrize("abstraction", [None, "homomorphism"])
@pytest.mark.parametrize("steps", [None, 400])
def test_a_moved_goal_is_followed(saved, steps, abstraction):
    old, env = saved(text_map("S.G..\n.....")), text_map("S....\n....G")
    agent = invmdp.train_planner(env, start_from=old, steps=steps, abstraction=abstraction)
    episode = invmdp.play(agent, env, 0)
    assert (episode.success, episode.steps) == (True, 5)


def test_a_wall_added_far_from_the_route_is_found(saved):
    rows = ["SG" + "." * 28] + ["." * 30] * 29
    old = saved(text_map("\n".join(rows)), steps=8000)
    rows[29] = "." * 27 + "#.."
    agent = invmdp.train_planner(text_map("\n".join(rows)), start_from=old, steps=8000)
    assert len(agent.plan((29, 26), (29, 28))) == 4


def test_what_was_not_tried_again_is_not_certain(saved):
    old = saved(open_room(10))
    plan = invmdp.train_planner(open_room(10), start_from=old, steps=30).plan((9, 0), (5, 5))
    assert (len(plan), plan.probability < 1, plan.shortest) == (9, True, False)


def test_a_door_that_has_begun_to_kill_is_found(saved):
    old, env = saved(vault(lambda _: True)), vault(lambda env: env.luck > 0.2 or "dies")
    plan = invmdp.train_planner(env, start_from=old, steps=20_000).plan((1, 0))
    assert plan.probability == pytest.approx(arrival_rate(env, plan, (1, 8)), abs=0.1)


@pytest.mark.parametrize(("before", "after"), [(0.1, 0.2), (0.3, 0.0), (0.0, 0.1)])
def test_the_counts_of_another_slip_are_dropped(saved, before, after):
    old, notes = saved(open_room(5, slip=before), steps=30_000), Notes()
    agent = invmdp.train_planner(
        open_room(5, slip=after), start_from=old, steps=5000, monitor=notes
    )
    assert (counted(agent), "contradicts" in notes.text) == (5000, True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("world", ["slip", "noisy rewards", "timed rewards"])
def test_an_unchanged_world_is_added_to(saved, world, seed):
    env, rng = open_room(5, slip=0.2 * (world == "slip")), np.random.default_rng(seed)
    if world == "noisy rewards":
        env = gym.wrappers.TransformReward(env, lambda reward: reward + 0.1 * rng.normal())
    if world == "timed rewards":
        env = invmdp.make("MiniGrid-Empty-5x5-v0", layout=0)
    old = saved(env, steps=6000, seed=seed)
    assert counted(invmdp.train_planner(env, start_from=old, steps=4000, seed=9)) == 10_000


def test_changed_rewards_change_the_goal(saved):
    class Prizes(gym.Wrapper):
        def __init__(self, left, right):
            super().__init__(text_map("G..S..G"))
            self.prizes = {0: left, 6: right}

        def step(self, action):
            cell, _, *rest = self.env.step(action)
            return cell, self.prizes.get(cell[1], 0.0), *rest

    old = saved(Prizes(10.0, 1.0))
    assert invmdp.train_planner(Prizes(1.0, 10.0), start_from=old, steps=500).act((0, 3)) == 1


def test_data_that_contradicts_the_model_replaces_it(saved):
    old, env = saved(text_map("S.G\n...")), text_map("S#G\n...")
    data = invmdp.collect_experience(env, steps=500)
    assert len(invmdp.train_planner(env, start_from=old, data=data).plan((0, 0))) == 4


@pytest.mark.parametrize("steps", [0, 50])
@pytest.mark.parametrize(("before", "after"), [(500, 20), (20, 500), (20, None)])
def test_the_time_limit_is_the_envs(saved, before, after, steps):
    old = saved(open_room(4, max_episode_steps=before), steps=500)
    env = open_room(4, max_episode_steps=after)
    assert invmdp.train_planner(env, start_from=old, steps=steps).world.step_limit == after


def test_options_are_honoured_or_refused_without_steps(saved):
    env = text_map("S.G")
    old = saved(env)
    agent = invmdp.train_planner(env, start_from=old, steps=0, model="neural")
    assert (agent.summary()["model"], agent.summary()["env_steps"]) == ("neural", 0)
    assert agent.world.network is not None
    assert invmdp.load(old).world.network is None
    assert len(agent.plan((0, 0))) == 2
    for refused in ("abstraction_settings", "model_settings"):
        with pytest.raises(invmdp.InvmdpError, match=refused):
            invmdp.train_planner(env, start_from=old, steps=0, **{refused: {"radius": 1}})


def test_skills_and_images_follow_the_env_too(saved):
    old, env = saved(text_map("S..\n..G")), text_map("S#.\n#.G")
    assert invmdp.discover_skills(env, start_from=old, horizon=3).n_skills == 1
    env = text_map("S.G\n###")
    image = invmdp.learn_abstraction(env, method="homomorphism", start_from=old)
    assert image.summary()["image_states"] == 3


def test_learned_states_are_refused_in_a_changed_world(saved):
    env = text_map("S..\n..G")
    old = saved(env, abstraction="exbmdp", steps=3000)
    assert len(invmdp.train_planner(env, start_from=old).plan((0, 0))) == 3
    with pytest.raises(invmdp.InvmdpError, match="contradicts the saved exbmdp model"):
        invmdp.train_planner(text_map("S#.\n..G"), start_from=old)
