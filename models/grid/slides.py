"""A slide, as on ice, taken apart into moves of one cell. Each but the last repeats its action.

Rules then learn where a slide goes on and where it stops, whatever its length.
"""

import numpy as np

from .percept import Percept


def slide_length(before: Percept, after: Percept) -> int:
    """How many cells the agent moved, if that was along a row or a column, and otherwise 0."""
    (row, column, _), (last_row, last_column, _) = map(
        before.frame.place, (before.pose, after.pose)
    )
    straight = (row == last_row or column == last_column) and not before.egocentric
    return abs(last_row - row + last_column - column) * straight


def stops_along(before: Percept, after: Percept) -> list[Percept]:
    """The percepts between two. A cell on the way changes when entered, and others at the end."""
    length, stops = slide_length(before, after), []
    stride = ((after.pose >> 2) - (before.pose >> 2)) // max(length, 1)
    scene, last = np.frombuffer(before.scene, np.int32).copy(), np.frombuffer(after.scene, np.int32)
    for number in range(1, length):
        pose = before.pose + 4 * number * stride
        scene[pose >> 2] = last[pose >> 2]
        stops.append(before._replace(scene=scene.tobytes(), pose=pose))
    return stops
