"""A tree of JSON values and arrays in one safetensors file, so that loading runs no code."""

import json
import zlib
from collections.abc import Mapping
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

    text = json.dumps(tree, default=set_aside)
    check_memory(sum(array.nbytes for array in arrays.values()), str(path), "save a smaller model")
    # One entry, as safetensors writes several in a random order.
    header = json.dumps({"format": FORMAT_VERSION, "crc32": _checksum(text, arrays), "tree": text})
    content = safetensors.numpy.save(arrays, metadata={"invmdp": header})
    with atomic_write(path) as file:
        file.write(content)


def load_tree(path: str | Path) -> Tree:
    damaged = InvmdpError(
        f"{path} is truncated, damaged or not an invmdp model; copy it again or train anew"
    )
    try:
        check_memory(Path(path).stat().st_size, str(path), "it is not a model that invmdp wrote")
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["invmdp"])
            _check_version(path, header["format"])
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        if header["crc32"] != _checksum(header["tree"], arrays):
            raise damaged
        return dict(json.loads(header["tree"], object_hook=lambda n: arrays.get(n.get(_ARRAY), n)))
    except InvmdpError:
        raise
    except OSError as error:
        raise InvmdpError(f"cannot read {path}: {error.strerror or error}") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged from error


def _check_version(path: str | Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InvmdpError(
            f"{path} has format {version}, newer than the format {FORMAT_VERSION} that this "
            "invmdp reads; upgrade invmdp"
        )


def _checksum(text: str, arrays: Mapping[str, Array]) -> int:
    checksum = zlib.crc32(text.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, checksum)
    return checksum
