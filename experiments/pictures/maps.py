"""Values over states, drawn on the grid where observations say which cell the agent is in."""

import numpy as np
from gymnasium import spaces
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...contracts.arrays import Array, Floats, Ints
from ...envs.codec import Codec
from ...envs.grid_formats import grid_of

_MOST_LABELLED_SIDE = 20
"""On a wider grid, a cell is too small for a number."""


def grid_cells(codec: Codec, rows: Array) -> tuple[Ints, tuple[int, int]] | None:
    """Each row's (row, column) and the grid's shape, or `None` if this is no grid."""
    space = codec.space
    if (grid := grid_of(space)) and grid.position_key:
        pose = next(leaf for leaf in codec.leaves if leaf.path == (grid.position_key,))
        space, rows = pose.space, rows[:, pose.columns]
    elif space.shape != (2,):
        return None
    if not isinstance(space, spaces.MultiDiscrete):
        return None
    return (rows[:, :2] - space.start[:2]).astype(int), (int(space.nvec[0]), int(space.nvec[1]))


def draw_cells(axes: Axes, values: Floats, label: str) -> None:
    """A heat map of `[row, column]` values; cells with no finite value are grey."""
    shown = np.ma.masked_invalid(values)
    axes.set_facecolor("0.85")
    image = axes.imshow(shown, cmap="viridis")
    axes.figure.colorbar(image, ax=axes, label=label, shrink=0.85)
    axes.set(xlabel="column", ylabel="row")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    if max(values.shape) <= _MOST_LABELLED_SIDE:
        for row, column in np.argwhere(np.isfinite(values)):
            value = values[row, column]
            colour = "black" if np.greater(image.norm(value), 0.6) else "white"
            text = f"{value:.3g}" if value < 10 else f"{value:.0f}"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=7)


def distance_map(codec: Codec, rows: Array, to_goal: Floats) -> Figure:
    """Steps to the goal: by cell on a grid, and otherwise as a histogram over the states.

    Where a cell has several states, as with headings, keys and doors, it shows the best.
    """
    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.subplots()
    if (grid := grid_cells(codec, rows)) is None:
        steps = to_goal[np.isfinite(to_goal)]
        axes.hist(steps, bins=min(int(steps.max(initial=0)) + 1, 60))
        axes.set(title="Distance to the goal", xlabel="expected steps", ylabel="states")
        return figure
    cells, shape = grid
    values = np.full(shape, np.inf)
    np.minimum.at(values, tuple(cells.T), to_goal)
    draw_cells(axes, values, "expected steps")
    axes.set_title("Distance to the goal, from each cell's best state")
    return figure
