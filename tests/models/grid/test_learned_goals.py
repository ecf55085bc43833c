from itertools import chain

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
    games.assert_plans_are_shortest(agent := games.trained(games.TwoExits), games.TwoExits)
    assert f"success: if 1 left is code {games.PAD}: move 1 left" in agent.navigator.rules()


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


def test_following_a_file_across_its_resets_does_not_mislead_a_fitted_format():
    frames = [each["grid"] for episode in recordings(games.Gems) for each in episode]
    for frame, shown in zip(frames, chain(*recordings(games.Gems)), strict=True):
        frame[tuple(shown["position"])] = games.AGENT
    env = games.Drawn(games.Gems(pays=False))
    agent = invmdp.train_planner(env, demonstrations={"observations": np.array(frames)})
    games.assert_plans_are_shortest(agent, games.Gems, shown=games.Drawn)


class Bell(games.Game):
    """The game ends when the agent, on the pad, takes a fifth action that changes nothing."""

    things, action_space = (games.PAD, games.HOLE), gym.spaces.Discrete(5)

    def move(self, cells, player, action):
        if action == 4:
            return player, True if cells[player] == games.PAD else None
        return super().move(cells, player, action)


class Garden(Bell):
    """That action turns the target underfoot into a pad, which the agent hides."""

    things = (games.TARGET, games.TARGET, games.HOLE)

    def move(self, cells, player, action):
        if action < 4:
            return super().move(cells, player, action)
        cells[player] = games.PAD if cells[player] == games.TARGET else cells[player]
        return player, None if (cells == games.TARGET).any() else True


def test_a_last_action_that_shows_no_change_is_part_of_a_demonstrated_goal():
    agent = invmdp.train_planner(Bell(pays=False), model="local", demonstrations=recordings(Bell))
    games.assert_plans_are_shortest(agent, Bell)


def test_a_change_under_the_agent_is_learned_from_what_it_leaves():
    games.assert_plans_are_shortest(games.trained(Garden, drawn=True), Garden, shown=games.Drawn)


class Gaze(games.Game):
    """It is won below the pad, unless that is in a hole."""

    things = (games.PAD, *[games.HOLE] * 6)

    def outcome(self, cells, player):
        below = cells[player[0] - 1, player[1]] == games.PAD
        return False if cells[player] == games.HOLE else True if below else None


def test_a_demonstrated_goal_is_not_met_in_a_cell_that_ends_episodes():
    agent = invmdp.train_planner(Gaze(pays=False), model="local", demonstrations=recordings(Gaze))
    (env := Gaze()).reset(seed=0)
    env.cells[1:-1, 1:-1], env.player = games.FLOOR, (5, 1)
    env.cells[1, 5] = env.cells[3, 1] = games.PAD
    env.cells[4, 1] = games.HOLE
    assert games.won(env, agent.plan(env.observe()).actions)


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
