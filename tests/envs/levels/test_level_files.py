import numpy as np
import pytest

import invmdp
from invmdp.envs.factory import step_limit
from invmdp.envs.levels import xsb

RAGGED = "  ####\n###  #\n#@$ .#\n######"
STACKED = "#####\n#+$ #\n# * #\n#   #\n#####"
COLLECTION = f"{RAGGED}\n\n{STACKED}\n"
LEVELS = [
    ["000000", "000110", "053120", "000000", "000000"],
    ["000000", "063100", "014100", "011100", "000000"],
]
OCTILE = "type octile\nheight 3\nwidth 4\nmap\n.T..\n@.W.\nOG.S\n"
LAKE = "SFF\nFHF\nHFG\n"


@pytest.fixture
def made(tmp_path):
    def made(content, name="levels.txt", **kwargs):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return invmdp.make(tmp_path / name, **kwargs)

    return made


def digits(observation):
    return ["".join(map(str, row)) for row in observation]


def as_editors_save(text):
    return [
        text,
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.replace("\n", "\n\n"),
        text.replace("\n", " \t\n").rstrip(),
        f"\n; a comment\nThe first set\n# by José\n\n{text}\n; the end\n".encode("latin-1"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        *as_editors_save(COLLECTION),
        COLLECTION.replace(" ", "-"),
        COLLECTION.replace(" ", "_"),
        "".join(f"   {line}\n" for line in COLLECTION.splitlines()),
        f"; 0\n{RAGGED}\n; 1\n{STACKED}",
        f"Level #1\n{RAGGED}\nTitle: $5 @ #4\nAuthor: A. B.\n#2\n{STACKED}\nrrULd",
        f"##########\n# My set #\n##########\n\n{RAGGED} ; small\n\n*****\n{STACKED}",
        f"{RAGGED}\nComment:\nLike this:\n#####\n#@$.#\n#####\nComment-End:\n{STACKED}",
        f"{RAGGED}\nComment: one line\n{STACKED}\nComment:\n####\nComment_End:",
    ],
)
def test_a_collection_reads_the_same_however_it_is_written(made, content):
    env = made(content)
    assert env.unwrapped.n_levels == 2
    assert [digits(env.reset(options={"level": n})[0]) for n in (0, 1)] == LEVELS


def test_a_sok_file_may_use_letters(made):
    env = made(COLLECTION.translate(str.maketrans("@+$*", "pPbB")), "levels.sok")
    assert [digits(env.reset(seed=n)[0]) for n in (0, 1)] == LEVELS


def test_the_seed_chooses_the_level(made):
    env = made(COLLECTION)
    assert [env.reset(seed=seed)[1]["level"] for seed in range(4)] == [0, 1, 0, 1]
    assert {env.reset()[1]["level"] for _ in range(20)} == {0, 1}
    with pytest.raises(invmdp.InvmdpError, match="no level 2"):
        env.reset(options={"level": 2})


def test_the_step_limit_can_be_set_or_lifted(made):
    limits = [step_limit(made(COLLECTION, max_episode_steps=n)) for n in (7, -1)]
    assert [*limits, step_limit(made(COLLECTION))] == [7, None, 1000]


@pytest.mark.parametrize(
    ("level", "message"),
    [
        ("#####\n#@$.#\n# x #\n#####", "line 9: column 3 holds 'x'"),
        ("#####\n#@$.#\n#\t#\n#####", r"line 9: column 2 holds '\\t'"),
        ("#####\n# $.#\n#####", "line 7: there is no player"),
        ("#####\n#@$.#\n#  @#\n#####", "line 9: there is a second player"),
        ("######\n#@$$.#\n######", "line 7: the boxes .* 2 and the targets .* 1"),
        ("#####\n#@  #\n#####", "line 7: the boxes .* 0"),
        ("#####\n#@$.#\n#\n#####", "line 9: the player can walk off"),
        ("#####\n#@$.#\n#   #\n## ##", "line 10: the player can walk off"),
        ("#####\n#@$.#\n#word#\n#####", "line 8: the player can walk off"),
        ("5#|#@$.#|5#", "line 7: column 1 holds '5'"),
        ("#" * 300 + "\n#@$.#\n#####", "line 7: .* limit of 256"),
        ("#####\n#@$.#\n" + "#   #\n" * 300, "line 263: .* limit of 256"),
    ],
)
def test_a_malformed_level_names_its_file_level_and_line(made, level, message):
    with pytest.raises(invmdp.InvmdpError, match=f"bad.xsb: level 2, {message}"):
        made(f"{RAGGED}\n\n; second\n{level}\n\n{STACKED}", "bad.xsb")


def test_too_many_lines_are_refused(made):
    with pytest.raises(invmdp.InvmdpError, match="limit of 500,000 lines"):
        made(COLLECTION + "\n" * xsb.MAX_LINES)


@pytest.mark.parametrize("name", ["map.txt", "map.xsb", "map.map"])
def test_a_text_map_stays_one_under_any_name(made, name):
    env = made("#####\n#S.G#\n#####", name)
    assert (env.reset()[0].tolist(), env.action_space.n) == ([1, 1], 5)


@pytest.mark.parametrize("content", as_editors_save(OCTILE))
def test_a_movingai_map_starts_in_its_largest_region(made, content):
    env = made(content)
    assert digits(env.unwrapped.map.walls.astype(int)) == ["0100", "1010", "1000"]
    assert (env.reset()[0].tolist(), env.action_space.n) == ([0, 2], 4)


def test_start_and_goal_come_from_keywords_or_from_a_reset(made):
    env = made(OCTILE, start=[2, 1], goal=[2, 3])
    env.reset(options={"start": (1, 1), "goal": (2, 1)})
    assert env.step(2)[1:3] == (1.0, True)
    assert len(invmdp.train_planner(env).plan(env.reset()[0])) == 2
    for cell in ([0, 1], [-1, 3], [3, 3], 5, "2,3"):
        with pytest.raises(invmdp.InvmdpError, match=r"the goal .* no floor cell"):
            made(OCTILE, goal=cell)


@pytest.mark.parametrize("content", [*as_editors_save(LAKE), "S F F\nF H F\nH F G"])
def test_a_lake_is_gymnasiums_own(made, content):
    env = made(content)
    assert env.unwrapped.desc.tobytes() == b"SFFFHFHFG"
    env.reset(seed=0)
    assert [env.step(action)[:3] for action in (2, 2, 1, 1)][-1] == (8, 1, True)


def test_a_lake_can_be_slippery(made):
    chances = [outcome[0] for outcome in made(LAKE, is_slippery=True).unwrapped.P[0][1]]
    np.testing.assert_allclose(chances, [1 / 3] * 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (OCTILE.replace("@.W.", "@.W"), "line 6: it has 3 cells, but the width is 4"),
        (OCTILE.replace("@.W.", "@.x."), "line 6: column 3 holds 'x'"),
        (OCTILE.replace("height 3", "height 4"), "line 7: the map ends after 3 of its 4 rows"),
        (OCTILE + "....\n", "line 8: the map goes on past"),
        (OCTILE.replace("width 4", "width 99999"), "line 3: a side must be from 1 to 2,048"),
        (OCTILE.replace("map\n", ""), "line 1: the header"),
        ("SFF\nFXF\nHFG", "line 2: it holds 'X'"),
        ("SFF\nFH\nHFG", "line 2: it has 2 cells"),
        ("SFF\nxyzzy\nHFG", "line 2: it is no row"),
        ("FFF\nHFG", "line 1: the lake has no start"),
        ("SF\n" + "FG\n" * 300, "line 257: .* limit of 256"),
        ("#####\n#S@G#\n#####", "line 2, column 3 of the map holds '@'"),
    ],
)
def test_a_malformed_map_names_its_file_and_line(made, content, message):
    with pytest.raises(invmdp.InvmdpError, match=f"levels.txt: {message}"):
        made(content)
