"""Learned states as a graph, on which plans and skills are drawn in place of the observations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from ...contracts.arrays import Array, Floats, Ints
from ...models.abstraction.exbmdp.controlled_states import ControlledStates
from ...planners.tabular.world import World

_MOST_STATES = 400
"""A graph with more nodes cannot be read."""
_LEAST_SHARE = 0.2
"""A move is drawn if it has this share of its action's tries."""


@dataclass(frozen=True)
class StateGraph:
    abstraction: ControlledStates
    shown: Ints
    """The most visited states."""
    places: Floats
    """`[n_states + 1, 2]`: NaN for a state that is not shown, and in the last row for none."""
    moves: Ints
    """`[3, m]`: the source, action and target of each usual move that leaves a state."""

    @classmethod
    def of(cls, world: World | None) -> "StateGraph | None":
        """`None` unless the world's states were picked out from among distractors."""
        if world is None or not isinstance(world.abstraction, ControlledStates):
            return None
        counts = world.counts
        visits = np.bincount(counts.successor, counts.count, counts.n_states) + counts.starts
        shown = np.sort(np.argsort(-visits, kind="stable")[:_MOST_STATES])
        moves = np.stack([counts.state, counts.action, counts.successor])
        tries = counts.by_state_and_action(counts.count)[counts.state, counts.action]
        usual = (counts.action >= 0) & (counts.count >= _LEAST_SHARE * tries)
        moves = moves[:, usual & (moves[0] != moves[2]) & np.isin(moves[::2], shown).all(axis=0)]
        places, ends = np.full((counts.n_states + 1, 2), np.nan), np.searchsorted(shown, moves[::2])
        places[shown] = _layout(ends[0], ends[1], len(shown))
        return cls(world.abstraction, shown, places, moves)

    def points(self, rows: Array) -> Floats:
        """`Codec` rows → the places of their states."""
        return self.places[self.abstraction.encode(rows)]

    def density(self, rows: Array, weights: Floats | None = None) -> Floats:
        """The share of the rows in each state that is shown."""
        counts = np.bincount(self.abstraction.encode(rows) + 1, weights, len(self.places))
        return np.asarray(counts[self.shown + 1] / counts.sum())

    def draw_moves(self, axes: Axes) -> None:
        ends = list(self.places[self.moves[::2].T])
        axes.add_collection(LineCollection(ends, colors="0.8", linewidths=1, zorder=0))

    def draw_states(self, axes: Axes, colour: Any, **style: Any) -> PathCollection:
        axes.set_aspect("equal")
        axes.set_axis_off()
        (x, y), size = self.places[self.shown].T, 170 if len(self.shown) < 100 else 70
        return axes.scatter(x, y, size, c=colour, edgecolors="0.4", zorder=1.5, **style)

    def heat_map(self, values: Floats, label: str, title: str) -> Figure:
        """Each state in the colour of its value; grey where that is not finite."""
        figure = Figure(figsize=(6.5, 5.4), layout="constrained")
        axes, own = figure.subplots(), values[self.shown]
        self.draw_moves(axes)
        self.draw_states(axes, "0.85")
        figure.colorbar(self.draw_states(axes, np.ma.masked_invalid(own)), label=label, shrink=0.85)
        axes.set_title(title)
        return figure

    def film(self, rows: Array) -> list[Array]:
        """An episode's way through the states, as an RGB frame for each observation."""
        figure, path = Figure(figsize=(4.8, 4.8), dpi=90), self.points(rows)
        canvas, axes = FigureCanvasAgg(figure), figure.add_axes((0.02, 0.02, 0.96, 0.88))
        self.draw_moves(axes)
        self.draw_states(axes, "0.93")
        canvas.draw()
        backdrop, frames = canvas.copy_from_bbox(figure.bbox), []
        (trail,) = axes.plot([], [], "o-", color="darkorange", markevery=[-1], markersize=11)
        caption = figure.text(0.5, 0.93, "", ha="center")
        for step in range(len(path)):
            trail.set_data(*path[: step + 1].T)
            caption.set_text(f"The learned states, step {step}")
            canvas.restore_region(backdrop)
            for artist in (trail, caption):
                figure.draw_artist(artist)
            frames.append(np.array(canvas.buffer_rgba())[..., :3])
        return frames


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
