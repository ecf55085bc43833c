import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import invmdp
from invmdp.envs.recorder import collect
from invmdp.experiments.oracles.tables import true_dynamics

MAP = "#####\n#S. #\n## G#\n#####\n"


def made(tmp_path, content, **kwargs):
    path = tmp_path / "map.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return invmdp.make(path, **kwargs)


@pytest.mark.parametrize(
    "content",
    [
        MAP.replace("\n", "\r\n"),
        "\ufeff" + MAP,
        MAP + "\n\n  \n",
        "\n" + MAP.rstrip(),
        MAP.replace("\n", "  \t\n"),
    ],
)
def test_a_map_as_editors_save_it_reads_like_a_clean_one(tmp_path, content):
    grid = made(tmp_path, content).unwrapped.map
    assert np.argwhere(~grid.walls).tolist() == [[1, 1], [1, 2], [1, 3], [2, 2], [2, 3]]
    assert grid.starts.tolist() == [[1, 1]]
    assert np.argwhere(grid.goals).tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "empty"),
        ("#..G#", "no start"),
        ("###\n#Sx", "line 2, column 3 .* 'x'"),
        ("#S#\n\n#G#", "line 2 .* empty"),
        ("#####\n#S.G\n#####", "line 2 .* 4 .* 5"),
        (MAP.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_malformed_map_names_the_cause(tmp_path, content, message):
    with pytest.raises(invmdp.InvmdpError, match=message):
        made(tmp_path, content)


def test_the_edge_of_an_unwalled_map_blocks(tmp_path):
    env = made(tmp_path, "S.")
    env.reset()
    cells = [env.step(action)[0].tolist() for action in (0, 3, 2, 1, 1)]
    assert cells == [[0, 0], [0, 0], [0, 0], [0, 1], [0, 1]]


@pytest.mark.parametrize("kwargs", [{}, {"slip": 0.2}, {"pixels": 2}])
def test_it_is_a_gymnasium_env(tmp_path, kwargs):
    check_env(made(tmp_path, MAP, **kwargs).unwrapped, skip_render_check=True)


def test_the_oracle_agrees_with_the_stepped_env(tmp_path):
    env = made(tmp_path, "S.\n.#", slip=0.3, teleport=0.1)
    data = collect(env, 30_000).encoded(lambda cells: 2 * cells[:, 0] + cells[:, 1])
    counts = np.zeros((5, 3, 3))
    np.add.at(counts, (data.actions, data.observations, data.next_observations), 1)
    frequencies = counts / counts.sum(axis=2, keepdims=True)
    np.testing.assert_allclose(frequencies, true_dynamics(env).dense(), atol=0.04)


@pytest.mark.parametrize(("name", "cells"), [("SmallRooms", 24), ("ClassicRooms", 104)])
def test_the_four_rooms_have_their_published_sizes(name, cells):
    assert len(invmdp.make(f"invmdp/{name}-v0").unwrapped.floor) == cells
