"""Which states a homomorphism merges."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...agents.abstraction.agent import AbstractionAgent
from ...contracts.arrays import Ints
from ...models.abstraction.homomorphism import Homomorphism
from ...planners.tabular.world import World
from ..runs.run import Run
from .maps import grid_cells

_MOST_LABELLED_SIDE = 25
"""On a wider grid, a cell is too small for a number."""
_UNSEEN, _ALONE = (0.3, 0.32, 0.36), (1.0, 1.0, 1.0)


def draw(agent: AbstractionAgent, run: Run) -> None:
    if agent.homomorphism is not None:
        run.picture("image", image_figure(agent.world, agent.homomorphism, agent.preserves))


def image_figure(world: World, homomorphism: Homomorphism, preserves: str) -> Figure:
    """The sizes of the image's states and, on a grid, which cells go together."""
    f = homomorphism.state_map
    sizes = np.bincount(f[f >= 0])
    grid = grid_cells(world.abstraction.codec, world.rows())
    figure = Figure(figsize=(6.5, 4.5) if grid is None else (10, 5.5), layout="constrained")
    title = f"{sizes.sum():,} states → {len(sizes):,}, preserving {preserves}"
    figure.suptitle(title, parse_math=False, wrap=True)
    if grid is None:
        _draw_sizes(figure.subplots(), sizes)
        return figure
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_cells(left, _first_shown(world, f, *grid), sizes, homomorphism)
    _draw_sizes(right, sizes)
    return figure


def _first_shown(world: World, f: Ints, cells: Ints, shape: tuple[int, int]) -> Ints:
    """`[row, column]`: the image state in which each cell is first reached, or −1."""
    order = np.argsort(world.dynamics.distances_from(world.starts > 0)[0], kind="stable")
    places, first = np.unique(np.ravel_multi_index(tuple(cells[order].T), shape), return_index=True)
    shown = np.full(shape, -1)
    shown.flat[places] = f[order[first]]
    return shown


def _draw_cells(axes: Axes, shown: Ints, sizes: Ints, homomorphism: Homomorphism) -> None:
    # Steps of the golden ratio round the hue circle keep neighbouring ids apart.
    colours = 0.45 + 0.55 * colormaps["hsv"](np.arange(len(sizes)) * 0.618034 % 1)[:, :3]
    colours[sizes == 1] = _ALONE
    axes.imshow(np.vstack([colours, _UNSEEN])[shown], interpolation="nearest")
    title = "Image state on first reaching each cell\n(white: merged with no other; ★: goal)"
    axes.set(title=title, xlabel="column", ylabel="row")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    if max(shown.shape) <= _MOST_LABELLED_SIDE:
        size = min(11, 130 / max(shown.shape))
        for row, column in np.argwhere(shown >= 0):
            state = shown[row, column]
            text = "★" if homomorphism.image.goal[state] else str(state)
            axes.text(column, row, text, ha="center", va="center", fontsize=size)


def _draw_sizes(axes: Axes, sizes: Ints) -> None:
    distinct, counts = np.unique(sizes, return_counts=True)
    bars = axes.bar(range(len(distinct)), counts, tick_label=distinct.astype(str))
    axes.bar_label(bars)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="states merged into one", ylabel="image states")
