import gymnasium as gym
import pytest
from minigrid.core import constants

from invmdp.contracts.errors import InvmdpError
from invmdp.envs.minigrid import missions
from invmdp.envs.minigrid.missions import InOrder, Position, Sought, goal_from_text, task_of


def test_codes_are_minigrids():
    assert all(constants.OBJECT_TO_IDX[name] == i for i, name in enumerate(missions.KINDS))
    assert list(constants.COLOR_TO_IDX) == list(missions.COLOURS)
    assert list(constants.STATE_TO_IDX) == list(missions.STATES)
    assert [(y, x) for x, y in constants.DIR_TO_VEC] == list(missions.HEADINGS)


@pytest.mark.parametrize(
    ("text", "goal"),
    [
        ("  Pick up the GRAY  ball. ", Sought("carried", "ball", "grey")),
        ("you must fetch a red key", Sought("carried", "key", "red")),
        ("open the door", Sought("anywhere", "door", None, "open")),
        ("go to the blue box", Sought("ahead", "box", "blue")),
        ("(3, 4)", Position(3, 4)),
        (
            "open the red door then the blue door",
            InOrder(tuple(Sought("anywhere", "door", hue, "open") for hue in ("red", "blue"))),
        ),
    ],
)
def test_goals_are_read(text, goal):
    assert goal_from_text(text) == goal


@pytest.mark.parametrize(
    "level", ["DoorKey-5x5", "FourRooms", "LavaGapS5", "LockedRoom", "MultiRoom-N6", "MazeS9"]
)
def test_missions_to_the_goal_square(level):
    mission = gym.make(f"MiniGrid-{level}-v0").reset(seed=0)[0]["mission"]
    goal = goal_from_text(mission)
    assert (goal.place, goal.kind) == ("underfoot", "goal")


@pytest.mark.parametrize(
    "text",
    ["", "do not pick up the red key", "pick up the pink key", "get to the goal and come back"],
)
def test_a_near_miss_is_not_guessed_at(text):
    with pytest.raises(InvmdpError, match=f"cannot read a goal from '{text}'"):
        goal_from_text(text)


def test_a_task_ignores_its_objects_only():
    assert task_of("pick up the red key") == task_of("pick up the blue ball")
    assert task_of("pick up the red key") != task_of("fetch a red key")
