"""The map of empowerment."""

import numpy as np
from matplotlib.figure import Figure

from ...agents.skills.settings import Table
from ...skills.empowerment import empowerment
from .maps import draw_cells, grid_cells

_MOST_POINTS = 300
"""States that a scatter plot samples: each costs a capacity, and more would overlap."""


def empowerment_map(table: Table, horizon: int, closed_loop: bool) -> Figure:
    """By cell on a grid, in the state that first reaches it; else by distance from a start."""
    world = table.world
    distances = world.dynamics.distances_from(world.starts > 0)[0]
    states = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
    if (grid := grid_cells(world.abstraction.codec, world.rows()[states])) is None:
        states = states[:: -(-len(states) // _MOST_POINTS)]
    else:
        cells, first = np.unique(grid[0], axis=0, return_index=True)
        states = states[first]
    found = empowerment(world.dynamics, horizon, states, closed_loop, table.outcomes)
    figure = Figure(figsize=(6.5, 5.4), layout="constrained")
    axes = figure.subplots()
    if grid is None:
        axes.scatter(distances[states], found.bits, alpha=0.6)
        axes.set(xlabel="steps from a start", ylabel="bits")
    else:
        values = np.full(grid[1], np.nan)
        values[tuple(cells.T)] = found.bits
        draw_cells(axes, values, "bits")
    bounded = int((~found.exact).sum())
    kind = f"a lower bound in {bounded} of {len(states)} states" if bounded else "exact"
    loop = "Closed" if closed_loop else "Open"
    axes.set_title(
        f"{loop}-loop empowerment at horizon {horizon}\nunder the inferred model: {kind}"
    )
    return figure
