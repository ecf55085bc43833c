"""Users' `.npz` files, read without pickle and within the memory limit."""

import zipfile
import zlib
from math import prod
from pathlib import Path
from typing import IO

from numpy.lib import format as npy

from ..contracts.arrays import Array
from ..contracts.errors import InvmdpError
from ..contracts.limits import check_memory


def read_npz(path: str | Path) -> dict[str, Array]:
    """Every array of the file, by name. Sizes are checked before anything is unpacked."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            size = sum(_unpacked_size(archive.open(name), path) for name in members)
            check_memory(size, f"reading {path}", "save a smaller problem")
            return {name[:-4]: npy.read_array(archive.open(name)) for name in members}
    except InvmdpError:
        raise
    except OSError as error:
        raise InvmdpError(f"cannot read {path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
        raise InvmdpError(
            f"{path} is damaged, or is no .npz file; save it with numpy.savez(path, name=array, …)"
        ) from error


def _unpacked_size(member: IO[bytes], path: str | Path) -> int:
    major, _ = npy.read_magic(member)
    read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(member)
    if dtype.hasobject:
        raise InvmdpError(
            f"{member.name[:-4]} in {path} holds Python objects, such as None or ragged lists, "
            "which are never loaded; save plain arrays, and leave out any that you do not have"
        )
    return prod(shape) * dtype.itemsize
