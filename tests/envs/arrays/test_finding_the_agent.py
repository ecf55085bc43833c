"""The agent is the thing whose motion tells the action, and nothing else is taken for it."""

import dungeon
import gymnasium as gym
import numpy as np
import pytest
from dungeon import Dungeon
from minigrid.wrappers import RGBImgObsWrapper
from readings import check_readings, followed, found_in, one_to_one

import invmdp
from invmdp.contracts.errors import InvmdpError

MONSTER = 20


def haunted(env):
    """With a single monster, which moves at every step."""
    codes = dungeon.opaque(env)
    free = np.flatnonzero(codes == dungeon.FLOOR)
    codes.flat[free[env.time % len(free)]] = MONSTER
    return codes


@pytest.mark.parametrize("seed", range(3))
def test_a_monster_a_lone_box_and_slipping_do_not_mislead(seed):
    env = Dungeon(haunted, shape=(4, 5), things=(dungeon.BOX, dungeon.EXIT), slip=0.4)
    grid = found_in(env, seed).grid
    assert all(each.state.pose[:2] == env.place for each, _ in followed(grid, env, 300, seed))


def test_a_window_that_follows_the_agent_is_refused():
    def window(env):
        (row, column), padded = env.place, np.pad(dungeon.opaque(env), 7, constant_values=1)
        return padded[row : row + 15, column : column + 15]

    with pytest.raises(InvmdpError, match=r"no agent was found .* whose motion tells the action"):
        invmdp.train_planner(Dungeon(window), model="local", steps=800)


def test_looks_and_cells_that_the_walk_never_showed():
    grid = found_in(Dungeon(dungeon.odd_codes, things=(dungeon.WALL, dungeon.EXIT))).grid
    check_readings(grid, Dungeon(dungeon.odd_codes))


def test_a_look_that_only_first_frames_showed_is_not_taken_for_a_cell():
    class SometimesStuck(Dungeon):
        n_resets = 0

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.n_resets += 1
            if self.n_resets in (5, 1000):
                self.cells[self.place] = dungeon.RUG
            return self.encode(self), {}

    grid = found_in(env := SometimesStuck(dungeon.odd_codes, things=(dungeon.EXIT,))).grid
    env.n_resets = 999
    assert grid.read(env.reset()[0]).pose[:2] == env.place


def test_a_teleported_agent_is_found_in_a_new_look():
    grid = found_in(env := Dungeon(dungeon.odd_codes, things=(dungeon.EXIT,))).grid
    env.cells[:], env.cells[6, 7], env.place = 0, dungeon.RUG, (0, 0)
    before = grid.follow(None, 0, env.encode(env))
    env.place = (6, 7)
    after = grid.follow(before, 0, env.encode(env)).state
    assert after.pose[:2] == (6, 7)
    assert np.array_equal(after.cells, before.state.cells)


def test_the_way_that_an_entry_says_the_agent_faces_is_kept():
    class Waiting(Dungeon):
        def step(self, action):
            return (self.encode(self), 0, False, False, {}) if action == 4 else super().step(action)

    env = Waiting(lambda env: {"board": dungeon.opaque(env), "facing": env.facing})
    env.action_space = gym.spaces.Discrete(5)
    readings = followed(found_in(env).grid, env, 200, 0)
    assert one_to_one({(env.facing, each.state.inventory) for each, _ in readings})


def lit_picture(level):
    return RGBImgObsWrapper(gym.make(level))


def shuffled_layers(level):
    def encode(view):
        codes, (row, column, heading) = view["grid"].astype(int), view["pose"]
        codes[row, column] = 10, 0, heading
        return codes[..., [1, 2, 0]].transpose(2, 0, 1) + 20

    env = invmdp.make(level)
    return gym.wrappers.TransformObservation(env, encode, dungeon.space_of(encode(env.reset()[0])))


@pytest.mark.parametrize(
    "build", [lambda level: invmdp.make(level, view="pixels"), lit_picture, shuffled_layers]
)
def test_shapes_and_colours_are_those_of_minigrid(build):
    env = build("MiniGrid-KeyCorridorS3R2-v0")
    grid, world, kinds, colours = found_in(env).grid, env.unwrapped, set(), set()
    assert grid.attributes[1].comparable
    for reading, _ in followed(grid, env, 500, seed=0):
        assert reading.state.pose == (*world.agent_pos[::-1], world.agent_dir)
        true = world.grid.encode().transpose(1, 0, 2).reshape(-1, 3).tolist()
        for (kind, colour, state), cell in zip(
            true, reading.state.cells.reshape(-1, 2), strict=True
        ):
            kinds.add(((kind, state), cell[0]))
            colours.update([(colour, cell[1])] * (kind > 2))
    assert one_to_one(kinds)
    assert one_to_one(colours)
    assert (len(kinds), len(colours)) == (7, 6)
