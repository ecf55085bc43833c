"""Checking a recording against spaces, and putting it in their form."""

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Bools
from ...contracts.errors import InvmdpError
from ...contracts.limits import check_memory
from ..codec import Codec
from ..spaces import Space, describe
from ..transitions import Transitions
from .columns import Parts, Recording, first_row, require_finite
from .episodes import paired, without_resets

_ACTION_SLACK = 1e-4
"""As a share of a Box's range: rounding may put an action this far outside it."""
_OBSERVATION_SLACK = 1.0
"""Envs overstep their own bounds a little. Further out than this, the scale is another."""


def conform(
    recording: Recording, observation_space: Space, action_space: Space, step_limit: int | None
) -> Transitions:
    """The recording's transitions, with the resets between its episodes kept out."""
    rows = as_recorded(recording, observation_space, action_space)
    if recording.next_observations is None:
        return paired(rows, recording.others, step_limit)
    if recording.keeps_resets_out:
        return rows
    return without_resets(rows, recording.others, step_limit)


def as_recorded(recording: Recording, observation_space: Space, action_space: Space) -> Transitions:
    """`Codec` rows and action indices, or an error that names the first bad row.

    Where no successors were recorded, the observations stand in for them.
    """
    for declared, space in zip(
        recording.spaces or (), (observation_space, action_space), strict=False
    ):
        _require_same_categories(declared, space)
    codec = Codec(observation_space)
    observations = successors = _rows("observations", recording.observations, codec)
    actions = _actions(recording, action_space)
    if recording.next_observations is not None:
        successors = _rows("next_observations", recording.next_observations, codec)
    return Transitions.of(observations, actions, successors, **recording.others)


def _require_same_categories(declared: Space, space: Space) -> None:
    """Values alone cannot show that a small world's states are not those of a larger one."""
    comparable = all(
        isinstance(s, spaces.Discrete | spaces.MultiDiscrete) for s in (declared, space)
    )
    if comparable and not all(map(np.array_equal, _bounds(declared), _bounds(space))):
        raise InvmdpError(
            f"it was collected in the space {declared}, not {space}; "
            "use it with the env that it came from"
        )


def _rows(name: str, parts: Parts, codec: Codec) -> Array:
    count = len(next(iter(parts.values())))
    check_memory(count * codec.size * codec.dtype.itemsize, name, "use fewer transitions")
    paths = {tuple(map(str, leaf.path)): leaf for leaf in codec.leaves}
    if set(parts) == {()} != set(paths) and parts[()].shape[1:] == codec.shape:
        parts = {path: parts[()][:, leaf.columns] for path, leaf in paths.items()}
    if set(parts) != set(paths):
        given = ", ".join(f"{'/'.join((name, *path))} {a.shape}" for path, a in parts.items())
        raise _misfit(given, codec.space)
    pieces = [
        _values("/".join((name, *path)), parts[path], leaf.space, _OBSERVATION_SLACK)
        for path, leaf in paths.items()
    ]
    if set(paths) == {()}:
        return np.ascontiguousarray(pieces[0], codec.dtype)
    flat = [piece.reshape(count, -1) for piece in pieces]
    return np.concatenate(flat, axis=1, dtype=codec.dtype, casting="unsafe")


def _actions(recording: Recording, space: Space) -> Array:
    if isinstance(space, spaces.Discrete) and recording.indexed:
        space = spaces.Discrete(space.n)
    actions, labelled = recording.actions, recording.others.get("labelled")
    low, high = _bounds(space)
    if actions is None:
        shape = (len(recording.others["labelled"]), *(space.shape or ()))
        actions = np.zeros(shape, space.dtype)
    if labelled is not None and not labelled.all() and actions.dtype.kind in "biuf":
        actions = _shaped("actions", actions, space)
        known = labelled.reshape(-1, *[1] * (actions.ndim - 1))
        actions = np.where(known, actions, np.clip(0, low, high))
    actions = _values("actions", actions, space, _ACTION_SLACK)
    if isinstance(space, spaces.Discrete):
        actions = actions.astype(np.int64, copy=False)
        return actions - int(space.start) if space.start else actions
    return np.asarray(np.clip(actions, low, high), space.dtype)


def _values(name: str, values: Array, space: Space, slack: float) -> Array:
    """One array's values in a space's shape, once they are seen to belong to it."""
    if isinstance(space, spaces.Text):
        return _text(name, values, space)
    require_finite(name, values := _shaped(name, values, space))
    if np.dtype(space.dtype).kind != "f":
        slack = 0
        if values.dtype.kind == "f" and (broken := values != np.rint(values)).any():
            raise _bad_value(name, values, broken, f"but {space} has whole numbers only")
    low, high = (np.asarray(bound, float) for bound in _bounds(space))
    margin = slack * np.where(np.isfinite(high - low), high - low, 1)
    largest = np.finfo(space.dtype).max if slack else 2.0**63
    low, high = np.maximum(low - margin, -largest), np.minimum(high + margin, largest)
    if (values.min(axis=0) < low).any() or (values.max(axis=0) > high).any():
        outside = (values < low) | (values > high)
        raise _bad_value(name, values, outside, f"out of range for {space}")
    return values


def _shaped(name: str, values: Array, space: Space) -> Array:
    """Takes away or adds axes of length one, unflattens, or moves an image's channels."""
    shape = tuple(space.shape or ())
    orders = [values]
    if values.ndim == 4:
        orders += [np.moveaxis(values, 1, -1), np.moveaxis(values, -1, 1)]
    for candidate in orders:
        if _long_axes(candidate.shape[1:]) in (_long_axes(shape), [np.prod(shape)]):
            return candidate.reshape(len(values), *shape)
    raise _misfit(f"{name} {values.shape}", space)


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _text(name: str, values: Array, space: spaces.Text) -> Array:
    """Texts as padded bytes, which is how `Codec` rows already hold them."""
    if values.dtype.kind in "US" and values.ndim == 1:
        texts = np.char.encode(values) if values.dtype.kind == "U" else values
        if np.char.str_len(texts).max() <= space.max_length:
            return texts.astype(f"S{space.max_length}").view(np.uint8).reshape(len(values), -1)
        raise InvmdpError(f"{name} holds a text of over {space.max_length} bytes; shorten it")
    return _values(name, values, spaces.Box(0, 255, (space.max_length,), np.uint8), 0)


def _bounds(space: Space) -> tuple[Array, Array]:
    match space:
        case spaces.Box():
            return space.low, space.high
        case spaces.Discrete():
            return np.array(int(space.start)), np.array(int(space.start) + int(space.n) - 1)
        case spaces.MultiDiscrete():
            return space.start, space.start.astype(np.int64) + space.nvec - 1
        case spaces.MultiBinary():
            return np.array(0), np.array(1)
    raise InvmdpError(f"saved actions cannot be {describe(space)}; use Discrete or Box actions")


def _bad_value(name: str, values: Array, bad: Bools, fault: str) -> InvmdpError:
    row = first_row(bad)
    value = np.ravel(values[row])[np.ravel(bad[row])][0]
    return InvmdpError(
        f"{name} holds {value} in row {row:,}, {' '.join(fault.split())[:150]}; "
        "mend the data, or use the env that it came from"
    )


def _misfit(given: str, space: Space) -> InvmdpError:
    return InvmdpError(
        f"the shape of {given} does not fit the space {describe(space)}; "
        "use the env that the data came from"
    )
