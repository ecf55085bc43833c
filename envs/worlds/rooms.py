"""The four-rooms family. `TextMapEnv`'s options (`slip`, `pixels`, …) apply to each."""

import gymnasium as gym

from ..textmap import ENTRY_POINT

SMALL_ROOMS = """\
#######
#S.#..#
#.....#
##.#..#
#..#.##
#..#..#
#.....#
#######
"""

CLASSIC_ROOMS = """\
#############
#S....#.....#
#.....#.....#
#...........#
#.....#.....#
#.....#.....#
##.####.....#
#.....###.###
#.....#.....#
#.....#.....#
#...........#
#.....#.....#
#############
"""

SPARSE_MAZE = CLASSIC_ROOMS.replace(".#\n#############", "G#\n#############")


def _register(name: str, max_episode_steps: int | None = None, **kwargs: object) -> None:
    gym.register(
        f"invmdp/{name}-v0",
        entry_point=ENTRY_POINT,
        max_episode_steps=max_episode_steps,
        disable_env_checker=True,
        kwargs=kwargs,
    )


_register("SmallRooms", text=SMALL_ROOMS)
_register("ClassicRooms", text=CLASSIC_ROOMS)
_register("TeleportGrid", text=SMALL_ROOMS, teleport=0.1)
_register("SparseMaze", max_episode_steps=100, text=SPARSE_MAZE)
