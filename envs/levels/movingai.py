"""The `.map` files of the MovingAI pathfinding benchmarks."""

import re

import numpy as np

from ...contracts.arrays import Bools
from ...contracts.errors import InvmdpError

MAX_SIDE = 2048
"""The largest published maps have about 1,500."""

_PASSABLE, _BLOCKED = ".GS", "@OTW"
_STRANGER = re.compile(f"[^{_PASSABLE}{_BLOCKED}]")
_SIZE = re.compile(r"(height|width)\s+(\d{1,9})", re.IGNORECASE)
_COMMENT = ("#", ";", "//")


def parse_walls(text: str) -> Bools:
    """`[row, column]`. Ground and swamp are floor; trees, water and the out of bounds are walls."""
    lines = enumerate((line.strip() for line in text.split("\n")), 1)
    size: dict[str, int] = {}
    for number, line in lines:
        if declared := _SIZE.fullmatch(line):
            size[declared[1].lower()] = side = int(declared[2])
            if not 1 <= side <= MAX_SIDE:
                raise InvmdpError(f"line {number}: a side must be from 1 to {MAX_SIDE:,} cells")
        if line.lower() == "map" and len(size) == 2:
            break
    else:
        raise InvmdpError("line 1: the header must have the lines `height N`, `width N` and `map`")
    height, width, rows, last = size["height"], size["width"], list[str](), number
    for number, line in lines:
        stranger = _STRANGER.search(line)
        if not line or line.startswith(_COMMENT) or (stranger and len(rows) == height):
            continue
        if stranger:
            raise InvmdpError(
                f"line {number}: column {stranger.end()} holds {stranger[0]!r}; "
                f"use one of {_PASSABLE} for floor and one of {_BLOCKED} for a wall"
            )
        if len(line) != width:
            raise InvmdpError(f"line {number}: it has {len(line)} cells, but the width is {width}")
        if len(rows) == height:
            raise InvmdpError(f"line {number}: the map goes on past its height of {height}")
        rows.append(line)
        last = number
    if len(rows) < height:
        raise InvmdpError(f"line {last}: the map ends after {len(rows)} of its {height} rows")
    cells = np.frombuffer("".join(rows).encode(), np.uint8).reshape(height, width)
    if (walls := np.isin(cells, list(_BLOCKED.encode()))).all():
        raise InvmdpError(f"line {last}: the map has no floor")
    return walls
