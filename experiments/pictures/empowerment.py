"""The map of empowerment."""

import numpy as np
from matplotlib.figure import Figure

from ...agents.skills.settings import Table
from ...skills.empowerment import empowerment
from .maps import draw_cells, grid_cells
from .state_graph import StateGraph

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
    bounded = int((~found.exact).sum())
    kind = f"a lower bound in {bounded} of {len(states)} states" if bounded else "exact"
    loop = "Closed" if closed_loop else "Open"
    title = f"{loop}-loop empowerment at horizon {horizon}\nunder the inferred model: {kind}"
    if grid is None and (graph := StateGraph.of(world)):
        bits = np.full(world.dynamics.n_states, np.nan)
        bits[states] = found.bits
        return graph.heat_map(bits, "bits", title)
    figure = Figure(figsize=(6.5, 5.4), layout="constrained")
    axes = figure.subplots()
    if grid is None:
        axes.scatter(distances[states], found.bits, alpha=0.6)
        axes.set(xlabel="steps from a start", ylabel="bits")
    else:
        values = np.full(grid[1], np.nan)
        values[tuple(cells.T)] = found.bits
        draw_cells(axes, values, "bits")
    axes.set_title(title)
    return figure
