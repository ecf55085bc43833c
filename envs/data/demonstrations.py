"""Reading successful episodes, of which only the observations count."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from ...contracts.arrays import Observation
from ...contracts.errors import InvmdpError
from ..codec import Codec
from ..spaces import Space
from ..transitions import Transitions
from .columns import column_of
from .conform import as_recorded, conform
from .files import DataLike, blaming, read_recording

DemonstrationsLike: TypeAlias = DataLike | Sequence[DataLike | Sequence[Observation]]
"""Episodes, each as its observations from the first to the last; or saved data that holds some."""


def load_demonstrations(
    given: DemonstrationsLike, space: Space, action_space: Space
) -> list[list[Observation]]:
    """In saved data with no next_observations, a flag stands on each episode's final frame."""
    episodes, codec = [], Codec(space)
    for each in [given] if _is_saved(given) else _listed(given):
        if _is_saved(each):
            with blaming(each):
                episodes += _saved_episodes(each, codec, action_space)
        else:
            episodes.append(codec.each(each))
    if not episodes or max(map(len, episodes)) < 2:
        raise InvmdpError("the `demonstrations` hold no step; give episodes of two frames or more")
    return episodes


def _is_saved(given: Any) -> TypeGuard[DataLike]:
    if isinstance(given, Mapping):
        return any(column_of(key) == ("observations", ()) or "/" in key for key in given)
    return isinstance(given, str | Path | Transitions) or hasattr(given, "iterate_episodes")


def _listed(given: Any) -> list[Any]:
    if not isinstance(given, Sequence | np.ndarray):
        raise InvmdpError("give `demonstrations` as a file, or as a list of episodes")
    return list(given)


def _saved_episodes(data: DataLike, codec: Codec, action_space: Space) -> list[list[Observation]]:
    recording = read_recording(data)
    if recording.next_observations is None:
        rows = as_recorded(recording, codec.space, action_space)
        ends = np.flatnonzero((rows.terminated | rows.truncated)[:-1]) + 1
        return [list(map(codec.observation, part)) for part in np.split(rows.observations, ends)]
    rows = conform(recording, codec.space, action_space, None)
    rows.require_successors()
    return [
        list(map(codec.observation, [rows.observations[begin], *rows.next_observations[begin:end]]))
        for begin, end in pairwise([*np.flatnonzero(rows.episode_starts()), len(rows)])
    ]
