"""Sokoban collections: `.xsb`, `.sok` and Boxoban's text files."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...contracts.errors import InvmdpError
from . import sokoban
from .sokoban import BOX, FLOOR, PLAYER, PLAYER_ON_TARGET, TARGET, WALL

MAX_SIDE = 256
MAX_LINES = 500_000
"""Room for 40,000 of Boxoban's levels, which come 1,000 to a file."""

_SYMBOLS = {
    WALL: "#",
    FLOOR: " -_\N{NO-BREAK SPACE}",
    TARGET: ".",
    BOX: "$b",
    sokoban.BOX_ON_TARGET: "*B",
    PLAYER: "@p",
    PLAYER_ON_TARGET: "+P",
}
_CODES = {ord(symbol): code for code, symbols in _SYMBOLS.items() for symbol in symbols}
_STRANGER = re.compile(f"[^{re.escape(''.join(_SYMBOLS.values()))}]")
_WORD = re.compile(r"(?![bBpP]{3})[^\W\d_]{3}")
_COMMENT_END = re.compile(r"comment[-_ ]?end\b")
_LEAST_ROWS = 3


class _Row(NamedTuple):
    line: int
    text: str


_Block: TypeAlias = list[_Row]


def parse_collection(text: str) -> list[Ints]:
    """Each level as an array of codes, with walls for whatever lies outside it."""
    if text.count("\n") > MAX_LINES:
        raise InvmdpError(f"it is past the limit of {MAX_LINES:,} lines; split the collection")
    levels: list[Ints] = []
    try:
        for blocks in _between_titles(text):
            for level in _levels(blocks):
                levels.append(level)
    except InvmdpError as error:
        raise InvmdpError(f"level {len(levels) + 1}, {error}") from None
    if not levels:
        raise InvmdpError("it holds no level; draw one with # for walls and @ for the player")
    return levels


def _between_titles(text: str) -> Iterator[list[_Block]]:
    """The blocks of rows that only blank lines and comments keep apart."""
    lines = [line.partition(";")[0].rstrip() for line in text.split("\n")]
    opened = None
    for number, line in enumerate(lines):
        if (lowered := line.lstrip().lower()).startswith("comment:"):
            opened = number
        elif opened is not None and _COMMENT_END.match(lowered):
            lines[opened:number], opened = [""] * (number - opened), None
    rows = (_Row(number, line) for number, line in enumerate(lines, 1))
    for is_title, stretch in groupby(rows, lambda row: _is_title(row.text)):
        if not is_title:
            yield [list(block) for drawn, block in groupby(stretch, _is_drawn) if drawn]


def _is_drawn(row: _Row) -> bool:
    return bool(row.text)


def _is_title(line: str) -> bool:
    """A row with a slip of the pen in it is still a row, so that the slip is reported."""
    if _STRANGER.search(line):
        return line.count("#") < 2 or bool(_WORD.search(line))
    return bool(line) and "#" not in line


def _levels(blocks: list[_Block]) -> Iterator[Ints]:
    """A block is a level, or else a part of one that has blank lines in it."""
    parts: list[_Block] = []
    for block in blocks:
        if (level := _level_if_whole(block)) is not None:
            _refuse(parts)
        else:
            parts.append(block)
            if sum(map(len, parts)) > MAX_SIDE:
                _refuse(parts)
            level = _level_if_whole(sum(parts, []))  # noqa: RUF017
        if level is not None:
            parts = []
            yield level
    _refuse(parts)


def _level_if_whole(rows: _Block) -> Ints | None:
    try:
        return _level(rows)
    except InvmdpError:
        return None


def _refuse(parts: list[_Block]) -> None:
    """Say why these make no level, unless they are only a ruled line."""
    rows = [row for part in parts for row in part]
    if len(rows) >= _LEAST_ROWS or any(row.text.strip("#" + _SYMBOLS[FLOOR]) for row in rows):
        _level(parts[0] if len(parts[0]) >= _LEAST_ROWS else rows)


def _level(rows: _Block) -> Ints:
    from scipy import ndimage

    cells = _cells(rows)
    players = np.argwhere(cells >= PLAYER)
    if not len(players):
        raise InvmdpError(f"line {rows[0].line}: there is no player; mark one with @")
    if len(players) > 1:
        raise InvmdpError(f"line {rows[players[1, 0]].line}: there is a second player; keep one @")
    regions = ndimage.label(np.pad(cells != WALL, 1, constant_values=True))[0]
    outside = regions[1:-1, 1:-1] == regions[0, 0]
    if outside[tuple(players[0])]:
        line = rows[_row_of_gap(cells == WALL, cells >= PLAYER)].line
        raise InvmdpError(f"line {line}: the player can walk off the level; close its wall with #")
    counts = np.bincount(cells.ravel(), minlength=len(_SYMBOLS))
    placed = counts[sokoban.BOX_ON_TARGET]
    boxes, targets = counts[BOX] + placed, counts[[TARGET, PLAYER_ON_TARGET]].sum() + placed
    if boxes != targets or not boxes:
        raise InvmdpError(
            f"line {rows[0].line}: the boxes ($ or *) number {boxes} and the targets (. or * or +) "
            f"{targets}; give as many of each, and at least one"
        )
    indent = int((cells != FLOOR).any(axis=0).argmax())
    cells[outside & (cells == FLOOR)] = WALL
    return cells[:, indent:]


def _cells(rows: _Block) -> Ints:
    texts = [row.text.rstrip(_SYMBOLS[FLOOR]) for row in rows]
    for number, (row, text) in enumerate(zip(rows, texts, strict=True)):
        if max(len(text), number + 1) > MAX_SIDE:
            raise InvmdpError(f"line {row.line}: the level is past the limit of {MAX_SIDE} a side")
        if stranger := _STRANGER.search(text):
            raise InvmdpError(
                f"line {row.line}: column {stranger.end()} holds {stranger[0]!r}; draw with "
                "# wall, - or a space floor, . target, $ box, * box on a target, @ player and "
                "+ player on a target"
            )
    width = max(map(len, texts))
    codes = "".join(text.ljust(width) for text in texts).translate(_CODES).encode()
    return np.frombuffer(codes, np.uint8).reshape(len(rows), width).copy()


def _row_of_gap(walls: Bools, player: Bools) -> int:
    """Where the player first gets past the walls of a row, or into the first or last row."""
    from scipy import ndimage

    to_the_left = np.cumsum(walls, axis=1)
    within = (to_the_left > 0) & (to_the_left < to_the_left[:, -1:])
    within[[0, -1]] = False
    while not (player & ~within).any():
        player = ndimage.binary_dilation(player, mask=~walls)
    return int(np.argwhere(player & ~within)[0, 0])
