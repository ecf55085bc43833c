import gymnasium as gym
import pytest
from minigrid.core.constants import DIR_TO_VEC

import invmdp
from invmdp.contracts.cells import HEADINGS, CellPattern
from invmdp.contracts.goal import Matching
from invmdp.envs.minigrid.missions import mission_reader
from invmdp.planners.goals.parsing import GoalParser

KEY, BALL, BOX, DOOR, GOAL = ((0, kind) for kind in (5, 6, 7, 4, 8))
RED, BLUE, GREY, OPEN = (1, 0), (1, 2), (1, 5), (2, 0)


def parse(text):
    return GoalParser(invmdp.make("MiniGrid-Empty-5x5-v0").observation_space)(text)


def test_headings_are_minigrids():
    assert [(y, x) for x, y in DIR_TO_VEC] == list(HEADINGS)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("  Pick up the GRAY  ball. ", CellPattern("inventory", (BALL, GREY))),
        ("you must fetch a red key", CellPattern("inventory", (KEY, RED))),
        ("open the door", CellPattern("anywhere", (DOOR, OPEN))),
        ("go to the blue box", CellPattern("ahead", (BOX, BLUE))),
        ("(3, 4)", CellPattern("underfoot", position=(3, 4))),
    ],
)
def test_goals_are_read(text, pattern):
    assert parse(text) == Matching((pattern,))


@pytest.mark.parametrize(
    "level", ["DoorKey-5x5", "FourRooms", "LavaGapS5", "LockedRoom", "MultiRoom-N6", "MazeS9"]
)
def test_missions_to_the_goal_square(level):
    final = (
        mission_reader().read(gym.make(f"MiniGrid-{level}-v0").reset(seed=0)[0]["mission"]).final
    )
    assert (final.place, final.attributes[0]) == ("underfoot", GOAL)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "do not pick up the red key",
        "pick up the pink key",
        "get to the goal and come back",
        "pickup the key",
        "pick up the door",
        "open the red ball",
        "put the ball next to",
        "put the door next to the ball",
        "go to the ball on your right side",
        "go to the ball and go to the key and go to the box",
        "go to the ball, then go to the key after you open the door",
        "avoid the ball and get to the goal",
        "avoid the lava and pick up the key",
        "go to the matching object at the end of the hallway",
    ],
)
def test_a_near_miss_is_not_guessed_at(text):
    with pytest.raises(invmdp.InvmdpError, match=f"cannot read a goal from '{text}'"):
        parse(text)


def test_a_task_ignores_its_objects_only():
    texts = ("pick up the red key", "pick up the blue ball", "fetch a red key")
    first, alike, other = (mission_reader().read(text).task for text in texts)
    assert first == alike != other
