"""Whole commands, as a user starts them, beside the same work called from Python."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...envs.data.files import save_transitions
from ..cases import Row, Seeds
from ..runs.run import Run
from ..timing import run_command, run_python
from .mazes import random_map, random_maze
from .tabular import uniform_transitions

_DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"
_IN_PYTHON = """
import sys, time, pathlib, numpy, invmdp
work = lambda: {call}
work()
began = time.process_time()
work()
pathlib.Path(sys.argv[1]).write_text(str(time.process_time() - began))
"""


def help_text(_run: Run, _seeds: Seeds) -> Iterator[Row]:
    ours, theirs = (
        min(run_python(arguments).cpu_seconds for _ in range(5))
        for arguments in (["-m", "invmdp.experiments.cli", "--help"], ["-c", "import gymnasium"])
    )
    yield {"seconds": ours, "import_gymnasium": theirs, "ratio": ours / theirs, "target": 2}


def whole_commands(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """A command also starts Python, plays, draws and saves; the call is timed once warm."""
    for seed in seeds(1):
        with tempfile.TemporaryDirectory() as scratch:
            for scale in (1, 10):
                for work, arguments, call in _jobs(Path(scratch), scale, seed):
                    cost, _ = run_command(arguments)
                    timing = Path(scratch) / "seconds"
                    run_python(["-c", _IN_PYTHON.format(call=call), timing])
                    yield {
                        "work": work,
                        "command_seconds": cost.cpu_seconds,
                        "peak_MB": cost.peak_megabytes,
                        "python_seconds": float(timing.read_text()),
                    }


def _jobs(folder: Path, scale: int, seed: int) -> Iterator[tuple[str, list[object], str]]:
    """What each job is, its command line, and its library call."""
    cells, steps, states = 300 * scale, 10_000 * scale, 10 * scale
    maze, data, inverse = (str(folder / name) for name in ("maze.txt", "data.npz", "inverse.npz"))
    Path(maze).write_text(random_map(cells, seed))
    save_transitions(data, uniform_transitions(random_maze(cells, seed, 0.1), 10 * steps, seed))
    joint = np.random.default_rng(seed).dirichlet(np.ones(states), (4, states))
    np.savez(inverse, inverse=joint / joint.sum(axis=0), policy=np.full((states, 4), 1 / 4))
    yield f"plan, {cells:,} cells", ["plan", maze], f"invmdp.train_planner({maze!r})"
    yield (
        f"plan, {10 * scale} new layouts",
        ["plan", _DOOR_KEY, "--episodes", 10 * scale, "--seed", seed],
        f"[invmdp.play(agent, env, s) for env in [invmdp.make({_DOOR_KEY!r})]"
        f" for agent in [invmdp.train_planner(env, seed={seed})] for s in range({10 * scale})]",
    )
    yield (
        f"plan --data, {10 * steps:,} transitions",
        ["plan", "--data", data],
        f"invmdp.train_planner(data={data!r})",
    )
    yield (
        f"infer, {states} states",
        ["infer", inverse],
        f"invmdp.infer_dynamics(**numpy.load({inverse!r}))",
    )
    yield (
        f"skills, {cells:,} cells",
        ["skills", maze, "--horizon", 20],
        f"invmdp.discover_skills({maze!r}, horizon=20)",
    )
    yield (
        f"abstract --method homomorphism, {cells:,} cells",
        ["abstract", maze, "--method", "homomorphism"],
        f"invmdp.learn_abstraction({maze!r}, method='homomorphism')",
    )
    yield (
        f"abstract --method exbmdp, {3200 * scale:,} steps",
        ["abstract", "invmdp/ControlTable-v0", "--steps", 3200 * scale, "--seed", seed],
        f"invmdp.learn_abstraction('invmdp/ControlTable-v0', steps={3200 * scale}, seed={seed})",
    )
    yield (
        f"control, {200 * scale:,} steps",
        ["control", "Pendulum-v1", "--steps", 200 * scale],
        f"invmdp.train_controller('Pendulum-v1', steps={200 * scale})",
    )
    yield (
        f"collect, {steps:,} steps",
        ["collect", _DOOR_KEY, "--steps", steps],
        f"invmdp.collect_experience({_DOOR_KEY!r}, steps={steps})",
    )
