"""Named arrays in `.npz` and HDF5 files, read under the size limit and never unpickled."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import TypeAlias

from numpy.lib import format as npy

from ..contracts.arrays import Array
from ..contracts.errors import InvmdpError
from ..contracts.limits import check_memory
from .atomic import atomic_write

Choice: TypeAlias = Callable[[Iterable[str]], list[str]]
"""Picks, from the names in a file, those to read."""

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, TokenError)


def write_npz(path: str | Path, arrays: Mapping[str, Array], comment: bytes = b"") -> None:
    """Save atomically. The comment is the archive's own, which `numpy.load` does not list."""
    with (
        atomic_write(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.comment = comment
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def read_npz(path: str | Path, choose: Choice = list) -> dict[str, Array]:
    """The chosen arrays, by name. Sizes are checked before anything is unpacked."""
    with _opened(path) as archive:
        for member in archive.infolist():
            archive.open(member).close()  # A damaged name would otherwise just go missing.
        names = choose(name[:-4] for name in archive.namelist() if name.endswith(".npy"))
        _check_size(path, sum(_declared_bytes(archive, name) for name in names))
        return {name: npy.read_array(archive.open(f"{name}.npy")) for name in names}


def read_comment(path: str | Path) -> bytes:
    with _opened(path) as archive:
        return archive.comment


def read_hdf5(path: str | Path, choose: Choice = list) -> dict[str, Array]:
    """The chosen datasets, by their paths in the file."""
    try:
        import h5py
    except ImportError as error:
        raise InvmdpError("HDF5 files need h5py; install invmdp's minari extra") from error
    try:
        with h5py.File(path, "r") as file:
            names: list[str] = []
            file.visit(names.append)
            names = choose(name for name in names if isinstance(file[name], h5py.Dataset))
            _check_size(path, sum(file[name].nbytes for name in names))
            return {name: file[name][()] for name in names}
    except (OSError, KeyError, RuntimeError) as error:
        raise InvmdpError(
            f"{path} is truncated, damaged or not an HDF5 file; copy it again"
        ) from error


@contextmanager
def _opened(path: str | Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except InvmdpError:
        raise
    except OSError as error:
        raise InvmdpError(f"cannot read {path}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise InvmdpError(
            f"{path} is truncated or damaged, or is no .npz file; copy it again, or save it with "
            "numpy.savez(path, name=array, …)"
        ) from error


def _check_size(path: str | Path, n_bytes: int) -> None:
    check_memory(n_bytes, f"reading {path}", "use a smaller file")


def _declared_bytes(archive: zipfile.ZipFile, name: str) -> int:
    """From the header alone, since numpy takes that much memory before it reads any data."""
    with archive.open(f"{name}.npy") as file:
        major, _ = npy.read_magic(file)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InvmdpError(
            f"{name} in {archive.filename} holds Python objects, such as None, dicts or ragged "
            "lists, whose pickles could run code and are never loaded; save plain arrays"
        )
    return abs(math.prod(shape)) * dtype.itemsize
