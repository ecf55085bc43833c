"""A fitted format reads what the game's true state holds, in every encoding."""

import dungeon
import pytest
from dungeon import Dungeon
from readings import check_readings, followed, found_in

from invmdp.envs.arrays.grid import ArrayGrid
from invmdp.envs.codec import Codec
from invmdp.storage.trees import load_tree, save_tree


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
