"""From a map or level file to its env. The content tells the format."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from ...contracts.errors import InvmdpError
from ..spaces import Env
from ..textmap import GridMap, parse_map
from .lake import parse_lake
from .movingai import parse_walls
from .sokoban import floor_and_boxes
from .xsb import parse_collection

MAX_MAP_BYTES = 16 * 2**20

_LEAST_SOKOBAN_STEPS, _STEPS_A_BOX_AND_CELL = 1000, 4
"""A limit that lets each box be pushed over all the floor, with a walk around it at each push."""
_LEAST_LAKE_STEPS, _LAKE_STEPS_A_CELL = 100, 200 / 64
"""Gymnasium gives 100 steps for 4×4 cells, and 200 for 8×8."""

_Keywords: TypeAlias = dict[str, Any]
_Recipe: TypeAlias = tuple[str, _Keywords]
"""A Gymnasium id, and the keywords that a file gives it."""


def _line(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"^[ \t]*+{pattern}[ \t]*+(;.*)?$", re.MULTILINE)


_MOVINGAI_HEADER = _line(r"(?i:type[ \t]++octile|height[ \t]++\d++)")
_ROW_WITH_BOX = _line(r"[_-]*+#[#@+. _-]*+[$*][#@$*+. _-]*+")
_ROW_WITH_PLAYER = _line(r"[_-]*+#[#. _-]*+[@+].*+")
_ROW_WITH_START = _line(r"[#. G]*+S[#. SG]*+")
_LAKE_ROW = _line(r"[SG ]*+[FH][SFHG ]*+")


def make_from_file(path: str | Path, keywords: _Keywords) -> Env:
    text = read_map(path)
    try:
        name, defaults = _format_of(text, Path(path).suffix.lower())(text)
    except InvmdpError as error:
        raise InvmdpError(f"{path}: {error}") from None
    return gym.make(name, **({"disable_env_checker": True} | defaults | keywords))


def read_map(path: str | Path) -> str:
    """A file's text, whatever its line endings, with or without a byte-order mark."""
    try:
        if Path(path).stat().st_size > MAX_MAP_BYTES:
            raise InvmdpError(f"{path} is past the limit of {MAX_MAP_BYTES // 2**20} MiB for a map")
        # Old collections spell their authors' names in other encodings, which changes no level.
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InvmdpError(f"cannot read {path}: {error.strerror}") from error
    if "\0" in text:
        raise InvmdpError(f"{path} is not UTF-8 text; save the map as UTF-8")
    return text


def _format_of(text: str, suffix: str) -> Callable[[str], _Recipe]:
    """The formats share `#`, `.`, `S` and `G`, so each is known by a line that only it can have."""
    if _MOVINGAI_HEADER.search(text):
        return _pathfinding
    if _ROW_WITH_BOX.search(text):
        return _sokoban
    if _LAKE_ROW.search(text):
        return _lake
    looks_like_sokoban = suffix in (".xsb", ".sok") or _ROW_WITH_PLAYER.search(text)
    return _sokoban if looks_like_sokoban and not _ROW_WITH_START.search(text) else _text_map


def _text_map(text: str) -> _Recipe:
    return "invmdp/TextMap-v0", {"text": parse_map(text)}


def _sokoban(text: str) -> _Recipe:
    levels = parse_collection(text)
    effort = max(floor * boxes for floor, boxes in map(floor_and_boxes, levels))
    limit = max(_LEAST_SOKOBAN_STEPS, _STEPS_A_BOX_AND_CELL * effort)
    return "invmdp/Sokoban-v0", {"levels": levels, "max_episode_steps": limit}


def _pathfinding(text: str) -> _Recipe:
    from scipy import ndimage

    walls = parse_walls(text)
    regions = ndimage.label(~walls)[0]
    largest = regions == np.bincount(regions[~walls]).argmax()
    grid = GridMap(walls, np.argwhere(largest)[:1], np.zeros_like(walls))
    return "invmdp/TextMap-v0", {"text": grid, "stay": False}


def _lake(text: str) -> _Recipe:
    rows = parse_lake(text)
    limit = max(_LEAST_LAKE_STEPS, int(_LAKE_STEPS_A_CELL * len("".join(rows))))
    return "FrozenLake-v1", {"desc": rows, "is_slippery": False, "max_episode_steps": limit}
