"""What skills do in the real env: trajectories, end states, a film, and learning curves."""

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ...agents.skills.agent import SkillAgent
from ...contracts.arrays import Array, Floats, Ints
from ...skills.evaluation import Evaluation
from ...skills.rollouts import Rollouts
from ..runs.run import Run
from .skill_plane import Plane, plane_for, plane_of_states
from .state_graph import StateGraph

_MOST_TILES = 36
"""Skills that get a panel each: six by six stay legible."""
_MOST_FRAMES = 30
"""Frames of the film, each of which takes a redraw."""
_CURVES = {
    "effective_skills": "real rollouts",
    "own_estimate": "the learner's own estimate, while exploring",
}


def draw(agent: SkillAgent, evaluation: Evaluation, run: Run) -> None:
    """All pictures, from the likeliest start."""
    shown = max(evaluation.rollouts, key=lambda each: each.weight)
    if graph := StateGraph.of(agent.world):
        plane = plane_of_states(graph)
    else:
        seen = [*shown.traces.values(), shown.ends, shown.random_ends]
        if agent.world is not None:
            seen.append(agent.world.rows())
        plane = plane_for(agent.feature, np.concatenate(seen), list(shown.traces.values()))
    run.picture("trajectories", trajectories(plane, shown))
    run.picture("ends", end_maps(plane, shown))
    run.picture("ends_by_skill", ends_by_skill(plane, shown))
    run.film("skills", film(plane, shown))
    if (figure := curves(run.history, agent.method, evaluation.ceiling)) is not None:
        run.picture("curves", figure)


def trajectories(plane: Plane, rollouts: Rollouts) -> Figure:
    figure = Figure(figsize=(6, 6), layout="constrained")
    axes, paths = figure.subplots(), _paths(plane, rollouts)
    plane.dress(axes)
    axes.add_collection(LineCollection(list(paths), colors=_colours(paths), alpha=0.7, lw=1.2))
    (x, y), start = paths[:, -1].T, plane.points(rollouts.start[None])[0]
    axes.scatter(x, y, c=_colours(paths), s=45, ec="black", zorder=3, clip_on=False)
    axes.scatter(start[0], start[1], c="black", marker="*", s=160, zorder=4, clip_on=False)
    axes.set_title(f"One rollout each of {_how_many(len(paths), rollouts)}, from the star")
    return figure


def end_maps(plane: Plane, rollouts: Rollouts) -> Figure:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    weights = (rollouts.prior / np.bincount(rollouts.played))[rollouts.played]
    density_of = (plane.graph or plane).density
    maps = [density_of(rollouts.ends, weights), density_of(rollouts.random_ends)]
    positive = np.concatenate([each[each > 0] for each in maps])
    norm = LogNorm(min(positive.min(), positive.max() / 10), positive.max())
    panels = figure.subplots(1, 2)
    for axes, density, title in zip(panels, maps, ("the skills", "random walks"), strict=True):
        plane.dress(axes)
        shown = np.where(density > 0, density, np.nan)
        image = (
            plane.graph.draw_states(axes, shown, norm=norm)
            if plane.graph
            else axes.imshow(shown, norm=norm, extent=plane.extent, aspect=axes.get_aspect())
        )
        axes.set_title(f"Where {title} end")
    figure.colorbar(image, ax=panels, label="probability", shrink=0.85)
    return figure


def ends_by_skill(plane: Plane, rollouts: Rollouts) -> Figure:
    """Tiles in one image, which draws far faster than a panel for each skill."""
    places = np.arange(0, len(rollouts.skills), -(-len(rollouts.skills) // _MOST_TILES))
    if plane.graph:
        return _states_by_skill(plane.graph, rollouts, places)
    tiles = [plane.density(rollouts.ends[rollouts.played == place]) for place in places]
    across, (height, width) = int(np.ceil(np.sqrt(len(tiles)))), tiles[0].shape
    gap = max(2, height // 4)
    mosaic = np.full((-(-len(tiles) // across) * (height + gap), across * (width + gap)), np.nan)
    figure = Figure(figsize=(8, 7), layout="constrained")
    axes = figure.subplots()
    for number, (place, tile) in enumerate(zip(places, tiles, strict=True)):
        top, left = number // across * (height + gap) + gap, number % across * (width + gap)
        mosaic[top : top + height, left : left + width] = tile
        axes.text(left + width / 2 - 0.5, top - 0.8, f"skill {rollouts.skills[place]}", ha="center")
    figure.colorbar(axes.imshow(mosaic, vmin=0, vmax=1), label="probability", shrink=0.7)
    axes.set_axis_off()
    axes.set_title(f"Where each of {_how_many(len(tiles), rollouts)} ends")
    return figure


def _states_by_skill(graph: StateGraph, rollouts: Rollouts, places: Ints) -> Figure:
    """A small copy of the graph's states for each skill, all in one pair of axes."""
    figure, across = Figure(figsize=(8, 7), layout="constrained"), int(np.ceil(len(places) ** 0.5))
    axes, spots = figure.subplots(), graph.places[graph.shown]
    spots = 0.75 * (spots - spots.min(axis=0)) / max(np.ptp(spots, axis=0).max(), 1)
    for number, place in enumerate(places):
        left, bottom = number % across, -(number // across)
        x, y = (spots + np.array([left, bottom])).T
        shares = graph.density(rollouts.ends[rollouts.played == place])
        dots = axes.scatter(
            x, y, 4 + 40 * shares, shares, cmap="viridis", vmin=0, vmax=1, ec="0.3", lw=0.3
        )
        axes.text(left + 0.375, bottom + 0.8, f"skill {rollouts.skills[place]}", ha="center")
    figure.colorbar(dots, label="probability", shrink=0.7)
    axes.set_axis_off()
    axes.set_title(f"Where each of {_how_many(len(places), rollouts)} ends")
    return figure


def film(plane: Plane, rollouts: Rollouts) -> list[Array]:
    """All traced skills at once, as RGB frames."""
    figure, paths = Figure(figsize=(4.8, 4.8), dpi=90), _paths(plane, rollouts)
    canvas, axes = FigureCanvasAgg(figure), figure.subplots()
    figure.subplots_adjust(left=0.16, right=0.96)
    plane.dress(axes)
    canvas.draw()
    backdrop, frames = canvas.copy_from_bbox(figure.bbox), []
    trails = axes.add_collection(lines := LineCollection([], colors=_colours(paths), alpha=0.5))
    x, y = paths[:, 0].T
    heads = axes.scatter(x, y, c=_colours(paths), s=40, ec="black", clip_on=False)
    caption = figure.text(0.5, 0.92, "", ha="center")
    for step in np.unique(np.linspace(0, paths.shape[1] - 1, _MOST_FRAMES).round().astype(int)):
        lines.set_segments(list(paths[:, : step + 1]))
        heads.set_offsets(paths[:, step])
        caption.set_text(f"{_how_many(len(paths), rollouts)}, step {step}")
        canvas.restore_region(backdrop)
        for artist in (trails, heads, caption):
            figure.draw_artist(artist)
        frames.append(np.array(canvas.buffer_rgba())[..., :3])
    return frames


def curves(history: list[dict[str, float]], method: str, ceiling: float | None) -> Figure | None:
    """Effective skills in neural training, or else the states met in exploration."""
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for name, label in _CURVES.items():
        if points := _series(history, f"{method}/env_steps", f"{method}/{name}"):
            axes.plot(*zip(*points, strict=True), label=label)
    if axes.lines:
        if ceiling is not None:
            axes.axhline(ceiling, color="black", linestyle=":", label="ceiling")
        axes.set(xlabel="training steps", ylabel="effective skills", ylim=(0, None), title=method)
        axes.legend(loc="lower right")
    elif points := _series(history, "explore/env_steps", "explore/states"):
        axes.plot(*zip((0, 0), *points, strict=True))
        axes.set(xlabel="environment steps", ylabel="states", title="Exploration")
    return figure if axes.lines else None


def _series(history: list[dict[str, float]], x: str, y: str) -> list[tuple[float, float]]:
    return [(row[x], row[y]) for row in history if x in row and y in row]


def _paths(plane: Plane, rollouts: Rollouts) -> Floats:
    """`[skills, steps, 2]`. Those that end early wait; on a grid each keeps to its own lane."""
    traces = [plane.points(trace) for trace in rollouts.traces.values()]
    longest = max(map(len, traces))
    paths = np.array([np.pad(path, ((0, longest - len(path)), (0, 0)), "edge") for path in traces])
    lanes = np.random.default_rng(0).uniform(-0.3, 0.3, (len(paths), 1, 2))
    if plane.graph:
        lanes /= 2
    return paths if plane.floor is None and not plane.graph else paths + lanes


def _colours(paths: Floats) -> Floats:
    return np.asarray(colormaps["turbo"](np.linspace(0.03, 0.97, len(paths))))


def _how_many(shown: int, rollouts: Rollouts) -> str:
    total = len(rollouts.skills)
    return f"{total} skills" if shown == total else f"{shown} of {total:,} skills"
