"""Saving experience, and reading it from whatever form it has."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, cast

from ...contracts.errors import InvmdpError
from ...contracts.limits import check_memory
from ...storage.archives import read_hdf5
from ..factory import draws_new_layouts, step_limit
from ..grid_formats import grid_of
from ..spaces import Env, Space
from ..transitions import Transitions
from . import minari, npz
from .columns import NO_ACTIONS, Recording, wanted
from .conform import conform
from .guess import guess_spaces

DataLike: TypeAlias = Transitions | Mapping[str, Any] | str | Path
"""Arrays by name, a file, a `collect` run, or a Minari dataset, its folder or its id."""

EXPERIENCE_FILE = "experience.npz"


def save_transitions(path: str | Path, experience: Transitions, env: Env | None = None) -> None:
    """Write an `.npz` atomically. With `env` it has the spaces, and the env's own actions."""
    npz.write(path, experience, None if env is None else (env.observation_space, env.action_space))


def load_transitions(data: DataLike | Sequence[DataLike], env: Env | None = None) -> Transitions:
    """Checked experience, from one source or from several in turn."""
    several = isinstance(data, Sequence) and not isinstance(data, str)
    return load_with_spaces(cast(Sequence[DataLike], data if several else [data]), env)[0]


def load_with_spaces(
    data: Sequence[DataLike], env: Env | None, actions_elsewhere: bool = False
) -> tuple[Transitions, Space, Space]:
    """The spaces are the env's, or else the first that a file declares, or else guessed.

    Args:
        actions_elsewhere: Whether steps in the env or a saved model may give what the data lacks.
    """
    recordings, n_bytes = [], 0
    for given in data:
        with blaming(given):
            recordings.append(recording := read_recording(given))
            if env is None and recording.next_observations is None:
                _require_timeouts(recording)
            n_bytes += 2 * sum(part.nbytes for part in recording.observations.values())
            check_memory(n_bytes, "the data up to here", "use fewer transitions")
    if data and not actions_elsewhere and all(each.actions is None for each in recordings):
        with blaming(data[0]):
            raise InvmdpError(NO_ACTIONS)
    declared = [recording.spaces for recording in recordings if recording.spaces]
    # A local model carries what it learns from grids of one size to those of another.
    carried = env is not None and draws_new_layouts(env) and declared and grid_of(declared[0][0])
    if env is not None and not carried:
        declared.insert(0, (env.observation_space, env.action_space))
    observation_space, action_space = declared[0] if declared else guess_spaces(recordings)
    limit, parts = None if env is None else step_limit(env), []
    for given in data:
        with blaming(given):
            parts.append(conform(recordings.pop(0), observation_space, action_space, limit))
    return Transitions.join(parts), observation_space, action_space


def _require_timeouts(recording: Recording) -> None:
    if "truncated" not in recording.others:
        raise InvmdpError(
            "it has neither next_observations nor timeouts, so a reset would look like a move; "
            "name the env, or add timeouts (all 0 if no episode ran out of time)"
        )


def read_recording(given: DataLike) -> Recording:
    if isinstance(given, Transitions):
        return replace(Recording.of(given.columns()), indexed=True)
    if isinstance(given, Mapping):
        return Recording.of(given)
    if isinstance(given, str | Path):
        return _read_path(Path(given).expanduser())
    if hasattr(given, "iterate_episodes"):
        return minari.from_dataset(given)
    raise InvmdpError(f"a {type(given).__name__} is no experience; give a path or a dict of arrays")


def _read_path(path: Path) -> Recording:
    if folder := minari.find(path):
        return minari.read(folder)
    if not path.exists():
        raise InvmdpError(
            "there is no such file or local Minari dataset; check the path, and that no env's "
            "name is among the `data`"
        )
    if path.is_dir() and not (path := path / EXPERIENCE_FILE).exists():
        raise InvmdpError(f"the folder has no {EXPERIENCE_FILE} or Minari data; name the files")
    if path.suffix.lower() in (".hdf5", ".h5"):
        return Recording.of(read_hdf5(path, wanted))
    if path.suffix.lower() == ".npy":
        raise InvmdpError("an .npy does not name its array; use np.savez(FILE, observations=…)")
    return npz.read(path)


@contextmanager
def blaming(given: DataLike) -> Iterator[None]:
    try:
        yield
    except InvmdpError as error:
        name = str(given) if isinstance(given, str | Path) else "the data"
        if Path(name).suffix and name in str(error):
            raise
        raise InvmdpError(f"cannot use {name}: {error}") from error
