"""A tree of JSON values and arrays in one safetensors file, so that loading runs no code."""

import json
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from ..contracts.arrays import Array, Tree
from ..contracts.errors import InvmdpError
from ..contracts.limits import check_memory
from .atomic import atomic_write

FORMAT_VERSION = 1
_ARRAY = "__array__"


def save_tree(path: str | Path, tree: Tree) -> None:
    """Save atomically. Keys must be strings, and tuples come back as lists."""
    arrays: dict[str, Array] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a {type(value).__name__} cannot be saved")
        arrays[name := str(len(arrays))] = np.asarray(value, order="C")
        return {_ARRAY: name}

    header = json.dumps({"format": FORMAT_VERSION, "tree": tree}, default=set_aside)
    content = safetensors.numpy.save(arrays, metadata={"invmdp": header})
    with atomic_write(path) as file:
        file.write(content)


def load_tree(path: str | Path) -> Tree:
    try:
        check_memory(Path(path).stat().st_size, str(path), "it is not a model that invmdp wrote")
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads(
                (file.metadata() or {})["invmdp"],
                object_hook=lambda node: file.get_tensor(node[_ARRAY]) if _ARRAY in node else node,
            )
        version, tree = header["format"], dict(header["tree"])
    except OSError as error:
        raise InvmdpError(f"cannot read {path}: {error.strerror or error}") from error
    except (safetensors.SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise InvmdpError(
            f"{path} is truncated, damaged or not an invmdp model; copy it again or train anew"
        ) from error
    if version != FORMAT_VERSION:
        raise InvmdpError(
            f"{path} has format {version}, newer than the format {FORMAT_VERSION} that this "
            "invmdp reads; upgrade invmdp"
        )
    return tree
