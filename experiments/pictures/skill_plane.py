"""The plane in which skills are drawn: learned states, a grid, coordinates or a projection."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from ...contracts.arrays import Array, Bools, Floats, Ints
from ...skills.features import BINS, Feature
from .maps import grid_cells
from .state_graph import StateGraph

_MOST_COORDINATES = 64
"""In a longer vector no two columns say much, so principal components are drawn."""
_MOST_FITTED = 1000
"""Observations from which the plane is fitted, which bounds the time."""


@dataclass(frozen=True)
class Plane:
    points: Callable[[Array], Floats]
    """`Codec` rows → `[n, 2]`: x and y."""
    edges: tuple[Floats, Floats]
    """The borders of the cells along x and along y."""
    names: tuple[str, str]
    floor: Bools | None = None
    """`[row, column]` on a grid: the cells that were ever seen."""
    graph: StateGraph | None = None
    """The learned states, if they are drawn in place of the observations."""

    @property
    def extent(self) -> tuple[float, float, float, float]:
        x, y = self.edges
        return (x[0], x[-1], y[0], y[-1]) if self.floor is None else (x[0], x[-1], y[-1], y[0])

    def density(self, rows: Array, weights: Floats | None = None) -> Floats:
        """`[y, x]`, top row first: the share of rows in each cell; NaN off a grid's floor."""
        x, y = self.points(rows).T
        counts: Floats = np.histogram2d(x, y, self.edges, weights=weights)[0].T
        counts /= max(counts.sum(), 1e-12)
        return counts[::-1] if self.floor is None else np.where(self.floor, counts, np.nan)

    def dress(self, axes: Axes) -> None:
        """Limits, labels and, on a grid, grey for the cells that were never seen."""
        if self.floor is not None:
            axes.imshow(self.floor, cmap="gray", vmin=-2, vmax=1, zorder=0)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(integer=True))
        if self.graph:
            self.graph.draw_moves(axes)
            self.graph.draw_states(axes, "0.93")
        axes.set(xlim=self.extent[:2], ylim=self.extent[2:])
        axes.set(xlabel=self.names[0], ylabel=self.names[1])


def plane_for(feature: Feature, seen: Array, traces: list[Array]) -> Plane:
    """A plane that holds all the rows `seen`. `traces` are trajectories among them."""
    codec = feature.codec
    if (grid := grid_cells(codec, seen)) is not None:
        return _on_grid(lambda rows: (grid_cells(codec, rows) or grid)[0], seen, ("column", "row"))
    if isinstance(space := codec.space, spaces.Discrete):
        side = _row_length(int(space.n), traces)
        names = (f"observation mod {side}", f"observation div {side}")
        return _on_grid(lambda rows: np.stack(np.divmod(rows - space.start, side), 1), seen, names)
    points, names = _coordinates(feature, seen)
    low, high = points(seen).min(axis=0), points(seen).max(axis=0)
    if isinstance(codec.space, spaces.Box) and codec.shape == (2,) and codec.space.is_bounded():
        low, high = codec.space.low, codec.space.high
    x, y = np.linspace(low - 0.5 * (low == high), high + 0.5 * (low == high), BINS + 1).T
    return Plane(points, (x, y), names)


def plane_of_states(graph: StateGraph) -> Plane:
    low, high = np.nanmin(graph.places, axis=0) - 0.75, np.nanmax(graph.places, axis=0) + 0.75
    x, y = np.column_stack([low, high])
    return Plane(graph.points, (x, y), ("", ""), graph=graph)


def _row_length(n_ids: int, traces: list[Array]) -> int:
    """Where to fold ids. On a grid they step by one or by a row; other worlds get a square."""
    strides = np.concatenate([np.abs(np.diff(trace.astype(int))) for trace in traces])
    rows = strides[(strides > 1) & (n_ids % np.maximum(strides, 1) == 0)]
    if len(rows) and 1 in strides:
        return int(np.bincount(rows).argmax())
    return math.isqrt(n_ids - 1) + 1


def _on_grid(cells: Callable[[Array], Ints], seen: Array, names: tuple[str, str]) -> Plane:
    floor = np.zeros(cells(seen).max(axis=0) + 1 + (cells(seen).min(axis=0) > 0), bool)
    floor[tuple(cells(seen).T)] = True
    edges = (np.arange(floor.shape[1] + 1) - 0.5, np.arange(floor.shape[0] + 1) - 0.5)
    return Plane(lambda rows: cells(rows)[:, ::-1].astype(float), edges, names, floor)


def _coordinates(
    feature: Feature, seen: Array
) -> tuple[Callable[[Array], Floats], tuple[str, str]]:
    def flat(rows: Array) -> Floats:
        return rows.reshape(len(rows), -1)[:, feature.columns].astype(float)

    if feature.given is None and len(feature.codec.shape) == 3:
        return _moving_part(seen), ("pixels from the left", "pixels from the bottom")
    if len(feature.columns) == 1:
        return lambda rows: flat(rows).repeat(2, axis=1), ("observation", "observation")
    if len(feature.columns) <= _MOST_COORDINATES:
        first, second = (f"observation[{column}]" for column in feature.columns[:2])
        return lambda rows: flat(rows)[:, :2], (first, second)
    sample = flat(seen[:: -(-len(seen) // _MOST_FITTED)])
    centre = sample.mean(axis=0)
    mixes = np.linalg.eigh((sample - centre) @ (sample - centre).T)[1][:, ::-1][:, :2]
    axes = (sample - centre).T @ mixes
    axes /= np.maximum(np.linalg.norm(axes, axis=0), 1e-12)
    return lambda rows: (flat(rows) - centre) @ axes, ("first component", "second component")


def _moving_part(seen: Array) -> Callable[[Array], Floats]:
    """Images → the centre of what differs from the backdrop, which is each pixel's median."""
    distinct = {image.tobytes(): image for image in seen[:: -(-len(seen) // _MOST_FITTED)]}
    backdrop = np.median(list(distinct.values()), axis=0)
    channels = 0 if backdrop.shape[0] in (1, 3, 4) and backdrop.shape[2] > 4 else 2

    def centre(image: Array) -> tuple[float, float]:
        change = ((image - backdrop) ** 2).sum(axis=channels) + 1e-12
        row, column = ndimage.center_of_mass(change)
        return column + 0.5, len(change) - row - 0.5

    return lambda rows: np.array([centre(image) for image in rows])
