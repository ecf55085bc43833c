import games
import gymnasium as gym
import numpy as np
import pytest
from games import BOX, COIN, EXIT, GEM

import invmdp
from invmdp.experiments.cli import main


@pytest.mark.parametrize(
    ("game", "parts"),
    [
        (games.Boxes, {f"no code {BOX} remains"}),
        (games.Gems, {f"the agent is on code {EXIT}"}),
        (
            games.Tolls,
            {f"the agent is on code {EXIT}", f"no code {GEM} remains", f"no code {COIN} remains"},
        ),
    ],
)
def test_the_goal_is_found_from_the_last_reward_alone(game, parts):
    agent = games.trained(game)
    assert set(agent.navigator.describe_goal(None).split(" and ")) == parts
    games.assert_plans_are_shortest(agent, game)


def test_it_works_where_the_agent_hides_its_cell():
    agent = games.trained(games.Tolls, drawn=True)
    games.assert_plans_are_shortest(agent, games.Tolls, shown=games.Drawn)


def test_either_of_two_exits_is_no_conjunction_and_is_still_learned():
    games.assert_plans_are_shortest(games.trained(games.TwoExits), games.TwoExits)


def test_with_no_reward_no_goal_is_made_up():
    agent = invmdp.train_planner(env := games.Gems(pays=False), model="local")
    with pytest.raises(invmdp.NotExploredError, match="goal was not found"):
        agent.plan(env.reset(seed=0)[0])


def test_many_gems_get_a_plan_that_does_not_claim_to_be_shortest():
    agent = invmdp.train_planner(env := games.Pellets(), model="local", steps=1500)
    plan = agent.plan(env.reset(seed=0)[0])
    assert games.won(env, plan.actions)
    assert not plan.shortest


def recordings(game):
    return [games.recording(game(), seed) for seed in range(100, 105)]


def joined(episodes, flag_before_end=None):
    frames = [frame for episode in episodes for frame in episode]
    columns = {f"observations/{key}": np.array([f[key] for f in frames]) for key in frames[0]}
    if flag_before_end is not None:
        ends = np.cumsum(list(map(len, episodes))) - 1 - flag_before_end
        columns["terminated"] = np.isin(np.arange(len(frames)), ends)
    return columns


@pytest.mark.parametrize("game", [games.Boxes, games.Tolls])
def test_recordings_show_the_goal_where_nothing_pays(game, tmp_path):
    agent = invmdp.train_planner(game(pays=False), model="local", demonstrations=recordings(game))
    agent.save(tmp_path / "model")
    for each in (agent, invmdp.load(tmp_path / "model")):
        games.assert_plans_are_shortest(each, game)
        assert invmdp.play(each, game(pays=False), 0).success


@pytest.mark.parametrize("flag_before_end", [0, 1, None])
def test_a_file_of_frames_is_split_into_its_episodes(flag_before_end, tmp_path):
    np.savez(tmp_path / "shown.npz", **joined(recordings(games.Gems), flag_before_end))
    given = {"model": "local", "demonstrations": tmp_path / "shown.npz"}
    agent = invmdp.train_planner(games.Gems(pays=False), **given)
    assert len(agent.navigator.model.demonstrations.episodes) == 5
    games.assert_plans_are_shortest(agent, games.Gems)


def test_recordings_overrule_the_mission():
    env, episodes = invmdp.make("MiniGrid-DoorKey-6x6-v0"), []
    teacher = invmdp.train_planner(env, steps=1000)
    for seed in range(5):
        episodes.append(frames := [env.reset(seed=seed)[0]])
        frames += [env.step(a)[0] for a in teacher.plan(frames[0], "pick up the key").actions]
    agent = invmdp.train_planner(env, demonstrations=episodes, steps=1000)
    assert invmdp.play(agent, env, 99).success
    assert env.unwrapped.carrying.type == "key"
    assert tuple(env.unwrapped.agent_pos) != (4, 4)


def test_a_table_goes_where_the_recordings_end():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    agent = invmdp.train_planner(env, demonstrations=[[0, 1, 2, 6]])
    assert len(agent.plan(0)) == 3


def test_bad_recordings_are_refused():
    episodes, env = recordings(games.Gems), games.Gems()
    with pytest.raises(invmdp.InvmdpError, match="only successful episodes"):
        invmdp.train_planner(env, model="local", demonstrations=[*episodes, episodes[0][:2]])
    with pytest.raises(invmdp.InvmdpError, match="hold no step"):
        invmdp.train_planner(env, demonstrations=[])
    with pytest.raises(invmdp.InvmdpError, match="leave out"):
        invmdp.train_planner(env, goal="1,1", demonstrations=episodes)


def test_the_command_takes_recordings_and_prints_what_it_learned(tmp_path, capsys):
    gym.register("UnpaidGems-v0", lambda: games.Gems(pays=False))
    np.savez(tmp_path / "shown.npz", **joined(recordings(games.Gems), 0))
    given = ["--demonstrations", str(tmp_path / "shown.npz"), "--out", str(tmp_path / "run")]
    main(["plan", "UnpaidGems-v0", "--model", "local", *given])
    printed = " ".join(capsys.readouterr().out.split())
    assert f"the agent is on code {EXIT}" in printed
    assert f"every code {games.SHUT} ← code {EXIT}" in printed
