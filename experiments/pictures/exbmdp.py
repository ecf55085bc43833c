"""The latent graph of an EX-BMDP encoder, and what the encoder attends to."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from ...agents.abstraction.agent import AbstractionAgent
from ...contracts.arrays import Array, Floats
from ...envs.spaces import channels_first, is_image
from ...models.abstraction.exbmdp.controlled_states import ControlledStates
from ...models.abstraction.exbmdp.encoders import TableEncoder
from ..runs.run import Run
from .state_graph import StateGraph


def draw(agent: AbstractionAgent, run: Run) -> None:
    states, graph = agent.abstraction, StateGraph.of(agent.world)
    if isinstance(states, ControlledStates) and graph:
        run.picture("latent_graph", latent_graph(graph, states.check.verdict))
        run.picture("attention", attention(states))


def latent_graph(graph: StateGraph, verdict: str) -> Figure:
    """The states by number, with an arrow in each action's colour."""
    places, (sources, actions, targets) = graph.places, graph.moves
    n_states, k = graph.abstraction.n_states, graph.abstraction.n_actions
    figure = Figure(figsize=(8, 7.5), layout="constrained")
    axes, colours = figure.subplots(), colormaps["tab10"](np.arange(k) % 10)
    for source, action, target in zip(sources, actions, targets, strict=True):
        bend = 0.1 + 0.25 * action / k
        axes.add_patch(_arrow(places[source], places[target], bend, tuple(colours[action])))
    graph.draw_states(axes, "0.93")
    for state in graph.shown:
        x, y = places[state]
        axes.text(x, y, str(state), ha="center", va="center", fontsize=6, zorder=4)
    part = "" if len(graph.shown) == n_states else f", the {len(graph.shown)} most visited shown"
    axes.set_title(f"Latent states: {n_states:,} ({verdict}{part})")
    if len(moving := np.unique(actions)[:10]):
        keys = [Line2D([], [], color=colours[a], label=f"action {a}") for a in moving]
        figure.legend(
            handles=keys, loc="outside lower center", ncols=5, title="moves that leave a state"
        )
    return figure


def _arrow(start: Floats, end: Floats, bend: float, colour: tuple[float, ...]) -> FancyArrowPatch:
    ends = (start[0], start[1]), (end[0], end[1])
    arrow = FancyArrowPatch(*ends, arrowstyle="-|>", mutation_scale=8, shrinkA=7, shrinkB=7)
    arrow.set(connectionstyle=f"arc3,rad={bend}", color=colour, linewidth=0.9)
    return arrow


def attention(states: ControlledStates) -> Figure:
    """An observation above how far each of its entries moves the code; for a table, the table."""
    figure, pull = Figure(figsize=(9, 4.5), layout="constrained"), states.summary.attention
    if isinstance(states.encoder, TableEncoder) or pull is None:
        _draw_table(figure.subplots(), states)
        return figure
    example, pull = states.examples()[0], pull / max(float(pull.max()), 1e-12)
    if is_image(states.codec.space):
        example, pull = _picture(example).astype(float), _picture(pull).max(axis=2)
        seen, heeded = figure.subplots(*((2, 1) if pull.shape[1] > 2 * len(pull) else (1, 2)))
        shades = (example - example.min()) / max(np.ptp(example), 1e-12)
        seen.imshow(shades if shades.shape[2] == 3 else shades.mean(axis=2), cmap="gray")
        heat = heeded.imshow(pull, cmap="magma", vmin=0, vmax=1)
        figure.colorbar(heat, ax=[seen, heeded], shrink=0.6)
    else:
        seen, heeded = figure.subplots(2, 1, sharex=True)
        for axes, values in ((seen, example), (heeded, pull)):
            axes.stairs(values.ravel(), np.arange(values.size + 1) - 0.5, fill=True)
        heeded.set(xlabel="entry of the observation", ylabel="share of the largest")
    seen.set_title("An observation")
    heeded.set_title(f"How far each entry moves the {states.encoder.kind} encoder's code")
    return figure


def _picture(image: Array) -> Array:
    """`[row, column, channel]`."""
    return image.transpose(1, 2, 0) if channels_first(image.shape) else np.atleast_3d(image)


def _draw_table(axes: Axes, states: ControlledStates) -> None:
    assert isinstance(states.encoder, TableEncoder)
    rows, labels = states.encoder.observations.examples(), states.encoder.states
    named = rows.ndim == 1
    axes.scatter(rows if named else np.arange(len(rows)), labels, s=max(2, 60 - len(rows) // 5))
    axes.set(xlabel="observation" + ("" if named else ", in order of first sight"), ylabel="state")
    axes.set_title(f"Observations: {len(rows):,}; states: {states.n_states:,}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
