"""The latent graph of an EX-BMDP encoder, and what the encoder attends to."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from ...agents.abstraction.agent import AbstractionAgent
from ...contracts.arrays import Array, Floats, Ints
from ...envs.spaces import channels_first, is_image
from ...models.abstraction.exbmdp.controlled_states import ControlledStates
from ...models.abstraction.exbmdp.encoders import TableEncoder
from ...models.inverse.transition_counts import TransitionCounts
from ..runs.run import Run

_MOST_STATES = 200
"""A graph with more nodes cannot be read."""
_LEAST_SHARE = 0.2
"""An arrow is drawn for an outcome that has this share of its action's tries."""


def draw(agent: AbstractionAgent, run: Run) -> None:
    if isinstance(states := agent.abstraction, ControlledStates):
        run.picture("latent_graph", latent_graph(agent.world.counts, states.check.verdict))
        run.picture("attention", attention(states))


def latent_graph(counts: TransitionCounts, verdict: str) -> Figure:
    """States laid out by their distances, with an arrow in each action's colour."""
    visits = np.bincount(counts.successor, counts.count, counts.n_states) + counts.starts
    shown = np.sort(np.argsort(-visits, kind="stable")[:_MOST_STATES])
    sources, actions, targets = _usual_moves(counts, shown)
    places = _layout(sources, targets, len(shown))
    figure = Figure(figsize=(8, 7.5), layout="constrained")
    axes, colours = figure.subplots(), colormaps["tab10"](np.arange(counts.n_actions) % 10)
    for source, action, target in zip(sources, actions, targets, strict=True):
        bend = 0.1 + 0.25 * action / counts.n_actions
        axes.add_patch(_arrow(places[source], places[target], bend, tuple(colours[action])))
    size = 170 if len(shown) < 100 else 110
    axes.scatter(places[:, 0], places[:, 1], size, c="0.93", edgecolors="0.4", zorder=3)
    for state, (x, y) in zip(shown, places, strict=True):
        axes.text(x, y, str(state), ha="center", va="center", fontsize=6, zorder=4)
    part = "" if len(shown) == counts.n_states else f", the {len(shown)} most visited shown"
    axes.set(title=f"Latent states: {counts.n_states:,} ({verdict}{part})", aspect="equal")
    axes.set_axis_off()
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


def _usual_moves(counts: TransitionCounts, shown: Ints) -> tuple[Ints, Ints, Ints]:
    """Source, action and target of each arrow, with states as positions in `shown`."""
    tries = counts.by_state_and_action(counts.count)[counts.state, counts.action]
    kept = (counts.action >= 0) & (counts.count >= _LEAST_SHARE * tries)
    kept &= (counts.state != counts.successor) & np.isin(
        [counts.state, counts.successor], shown
    ).all(0)
    ends = np.searchsorted(shown, [counts.state[kept], counts.successor[kept]])
    return ends[0], counts.action[kept], ends[1]


def _layout(sources: Ints, targets: Ints, n: int) -> Floats:
    """`[n, 2]`: classical scaling of the graph's distances, then stress majorisation."""
    graph = sparse.csr_array((np.ones(len(sources)), (sources, targets)), (n, n))
    steps = shortest_path(graph, directed=False, unweighted=True)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() + 1
    centred = (np.eye(n) - 1 / n) @ steps**2 @ (np.eye(n) - 1 / n)
    values, vectors = np.linalg.eigh(centred)
    places = np.random.default_rng(0).normal(0, 0.05, (n, 2))
    places[:, :n] += vectors[:, :2] * np.sqrt(abs(values[:2]) / 2)
    weights = (1 - np.eye(n)) / np.maximum(steps, 1) ** 2
    spread = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(200):
        gaps = np.linalg.norm(places[:, None] - places, axis=2)
        pulls = weights * steps / np.maximum(gaps, 1e-9)
        places = spread @ (np.diag(pulls.sum(axis=1)) - pulls) @ places
    return places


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
