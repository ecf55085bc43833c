"""Reading frames that are to be labelled, and finding where their episodes end.

Without next_observations, a flag may stand on an episode's final frame, on the frame before it, or
on the last of a file that leaves final frames out, as D4RL's do. Only a model can tell which.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Array, Bools
from ...contracts.errors import InvmdpError
from ..grid_formats import grid_of
from ..spaces import Space
from ..transitions import Transitions
from .columns import Recording
from .conform import as_recorded
from .episodes import ends_that_run_on, following, resets_at
from .files import DataLike, blaming, read_recording

Terminates: TypeAlias = Callable[[Transitions, Space], bool | None]
"""Whether a model can take most of these gaps for terminations; `None` if it cannot say."""


@dataclass(frozen=True)
class RecordedGaps:
    rows: Transitions
    """One for each gap, in the file's order, with the flags and the reward of its last step."""
    resets: Bools
    """The rows that lead from one episode into the next, and are no step."""
    space: Space
    columns: Collection[str]
    """Those that the file has, beside observations and actions."""


def load_frames(
    data: DataLike, spaces: tuple[Space, Space], any_size: bool, terminates: Terminates
) -> RecordedGaps:
    """A termination whose final frame was not recorded keeps its row, with no known successor.

    Args:
        any_size: A grid may have the size that its file declares.
    """
    space, action_space = spaces
    with blaming(data):
        recording = read_recording(data)
        if any_size and recording.spaces and grid_of(recording.spaces[0]):
            space = recording.spaces[0]
        rows = as_recorded(recording, space, action_space)
        if recording.next_observations is None and len(rows) < 2:
            raise InvmdpError("it holds one frame; give at least two")

    def are_terminations(gaps: Transitions) -> bool | None:
        return terminates(gaps, space) if len(gaps) else None

    read = _frames_alone if recording.next_observations is None else _with_successors
    return RecordedGaps(*read(rows, recording, are_terminations), space, set(recording.others))


def _with_successors(
    rows: Transitions, recording: Recording, terminates: Callable[[Transitions], bool | None]
) -> tuple[Transitions, Bools]:
    if recording.keeps_resets_out or not (ends := ends_that_run_on(rows)).any():
        return rows, np.zeros(len(rows), bool)
    lost, resets = resets_at(rows, ends)
    # Where the rows do not show which of the two holds the reset, the model may.
    if resets.any() and terminates(rows[lost & rows.terminated]):
        lost = lost & ~rows.terminated
    return _without_successors(rows, lost), resets | (lost & ~rows.terminated)


def _frames_alone(
    rows: Transitions, recording: Recording, terminates: Callable[[Transitions], bool | None]
) -> tuple[Transitions, Bools]:
    rows = replace(rows, next_observations=np.roll(rows.observations, -1, 0))
    flagged, gaps = rows.terminated | rows.truncated, rows[:-1]
    on_final = terminates(gaps[rows.terminated[1:] & ~flagged[:-1]])
    if not on_final and terminates(gaps[gaps.terminated]):
        return gaps, following(flagged)[:-1]
    if on_final is None:
        # A file with actions or rewards has a row for each step, and is read as `--data` reads it.
        on_final = recording.actions is None and "rewards" not in recording.others
    if on_final:
        return _flags_moved_back(rows, flagged), flagged[:-1]
    n = len(rows) - 1 + int(rows.terminated[-1])
    return _without_successors(rows, flagged)[:n], (flagged & ~rows.terminated)[:n]


def _flags_moved_back(rows: Transitions, final: Bools) -> Transitions:
    """The gaps, each with the flags that stand beside its second frame."""

    def of_gaps(column: Array) -> Array:
        # No step sets out from a final frame, so a reward beside one is that of the step into it.
        return column[1:] if column[final].any() else column[:-1]

    return replace(
        rows[:-1],
        terminated=rows.terminated[1:] & ~final[:-1],
        truncated=rows.truncated[1:],
        rewards=of_gaps(rows.rewards),
        success=None if rows.success is None else of_gaps(rows.success),
    )


def _without_successors(rows: Transitions, lost: Bools) -> Transitions:
    successors = rows.next_observations.copy()
    successors[lost] = rows.observations[lost]
    return replace(rows, next_observations=successors, successor_known=rows.has_successor() & ~lost)
