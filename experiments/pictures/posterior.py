"""The multi-step inverse model of one start and goal, as its horizon grows."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...agents.planner.agent import PlannerAgent
from ...contracts.arrays import Floats, Ints, Observation
from ...contracts.cells import UNSEEN
from ...contracts.errors import InvmdpError
from ...envs.grid_formats import grid_of
from .maps import grid_cells

_SPARE_STEPS = (0, 4, 16, 48)
"""Beyond the least horizon. They are even, so that a periodic world has a way for each."""
_DRAWS = 1000
_MOST_STATES = 30_000
"""For one horizon. With the next limit, it keeps the picture to a fraction of a second."""
_LONGEST_HORIZON = 400
_FAINTEST = 0.02
"""A cell that fewer of the ways pass gets no arrow."""
_MOST_ARROWS_SIDE = 32
_FLOOR, _WALL, _OBJECT = range(3)


class _Ways(NamedTuple):
    horizon: int
    first_action: Floats
    """`[k]`: the share of the draws that begin with each."""
    actions: range
    cells: Ints | None
    """`[draws, horizon + 1, 2]`: row and column, if the observation tells them."""


def posterior_figure(agent: PlannerAgent, observation: Observation) -> Figure | None:
    """For each horizon, where the ways to the goal pass and how they begin.

    There is none if the ways are too many to draw quickly, or none is known.
    """
    background, found = _background(agent, observation), []
    with suppress(InvmdpError):
        least = agent.navigator.at_horizon(observation, agent.goal, None, _MOST_STATES).horizon
        for spare in _SPARE_STEPS if 0 < least <= _LONGEST_HORIZON else ():
            found.append(_ways(agent, observation, least + spare))
    if not found:
        return None
    if found[0].cells is None:
        background = None
    figure = Figure(figsize=(max(3 * len(found), 7), 3 if background is None else 5.2))
    figure.suptitle(f"{_DRAWS:,} draws from p(a₁…aᵢ | s, g): random play that ends at the goal")
    width = 0.9 / len(found)
    for column, ways in enumerate(found):
        left, title = 0.08 + column * width, f"i = {ways.horizon}" + " (the least)" * (not column)
        bars = figure.add_axes((left, 0.17, 0.88 * width, 0.6))
        _draw_first_action(bars, ways, labelled=not column)
        if background is None or ways.cells is None:
            bars.set_title(title, y=1)
            continue
        bars.set_position((left, 0.09, 0.88 * width, 0.17))
        axes = figure.add_axes((left, 0.31, 0.88 * width, 0.53))
        _draw_ways(axes, ways.cells, background)
        axes.set_title(title, y=1)
    if background is not None:
        legend = "Bluer: more of the ways pass. Arrow: their mean move. ● start, ★ goal, □ object"
        figure.text(0.5, 0.905, legend, ha="center")
    return figure


def _ways(agent: PlannerAgent, observation: Observation, horizon: int) -> _Ways:
    query = agent.navigator.at_horizon(observation, agent.goal, horizon, _MOST_STATES)
    actions, states = query.sample_paths(_DRAWS, np.random.default_rng(0))
    first_action = np.bincount(actions[:, 0], minlength=len(query.actions)) / _DRAWS
    if (world := agent.world) is None:
        return _Ways(horizon, first_action, query.actions, query.shown(states)[..., :2])
    grid = grid_cells(world.abstraction.codec, world.rows())
    return _Ways(horizon, first_action, query.actions, grid and grid[0][query.shown(states)])


def _background(agent: PlannerAgent, observation: Observation) -> Ints | None:
    """`[row, column]`: floor, wall or object. The commonest kind of thing is taken for wall."""
    grid = grid_of(agent.navigator.spaces[0])
    if grid and (agent.world is None or grid.position_key):
        if (state := grid.read(observation)).egocentric:
            return None
        kinds = state.cells[..., 0]
        filled = (state.cells != grid.empty).any(axis=-1) & (kinds != UNSEEN)
        values, counts = np.unique(kinds[filled], return_counts=True)
        wall = np.isin(kinds, values[np.argsort(counts)[-1:]])
        return np.where(filled, np.where(wall, _WALL, _OBJECT), _FLOOR)
    world = agent.world
    if world is None or (found := grid_cells(world.abstraction.codec, world.rows())) is None:
        return None
    background = np.full(found[1], _WALL)
    background[tuple(found[0].T)] = _FLOOR
    return background


def _draw_first_action(axes: Axes, ways: _Ways, labelled: bool) -> None:
    actions = ways.actions
    axes.stairs(ways.first_action, np.arange(actions.start, actions.stop + 1) - 0.5, fill=True)
    ticks = actions[:: 1 + len(actions) // 10]
    axes.set(ylim=(0, 1), xlabel="first action", xticks=ticks, yticks=[0, 1] if labelled else [])
    axes.set_ylabel("share of draws" if labelled else "")


def _draw_ways(axes: Axes, cells: Ints, background: Ints) -> None:
    shape, size = background.shape, background.size
    places = np.ravel_multi_index((cells[..., 0], cells[..., 1]), shape)
    passes = np.unique(places + size * np.arange(len(places))[:, None]) % size
    share = (np.bincount(passes, minlength=size) / len(places)).reshape(shape)
    ground = np.where(background == _WALL, 0.62, 1.0)[..., None]
    tint = np.sqrt(share)[..., None]
    axes.imshow(ground * (1 - tint) + tint * (0.25, 0.6, 0.95), interpolation="nearest")
    axes.set(xticks=[], yticks=[])
    square = {"markersize": 130 / max(shape), "fillstyle": "none", "color": "firebrick"}
    axes.plot(*np.nonzero(background == _OBJECT)[::-1], "s", **square)
    if max(shape) <= _MOST_ARROWS_SIDE:
        moves = np.diff(cells, axis=1).reshape(-1, 2)
        leaving = places[:, :-1].ravel()
        count = np.bincount(leaving, moves.any(axis=1), size)
        shown = np.flatnonzero((share.ravel() >= _FAINTEST) & (count > 0))
        down, across = (np.bincount(leaving, part, size)[shown] / count[shown] for part in moves.T)
        rows, columns = np.divmod(shown, shape[1])
        style: dict[str, Any] = {"angles": "xy", "units": "xy", "scale_units": "xy", "pivot": "mid"}
        axes.quiver(columns, rows, across, down, scale=1.4, width=0.08, **style)
    axes.plot(*cells[0, 0, ::-1], "o", color="darkorange", markeredgecolor="black")
    ends = np.unique(cells[:, -1], axis=0)
    axes.plot(*ends.T[::-1], "*", color="gold", markeredgecolor="black", markersize=13)
