"""`invmdp plan --data` on one and on ten million transitions, as a whole command."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ....envs.textmap import MOVES
from ...cases import Row
from ...runs.run import Run
from ...timing import run_command

_WORLDS = {
    "slippery, fixed size": {10**6: (150, 0.1), 10**7: (150, 0.1)},
    "firm, growing with the data": {10**6: (316, 0.0), 10**7: (1000, 0.0)},
}
"""For each number of transitions, an open grid's side and its slip."""


def ten_million(run: Run, seeds: Callable[[int], Sequence[int]]) -> Iterator[Row]:
    """Load, fit, infer, save, play three episodes and draw. The target is 60 s and 4 GB."""
    for seed in seeds(1):
        for world, sizes in _WORLDS.items():
            smallest = None
            for transitions, (side, slip) in sizes.items():
                with tempfile.TemporaryDirectory() as folder:
                    row = _measure(Path(folder), transitions, side, slip, seed)
                smallest = smallest or row["cpu_seconds"]
                growth = row["cpu_seconds"] / smallest
                yield {"world": world, "transitions": transitions, **row, "growth": growth}


def _measure(folder: Path, transitions: int, side: int, slip: float, seed: int) -> dict[str, float]:
    (grid := folder / "grid.txt").write_text("\n".join(_open_grid(side)))
    _save_steps(data := folder / "steps.npz", transitions, side, slip, seed)
    options = [f"--kwargs.slip={slip}", "--episodes=3", f"--seed={seed}"]
    cost, summary = run_command(["plan", grid, "--data", data, *options])
    return {
        "states": summary["states"],
        "success_rate": summary["success_rate"],
        "seconds": cost.seconds,
        "cpu_seconds": cost.cpu_seconds,
        "peak_megabytes": cost.peak_megabytes,
    }


def _open_grid(side: int) -> list[str]:
    """From a quarter of the way along the diagonal to three quarters."""
    rows = [["."] * side for _ in range(side)]
    rows[side // 4][side // 4], rows[3 * side // 4][3 * side // 4] = "S", "G"
    return ["".join(row) for row in rows]


def _save_steps(path: Path, transitions: int, side: int, slip: float, seed: int) -> None:
    """Every action equally often in every cell, shuffled: the worst order for the caches."""
    rng, goal = np.random.default_rng(seed), 3 * side // 4
    cells, actions = np.divmod(rng.permutation(transitions) % (side**2 * len(MOVES)), len(MOVES))
    cells[cells == goal * side + goal] = 0
    before = np.column_stack(np.divmod(cells, side))
    slipped = rng.integers(len(MOVES), size=transitions)
    taken = np.where(rng.random(transitions) < slip, slipped, actions)
    after = np.clip(before + np.array(MOVES)[taken], 0, side - 1)
    arrived = (after == goal).all(axis=1)
    np.savez(
        path,
        observations=before,
        actions=actions,
        next_observations=after,
        rewards=arrived.astype(np.float32),
        terminated=arrived,
    )
