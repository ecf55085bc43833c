"""A controller's learning curves and diagnostics, and its (f, g) over a plane of states."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...agents.control.agent import ControlAgent
from ...contracts.arrays import Array, Floats
from ...envs.transitions import Transitions
from ..runs.run import Run

_SIDE = 120
"""Points along each axis of the plane on which f and g are drawn."""
_CURVES = {
    "exploring_return": "Return while exploring",
    "relative_value_gap": "mean |Q − Q̄| / mean |Q|",
    "reward_error": "Reward error, mean |r − R̄|",
    "transition_error": "Transition error / mean move",
}


@dataclass(frozen=True)
class Plane:
    """A grid over a state space of two dimensions."""

    rows: Array
    """`[side², *shape]` `Codec` rows, with the horizontal axis varying fastest."""
    extent: tuple[float, float, float, float]
    labels: tuple[str, str]


def draw(agent: ControlAgent, run: Run) -> None:
    if (figure := curves(run.history)) is not None:
        run.picture("learning", figure)
    if agent.networks.image is None or agent.experience is None:
        return
    if (plane := plane_of(agent.experience.observations)) is not None:
        run.picture("homomorphism", homomorphism_maps(agent, plane))


def curves(history: list[dict[str, float]]) -> Figure | None:
    points = {
        title: [(row["control/updates"], row[key]) for row in history if key in row]
        for key, title in ((f"control/{name}", title) for name, title in _CURVES.items())
    }
    if not (drawn := {title: pairs for title, pairs in points.items() if pairs}):
        return None
    figure = Figure(figsize=(3.6 * len(drawn), 3.2), layout="constrained")
    for axes, title in zip(figure.subplots(1, len(drawn), squeeze=False)[0], drawn, strict=True):
        rounds, values = np.transpose(drawn[title])
        axes.plot(rounds, values)
        is_error = title != _CURVES["exploring_return"] and values.min() > 0
        axes.set(title=title, xlabel="steps of each env", yscale="log" if is_error else "linear")
        axes.grid(alpha=0.3)
    return figure


def plane_of(rows: Array) -> Plane | None:
    """The plane that observations lie on: two numbers, or a cosine, a sine and one more."""
    if rows.ndim != 2 or rows.shape[1] not in (2, 3) or rows.dtype.kind != "f":
        return None
    low, high = rows.min(axis=0), rows.max(axis=0)
    if (low == high).any():
        return None
    if rows.shape[1] == 2:
        extent = (low[1], high[1], low[0], high[0])
        return Plane(np.stack(_grid(extent)[::-1], 1), extent, ("observation 1", "observation 0"))
    for cosine, sine in combinations(range(3), 2):
        if np.allclose(np.hypot(rows[:, cosine], rows[:, sine]), 1, atol=1e-3):
            other = 3 - cosine - sine
            reach = max(-low[other], high[other])
            angle, speed = _grid(extent := (-np.pi, np.pi, -reach, reach))
            grid = np.empty((len(angle), 3))
            grid[:, [cosine, sine, other]] = np.stack([np.cos(angle), np.sin(angle), speed], 1)
            return Plane(grid, extent, ("θ", "ω"))
    return None


def homomorphism_maps(agent: ControlAgent, plane: Plane) -> Figure:
    """f's two principal components, the image of the largest action, and the value gap."""
    states = agent.encode(plane.rows)
    centred = np.pad(states - states.mean(axis=0), ((0, 0), (0, 1)))
    components = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    networks = agent.networks
    largest = networks.actions.to_env(np.ones((len(states), networks.actions.size)))
    chosen = networks.actions.to_env(networks.policy(plane.rows))
    found = agent.diagnose(Transitions.of(plane.rows, chosen, plane.rows))
    panels = {
        "Abstract state f(s), first component": (components[:, 0], "viridis"),
        "Abstract state f(s), second component": (components[:, 1], "viridis"),
        "First axis of g(s, largest a)": (agent.encode_action(plane.rows, largest)[:, 0], "RdBu"),
        "|Q − Q̄| at the actor's action": (abs(found.values - found.abstract_values), "magma"),
    }
    figure = Figure(figsize=(9, 7), layout="constrained")
    for axes, (title, (values, colours)) in zip(
        figure.subplots(2, 2).flat, panels.items(), strict=True
    ):
        _draw_map(axes, plane, values, colours)
        axes.set_title(title)
    return figure


def _draw_map(axes: Axes, plane: Plane, values: Floats, colours: str) -> None:
    image = axes.imshow(
        values.reshape(_SIDE, _SIDE), colours, origin="lower", extent=plane.extent, aspect="auto"
    )
    if colours == "RdBu":
        image.set_clim(-1, 1)
    axes.figure.colorbar(image, ax=axes)
    axes.set(xlabel=plane.labels[0], ylabel=plane.labels[1])


def _grid(extent: tuple[float, float, float, float]) -> list[Floats]:
    axes = np.meshgrid(np.linspace(*extent[:2], _SIDE), np.linspace(*extent[2:], _SIDE))
    return [axis.ravel() for axis in axes]
