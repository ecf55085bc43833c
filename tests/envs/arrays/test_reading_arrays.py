"""A fitted format reads what the game's true state holds, in every encoding."""

import dungeon
import numpy as np
import pytest
from dungeon import Dungeon

from invmdp.envs.arrays.finding import find_format
from invmdp.envs.arrays.grid import ArrayGrid
from invmdp.envs.codec import Codec
from invmdp.envs.source import Source
from invmdp.storage.trees import load_tree, save_tree


def found_in(env, seed=0):
    return find_format(Source.of(env), seed, 50_000, needed=False)


def followed(grid, env, steps, seed):
    """Each reading of a random walk, with its observation. The env is then in that state."""
    rng, ended = np.random.default_rng(seed), True
    for _ in range(steps):
        if ended:
            observation, ended = env.reset(seed=int(rng.integers(2**31)))[0], False
            reading = grid.follow(None, 0, observation)
        else:
            observation, _, *flags, _ = env.step(action := int(rng.integers(env.action_space.n)))
            reading, ended = grid.follow(reading, action, observation), any(flags)
        yield reading, observation


def one_to_one(pairs):
    return len(pairs) == len(dict(pairs)) == len({second for _, second in pairs})


def check_readings(grid, env, steps=600):
    """Readings that the format itself goes on to withdraw are excused, if they are few."""
    truths = [
        (reading, (*env.place, env.facing if env.turning else 3), env.cells.copy(), held(env))
        for reading, _ in followed(grid, env, steps, seed=1)
    ]
    assert all(reading.state.pose == pose for reading, pose, _, _ in truths)
    upheld = [each for each in truths if all(one.stands() for one in each[0].assumptions)]
    assert len(upheld) > 0.97 * steps
    cells, inventories = {(dungeon.FLOOR, grid.empty)}, set()
    for reading, _, true_cells, true_inventory in upheld:
        read = map(tuple, reading.state.cells.reshape(true_cells.size, -1).tolist())
        cells.update(zip(true_cells.ravel().tolist(), read, strict=True))
        inventories.add((true_inventory, reading.state.inventory))
    assert one_to_one(cells)
    assert one_to_one(inventories)


def held(env):
    facing = env.encode is dungeon.facing_sprite and not env.turning
    return env.has_key and env.encode in dungeon.SHOWING_KEY, facing and env.facing


@pytest.mark.parametrize("turning", [False, True])
@pytest.mark.parametrize("encode", dungeon.ENCODINGS)
def test_cells_pose_and_inventory_are_the_true_ones(encode, turning, tmp_path):
    found = found_in(env := Dungeon(encode, turning))
    assert found.beyond_tables
    assert found.steps <= (600 if turning else 200)
    check_readings(found.grid, env)
    save_tree(tmp_path / "format", found.grid.to_tree())
    loaded = ArrayGrid.from_tree(load_tree(tmp_path / "format"), env.observation_space)
    assert loaded.attributes == found.grid.attributes
    check_readings(loaded, Dungeon(encode, turning, shape=(9, 6)), 300)


@pytest.mark.parametrize(
    "encode",
    [
        dungeon.odd_codes,
        dungeon.channels_first,
        dungeon.undrawn,
        dungeon.sheets,
        dungeon.flat_colours,
    ],
)
def test_a_state_is_written_as_it_was_observed(encode):
    grid = found_in(env := Dungeon(encode, turning=True)).grid
    key = Codec(env.observation_space).key
    for reading, observation in followed(grid, env, 200, seed=2):
        assert key(grid.write(reading.state, grid.mission(observation))) == key(observation)
