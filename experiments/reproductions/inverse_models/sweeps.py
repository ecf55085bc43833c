"""Pictures over sizes and noise levels."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ....contracts.arrays import Floats
from ....models.inference.identify import Solution, infer_dynamics, relax, solution_set
from ...cases import Row, Seeds
from ...runs.run import Run
from . import worlds
from .worlds import World

_STATES, _ACTIONS = (2, 4, 8, 16, 32, 64), (2, 3, 4, 6, 8)
_SOLVERS: dict[str, Callable[[World], Solution]] = {
    "one step": lambda world: infer_dynamics(**world.given(1)),
    "relaxation": lambda world: relax(**world.given(2)),
    "+ non-linear, sequences": lambda world: infer_dynamics(**world.given(2)),
    "+ non-linear, first actions": lambda world: infer_dynamics(**world.given(2, first_only=True)),
}
_FLOOR = 1e-17
"""Where an error of exactly zero is drawn on a logarithmic axis."""


def dimension_law(run: Run, seeds: Seeds) -> Iterator[Row]:
    figure, sizes = Figure(figsize=(6, 4), layout="constrained"), np.arange(2, 21)
    axes = figure.subplots()
    for k in (2, 4, 8, 12):
        drawn = [[worlds.dense(d, k, seed) for d in sizes.tolist()] for seed in seeds(3)]
        found = np.array([[_dimension(world) for world in row] for row in drawn])
        law = sizes * np.maximum(sizes - k, 0)
        (line,) = axes.plot(sizes, law, label=f"k = {k}")
        axes.plot(sizes, found.T, "o", color=line.get_color(), markersize=4)
        yield {"k": k, "d": "2 to 20", "equal_to_the_law": f"{(found == law).sum()}/{found.size}"}
    axes.set(xlabel="states d", ylabel="dimension", xticks=sizes[::2])
    axes.set_title("One-step solution sets: measured (dots) and d(d − k)")
    axes.legend()
    run.picture("dimension", figure)


def noise(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Noise in the dynamics costs nothing. Noise in the inverse models passes through linearly."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    slips, levels = np.linspace(0, 0.9, 10), 10.0 ** np.arange(-12, -1, 2)
    grids: dict[str, Callable[[float], list[World]]] = {
        "four rooms": lambda slip: [worlds.rooms(slip=slip)],
        "random grids": lambda slip: [worlds.random_grid(seed, slip) for seed in seeds(5)],
    }
    for name, family in grids.items():
        errors = [max(w.error(relax(**w.given())) for w in family(slip)) for slip in slips]
        left.semilogy(slips, np.maximum(errors, _FLOOR), "o-", label=f"{name}, relaxation")
        yield {"world": name, "solver": "relaxation", "slip_0_to_0.9": max(errors)}
    slippery, teleport = worlds.rooms(slip=0.1), worlds.rooms("TeleportGrid")
    solvers: list[tuple[str, World, Callable[..., Solution]]] = [
        ("four rooms, slip 0.1", slippery, relax),
        ("dense, d = 16, k = 4", worlds.dense(16, 4, seeds(1)[0]), relax),
        ("dense, d = 16, k = 4", worlds.dense(16, 4, seeds(1)[0]), infer_dynamics),
        ("teleport grid", teleport, infer_dynamics),
    ]
    for (name, world, solver), style in zip(solvers, ("o-", "s-", "^-", "x--"), strict=True):
        errors = [
            max(world.error(solver(**_noisy(world, level, seed))) for seed in seeds(2))
            for level in levels
        ]
        right.loglog(levels, errors, style, label=f"{name}, {solver.__name__}")
        shown = {f"noise_{level:g}": error for level, error in zip(levels, errors, strict=True)}
        yield {"world": name, "solver": solver.__name__, **dict(list(shown.items())[1::2])}
    left.set(
        xlabel="slip",
        ylabel="largest error in p(s' | s, a)",
        title="Noisy dynamics (0 drawn as 1e-17)",
    )
    right.set(xlabel="relative noise in each probability", title="Noisy inverse models")
    left.legend()
    right.legend()
    run.picture("noise", figure)


def solver_map(run: Run, seeds: Seeds) -> Iterator[Row]:
    """The share of random dense worlds that each solver recovers to 1e-6."""
    figure = Figure(figsize=(13, 3.4), layout="constrained")
    panels = figure.subplots(1, len(_SOLVERS), sharey=True)
    for axes, (name, solver) in zip(panels, _SOLVERS.items(), strict=True):
        shares = np.zeros((len(_ACTIONS), len(_STATES)))
        for done, (row, column) in enumerate(np.ndindex(shares.shape)):
            drawn = [worlds.dense(_STATES[column], _ACTIONS[row], seed) for seed in seeds(3)]
            shares[row, column] = np.mean([world.error(solver(world)) <= 1e-6 for world in drawn])
            run.progress(name, done + 1, shares.size)
        image = axes.imshow(shares, origin="lower", vmin=0, vmax=1, cmap="cividis")
        axes.set_xticks(range(len(_STATES)), map(str, _STATES))
        axes.set_yticks(range(len(_ACTIONS)), map(str, _ACTIONS))
        axes.set(title=name, xlabel="states d")
        reach = (shares == 1).cumprod(axis=1).astype(bool) * np.array(_STATES)
        columns = zip(_ACTIONS, reach.max(axis=1), strict=True)
        yield {"solver": name, **{f"largest_d_at_k={k}": int(d) for k, d in columns}}
    panels[0].set_ylabel("actions k")
    figure.colorbar(image, ax=panels, label="share recovered to 1e-6", shrink=0.8)
    run.picture("solvers", figure)


def _dimension(world: World) -> int:
    return solution_set(world.given(1)["inverse"], world.policy).dimension


def _noisy(world: World, level: float, seed: int) -> dict[str, Any]:
    rng, given = np.random.default_rng(seed), world.given()

    def disturbed(model: Floats) -> Floats:
        model = model * np.exp(level * rng.standard_normal(model.shape))
        return np.asarray(model / model.sum(axis=tuple(range(model.ndim - 2))))

    models = {"inverse": disturbed(given["inverse"]), "longer": {2: disturbed(given["longer"][2])}}
    return given | models | {"tolerance": level}
