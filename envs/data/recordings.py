"""Reading frames that are to be labelled. A model, not a guess, says which gaps are moves."""

from dataclasses import replace

import numpy as np

from ...contracts.errors import InvmdpError
from ..grid_formats import grid_of
from ..spaces import Space
from ..transitions import Transitions
from .conform import as_recorded
from .files import DataLike, blaming, read_recording


def load_frames(
    data: DataLike, observation_space: Space, action_space: Space, any_size: bool
) -> tuple[Transitions, Space, bool]:
    """One row for each gap, in the file's order; their space; and whether timeouts are flagged.

    Without next_observations, a row that ends an episode has no known successor.

    Args:
        any_size: A grid may have the size that its file declares.
    """
    with blaming(data):
        recording = read_recording(data)
        if any_size and recording.spaces and grid_of(recording.spaces[0]):
            observation_space = recording.spaces[0]
        rows = as_recorded(recording, observation_space, action_space)
        if recording.next_observations is None:
            following, known = (
                np.roll(rows.observations, -1, 0),
                ~(rows.terminated | rows.truncated),
            )
            rows = replace(rows, next_observations=following, successor_known=known)[:-1]
        if not len(rows):
            raise InvmdpError("it holds one frame; give at least two")
    return rows, observation_space, "truncated" in recording.others
