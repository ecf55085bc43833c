import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env

import invmdp
from invmdp.envs.levels.xsb import parse_collection
from invmdp.envs.worlds import mine, portals, vault
from invmdp.envs.worlds.sokoban import Sokoban
from invmdp.experiments.oracles.boards import shortest_win
from invmdp.experiments.oracles.sokoban import solve

UP, RIGHT, DOWN, LEFT = range(4)


def game(name, seed=0, **kwargs):
    env = invmdp.make(f"invmdp/{name}-v0", **kwargs).unwrapped
    env.reset(seed=seed)
    return env


def corridor(name, *codes):
    """The player is at the left end of a row of these codes."""
    env = game(name)
    env.cells[:] = mine.WALL
    env.cells[1, 1 : len(codes) + 2], env.player = (mine.FLOOR, *codes), (1, 1)
    return env


@pytest.mark.parametrize("name", ["Sokoban", "RandomLake", "Mine", "Portals", "Vault"])
def test_each_is_a_gymnasium_env_with_a_layout_for_each_seed(name):
    check_env(game(name, render_mode="rgb_array"))
    assert len({game(name, seed).cells.tobytes() for seed in range(10)}) == 10


@pytest.mark.parametrize("name", ["Mine", "Portals", "Vault"])
def test_every_layout_can_be_won_in_time(name):
    limit = invmdp.make(f"invmdp/{name}-v0").spec.max_episode_steps
    assert all(1 < len(shortest_win(game(name, seed))) < limit for seed in range(12))


@pytest.mark.parametrize(("size", "boxes"), [(10, 4), (6, 1), (8, 3)])
def test_generated_levels_are_solved_within_the_limit(size, boxes):
    env = invmdp.make("invmdp/Sokoban-v0", size=size, boxes=boxes)
    for seed in range(20):
        level, _ = env.reset(seed=seed)
        assert (level.shape, (level == 3).sum()) == ((size, size), boxes)
        steps = [env.step(action) for action in solve(level, prune=True).actions]
        assert [step[2] for step in steps] == [False] * (len(steps) - 1) + [True]
        assert len(steps) <= 120
        assert sum(step[1] for step in steps) == pytest.approx(10 + boxes - 0.1 * len(steps))


def test_the_compiled_search_is_as_short_as_one_through_the_envs_own_step():
    for seed in range(10):
        level, _ = (env := game("Sokoban", size=7, boxes=2)).reset(seed=seed)
        lengths = [len(solve(level, prune).actions) for prune in (False, True)]
        assert lengths == [len(shortest_win(env))] * 2
    assert solve(parse_collection("#####\n#$@.#\n#####")[0]).actions is None


def test_sokobans_pushes_and_rewards():
    env = Sokoban(parse_collection("########\n#@$. $.#\n########"))
    env.reset()
    rows, rewards = zip(*[env.step(RIGHT)[:2] for _ in range(3)], strict=True)
    assert ["".join(map(str, row[1])) for row in rows] == ["01541320", "01163320", "01163320"]
    assert rewards == pytest.approx([0.9, -1.1, -0.1])


def test_too_many_boxes_are_refused():
    with pytest.raises(invmdp.InvmdpError, match="fewer `boxes`"):
        game("Sokoban", size=5, boxes=5)


@pytest.mark.parametrize(("pixels", "side"), [(True, 8), (4, 4)])
def test_sokobans_tiles_tell_its_codes_apart(pixels, side):
    levels = parse_collection("#######\n#@$.* #\n#######\n\n#####\n#+$ #\n#####")
    pairs = set()
    for seed in (0, 1):
        codes, image = (Sokoban(levels, pixels=each).reset(seed=seed)[0] for each in (0, pixels))
        tiles = image.reshape(3, side, 7, side, 3).swapaxes(1, 2)
        pairs |= {(codes[cell], tiles[cell].tobytes()) for cell in np.ndindex(3, 7)}
    assert len(pairs) == len({tile for _, tile in pairs}) == 7


def test_a_random_lake_moves_as_gymnasiums_does():
    env, rng = game("RandomLake"), np.random.default_rng(0)
    for seed in range(20):
        shown, ended = env.reset(seed=seed)[0], False
        (peer := FrozenLakeEnv(desc=np.array(list("FHGS"))[shown], is_slippery=False)).reset()
        while not ended:
            shown, reward, ended, *_ = env.step(action := int(rng.integers(4)))
            assert (shown.argmax(), reward, ended) == peer.step(action)[:3]


def test_the_mines_exit_opens_with_the_last_gem_and_a_boulder_fills_a_pit():
    env = corridor("Mine", mine.GEM, mine.BOULDER, mine.PIT, mine.GEM, mine.SHUT_EXIT)
    steps = [env.step(RIGHT) for _ in range(5)]
    assert [step[0][1, 6] for step in steps[:4]] == [mine.SHUT_EXIT] * 3 + [mine.OPEN_EXIT]
    assert [step[1:3] for step in steps] == [(1, 0), (0, 0), (0, 0), (1, 0), (5, True)]
    assert corridor("Mine", mine.PIT).step(RIGHT)[1:3] == (-1, True)


def test_a_pad_leads_to_its_twin_and_an_arrow_one_way():
    pad = portals.ORANGE_PAD
    env = corridor("Portals", pad, portals.WALL, pad, portals.ARROW + RIGHT, portals.FLOOR)
    columns = [env.step(action)[0][0, 1].argmax() for action in (RIGHT, 4, RIGHT, RIGHT, LEFT)]
    assert columns == [4, 4, 5, 6, 6]


def test_the_vault_needs_the_axe_and_the_lever():
    for needed in (vault.AXE, vault.LEVER):
        env = game("Vault")
        env.cells[env.cells == needed] = vault.FLOOR
        assert shortest_win(env) is None
