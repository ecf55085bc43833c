"""Our own `.npz`: plain columns, with the format's version and the spaces in the zip comment."""

import base64
import json
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from ...contracts.errors import InvmdpError
from ...storage.archives import read_comment, read_npz, write_npz
from ..spaces import Space, is_guess, space_from_tree, space_to_tree
from ..transitions import Transitions
from .columns import Recording, wanted

FORMAT_VERSION = 1
_MARK = b"invmdp"
_LONGEST_COMMENT = 65_535
"""The zip format's limit."""


def write(path: str | Path, experience: Transitions, declared: tuple[Space, Space] | None) -> None:
    columns = experience.columns()
    if declared and isinstance(declared[1], spaces.Discrete):
        columns["actions"] = experience.actions + int(declared[1].start)
    comment = _comment(None if declared and is_guess(declared[0]) else declared)
    write_npz(path, columns, comment if len(comment) <= _LONGEST_COMMENT else _comment(None))


def read(path: Path) -> Recording:
    declared = _declared(read_comment(path))
    return replace(Recording.of(read_npz(path, wanted)), spaces=declared)


def _comment(declared: tuple[Space, Space] | None) -> bytes:
    text = json.dumps(
        declared and [space_to_tree(space) for space in declared],
        default=lambda array: {"values": array.tolist(), "dtype": array.dtype.name},
    )
    return b"%s %d %s" % (_MARK, FORMAT_VERSION, base64.b64encode(zlib.compress(text.encode())))


def _declared(comment: bytes) -> tuple[Space, Space] | None:
    mark, _, rest = comment.partition(b" ")
    version, _, packed = rest.partition(b" ")
    if mark != _MARK:
        return None
    if version.isdigit() and int(version) > FORMAT_VERSION:
        raise InvmdpError(
            f"it has format {int(version)}, newer than the format {FORMAT_VERSION} that this "
            "invmdp reads; upgrade invmdp"
        )
    try:
        trees = json.loads(zlib.decompress(base64.b64decode(packed)), object_hook=_as_array)
        return None if trees is None else (space_from_tree(trees[0]), space_from_tree(trees[1]))
    except (zlib.error, ValueError, LookupError, TypeError, AssertionError) as error:
        raise InvmdpError("it is truncated or damaged; copy it again") from error


def _as_array(node: dict[str, Any]) -> Any:
    return np.array(node["values"], node["dtype"]) if "values" in node else node
