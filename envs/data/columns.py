"""Named arrays, under our names or D4RL's, as aligned columns."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ...contracts.arrays import Array, Bools, all_finite
from ...contracts.errors import InvmdpError
from ..spaces import Space

Parts: TypeAlias = dict[tuple[str, ...], Array]
"""A batch of observations, by the keys that lead to each array; `()` is the whole."""

_SPELLINGS = {
    "observations": ("obs", "observation", "states"),
    "actions": ("action",),
    "next_observations": ("next_obs", "next_observation", "next_states"),
    "rewards": ("reward",),
    "terminated": ("terminals", "terminations"),
    "truncated": ("timeouts", "truncations"),
    "labelled": ("labeled",),
    "successor_known": (),
    "inferred": (),
}
_COLUMNS = {word: name for name, words in _SPELLINGS.items() for word in (name, *words)}
_SUCCESS_KEYS = ("is_success", "success", "infos/is_success", "infos/success")
"""The first that a file has counts."""
_OBSERVED = ("observations", "next_observations")
NO_ACTIONS = (
    "the data has no 'actions', or none that is labelled; save them under that name, add `data` "
    "that has some, or allow some `steps` in the env"
)


@dataclass(frozen=True)
class Recording:
    """One file's experience, with equal lengths and clean flags, not yet checked against spaces."""

    observations: Parts
    actions: Array | None
    """`None` where none were recorded. Every row is then unlabelled."""
    next_observations: Parts | None
    """`None` where each row's successor is the next row."""
    others: dict[str, Array]
    """Those of the other columns of `Transitions` that are given."""
    spaces: tuple[Space, Space] | None = None
    """The observation and action spaces, if the file declares them."""
    indexed: bool = False
    """Whether discrete actions are already indices 0…k−1."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Recording":
        """From arrays by name. An observation's parts are nested, or named `observations/KEY`."""
        found = _by_column(given)
        observations, successors = found.pop("observations"), found.pop("next_observations", None)
        if nested := [name for name, parts in found.items() if set(parts) != {()}]:
            raise InvmdpError(f"{nested[0]} must be one array, not several parts; join them")
        # The first of these sets the number of rows. There may be one more of the observations.
        columns: dict[str, Parts] = {"actions": {}, **found, "next_observations": successors or {}}
        columns["observations"] = observations
        counted, rows = next((name, len(a)) for name in columns for a in columns[name].values())
        if successors is None and all(len(a) == rows + 1 for a in observations.values()):
            successors = {path: array[1:] for path, array in observations.items()}
            observations = {path: array[:-1] for path, array in observations.items()}
        _check_lengths(found | {"observations": observations}, counted, rows)
        _check_lengths({"next_observations": successors or {}}, counted, rows)
        actions = found.pop("actions", {}).get(())
        others = {name: _per_row(name, parts[()]) for name, parts in found.items()}
        if (success := _success(given, rows)) is not None:
            others["success"] = success
        if actions is None:
            others["labelled"] = np.zeros(rows, bool)
        return cls(observations, actions, successors, others)

    @property
    def keeps_resets_out(self) -> bool:
        """Our own recorder and Minari's are known to."""
        return bool(self.spaces or self.indexed)

    def known_actions(self) -> Array:
        if self.actions is None:
            return np.zeros(0)
        labelled = self.others.get("labelled")
        return self.actions if labelled is None or labelled.all() else self.actions[labelled]


def column_of(key: str) -> tuple[str, tuple[str, ...]] | None:
    """The column that a file's key names, with the keys of its part; `None` for anything else."""
    word, *path = re.split(r"[/.]", key.strip())
    name = _COLUMNS.get(word.lower())
    return None if name is None else (name, tuple(path))


def wanted(keys: Iterable[str]) -> list[str]:
    """The keys worth reading. A needed column that is missing or misspelled is refused."""
    keys = list(keys)
    columns = {key: column[0] for key in keys if (column := column_of(key))}
    missing = [name for name in _SPELLINGS if name not in columns.values()]
    for key in keys:
        if key.lower() in ("done", "dones") and "terminated" in missing:
            raise InvmdpError(
                f"{key!r} does not say whether an episode ended or ran out of time; "
                "save terminated and truncated"
            )
        if key not in columns and (meant := difflib.get_close_matches(key, missing, 1, 0.85)):
            raise InvmdpError(f"it has {key!r} but no {meant[0]!r}; rename that array")
    if "observations" in missing:
        raise InvmdpError(
            f"it has no 'observations', only {', '.join(keys[:12]) or 'nothing'}; save "
            "observations, actions and next_observations under those names"
        )
    return [*columns, *(key for key in keys if key in _SUCCESS_KEYS)]


def first_row(marked: Bools) -> int:
    """The first row in which anything is marked."""
    return int(marked.reshape(len(marked), -1).any(axis=1).argmax())


def require_finite(name: str, values: Array) -> None:
    if values.dtype.kind not in "biuf":
        raise InvmdpError(f"{name} holds {values.dtype} values; save real numbers")
    if not all_finite(values):
        row = first_row(~np.isfinite(values))
        fault = "NaN" if np.isnan(values[row]).any() else "an infinite value"
        raise InvmdpError(f"{name} holds {fault} in row {row:,}; mend or remove that row")


def _by_column(given: Mapping[str, Any]) -> dict[str, Parts]:
    found: dict[str, Parts] = {}
    for key in wanted(given):
        if (column := column_of(key)) is None:
            continue
        name, path = column
        for inner, array in _arrays(key, given[key]):
            if (place := (*path, *inner)) in found.setdefault(name, {}):
                raise InvmdpError(f"{key!r} gives the {name} a second time; keep one of the two")
            found[name][place] = array
    return found


def _success(given: Mapping[str, Any], rows: int) -> Bools | None:
    """The env's success flag for each step. An array of another length is about something else."""
    infos = given.get("infos")
    nested = {f"infos/{key}": infos[key] for key in infos} if isinstance(infos, Mapping) else {}
    for key in _SUCCESS_KEYS:
        flags = np.asarray(given.get(key, nested.get(key, ())))
        if flags.size in (rows, rows + 1):  # Minari's infos begin with that of the reset.
            return _per_row(key, flags.reshape(-1)[-rows:])
    return None


def _arrays(key: str, value: Any) -> Iterator[tuple[tuple[str, ...], Array]]:
    if isinstance(value, list | tuple) and value and all(isinstance(x, Mapping) for x in value):
        value = _by_key(key, value)
    if isinstance(value, Mapping) or (isinstance(value, tuple) and _holds_parts(key)):
        for step, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from (((str(step), *path), array) for path, array in _arrays(key, part))
        return
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InvmdpError(f"the rows of {key} differ in shape; join episodes end to end") from error
    if array.ndim == 0:
        raise InvmdpError(f"{key} is a single value; give one row for each transition")
    yield (), array


def _by_key(key: str, rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """A list of dict observations as one list for each key."""
    if any(row.keys() != rows[0].keys() for row in rows):
        raise InvmdpError(f"the rows of {key} differ in their keys; give observations of one env")
    return {name: [row[name] for row in rows] for name in rows[0]}


def _holds_parts(key: str) -> bool:
    return (column_of(key) or (key,))[0] in _OBSERVED


def _check_lengths(columns: Mapping[str, Parts], counted: str, rows: int) -> None:
    if not rows:
        raise InvmdpError("it holds no transitions; collect some")
    for name, parts in columns.items():
        for path, array in parts.items():
            if len(array) != rows:
                raise InvmdpError(
                    f"the lengths do not match: {'/'.join((name, *path))} has {len(array):,} rows, "
                    f"but {counted} has {rows:,}; give one row for each transition"
                )


def _per_row(name: str, values: Array) -> Array:
    if values.size != len(values):
        raise InvmdpError(f"{name} has the shape {values.shape}; give one value a transition")
    require_finite(name, values := values.reshape(-1))
    if name == "rewards":
        return values.astype(np.result_type(values.dtype, np.float32), copy=False)
    if values.dtype != bool and (odd := (values != 0) & (values != 1)).any():
        row = first_row(odd)
        raise InvmdpError(f"{name} holds {values[row]} in row {row:,}; use 0 and 1, or booleans")
    return values.astype(bool, copy=False)
