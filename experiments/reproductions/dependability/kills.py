"""SIGKILL at random moments of every command, then `--resume`."""

import csv
import json
import multiprocessing
import os
import runpy
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ....agents.base import MODEL_FILE
from ....agents.loading import load
from ....contracts.errors import InvmdpError
from ....storage.archives import read_npz
from ....storage.trees import load_tree
from ...cases import Row
from ...runs.config import read_config
from ...runs.folders import read_summary
from ...runs.run import Run

_OFTEN = "--trainer.checkpoint_seconds=0"
"""A checkpoint after every step, so that some kills land in the middle of a write."""
COMMANDS = {
    "collect": "collect invmdp/SparseMaze-v0 --steps=40000",
    "plan counts": "plan MiniGrid-DoorKey-5x5-v0 --layout=1 --episodes=3",
    "plan neural": f"plan invmdp/SparseMaze-v0 --model=neural --episodes=3 {_OFTEN}",
    "plan local": "plan MiniGrid-Empty-Random-6x6-v0 --steps=3000 --episodes=3",
    "infer": "infer --data={data}",
    "abstract exbmdp": "abstract invmdp/ControlTableMixed-v0 --steps=1500 --exploration=uniform "
    f"--abstraction_settings.encoder=neural --trainer.max_steps=200 {_OFTEN}",
    "abstract homomorphism": "abstract invmdp/SparseMaze-v0 --method=homomorphism",
    "skills inferred": "skills invmdp/SmallRooms-v0 --horizon=4",
    "skills diayn": "skills invmdp/SmallRooms-v0 --method=diayn --skills=4 --horizon=4 "
    f"--num_envs=16 --steps=6000 {_OFTEN}",
    "control": "control Pendulum-v1 --steps=500 --warm_up=200 --width=32 --batch=32 "
    f"--episodes=1 {_OFTEN}",
}
_OFF_POLICY = ("skills diayn", "control")
_PRELOADED = ["lightning", "torch._dynamo", "matplotlib.figure", "minigrid", __name__]
"""Imported once, so that kills land in the work and not in start-up."""


def kills(run: Run, seeds: Callable[[int], Sequence[int]]) -> Iterator[Row]:
    """A seed is one kill of each command. A run that ends before its kill is not counted."""
    multiprocessing.set_forkserver_preload(_PRELOADED)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        _call(["collect", "invmdp/SmallRooms-v0", "--steps=20000", f"--out={data}"], data)
        for name, line in COMMANDS.items():
            command = [word.format(data=data) for word in line.split()]
            yield {
                "command": name,
                **_kill_often(name, command, Path(scratch, name), seeds(5), run),
            }


def _kill_often(
    name: str, command: list[str], folder: Path, seeds: Sequence[int], run: Run
) -> Counter[str]:
    folder.mkdir()
    began, whole = time.monotonic(), folder / "whole"
    status, said = _call([*command, f"--out={whole}"], whole)
    if status:
        raise InvmdpError(f"`invmdp {' '.join(command)}` failed: {said[-300:]}")
    lasts = time.monotonic() - began
    counts = Counter(dict.fromkeys(("kills", "unreadable", "resumed", "not_yet_saved", "equal"), 0))
    for seed in seeds:
        rng = np.random.default_rng([seed, list(COMMANDS).index(name)])
        broken = _killed(command, folder / str(seed), lasts, rng)
        counts.update(kills=1, unreadable=int(not _is_readable(broken)))
        counts.update(_after_resume(command, broken, whole, name in _OFF_POLICY))
        run.progress(name, counts["kills"], len(seeds))
    return counts


def _killed(command: list[str], folder: Path, lasts: float, rng: np.random.Generator) -> Path:
    folder.mkdir()
    for attempt in range(100):
        broken = folder / str(attempt)
        _call([*command, f"--out={broken}"], broken, kill_after := rng.uniform(0, lasts))
        if not (broken / "summary.json").exists():
            return broken
        lasts = kill_after
    raise InvmdpError(f"`invmdp {command[0]}` always ended before it could be killed")


def _after_resume(command: list[str], broken: Path, whole: Path, off_policy: bool) -> list[str]:
    """Equal: the same bytes as the unbroken run or, off-policy, the same steps and updates."""
    had_checkpoint = any(broken.glob("checkpoints/*.safetensors"))
    status, said = _call([command[0], f"--resume={broken}"], broken)
    if had_checkpoint:
        outcome = "resumed" if not status and "from its checkpoints" in said else "failed"
    else:
        outcome = "not_yet_saved" if "had not yet saved" in said else "failed"
    if status and outcome == "not_yet_saved":
        _call([*command, f"--out={broken}"], broken)
    return [outcome] + ["equal"] * (_result(broken, off_policy) == _result(whole, off_policy))


def _result(folder: Path, off_policy: bool) -> object:
    if off_policy:
        return [read_summary(folder).get(name) for name in ("env_steps", "updates", "error")]
    arrays = [read_npz(path) for path in sorted(folder.glob("*.npz"))]
    files = [path.read_bytes() for name in (MODEL_FILE, "*.csv") for path in folder.glob(name)]
    return files, [{name: array.tobytes() for name, array in each.items()} for each in arrays]


def _is_readable(folder: Path) -> bool:
    readers: dict[str, Callable[[Path], object]] = {
        "*.yaml": read_config,
        "*.json": lambda path: json.loads(path.read_text()),
        "*.csv": lambda path: list(csv.reader(path.read_text().splitlines(), strict=True)),
        "*.npz": read_npz,
        "*.safetensors": load_tree,
        MODEL_FILE: lambda _: load(folder),
        "*.png": lambda path: Image.open(path).load(),
        "*.gif": lambda path: Image.open(path).load(),
    }
    try:
        for pattern, read in readers.items():
            for path in folder.rglob(pattern):
                read(path)
    except (ValueError, OSError, csv.Error):
        return False
    return True


def _call(arguments: list[str], folder: Path, kill_after: float | None = None) -> tuple[int, str]:
    """Run `invmdp …` in a process of its own: its exit status and what it said."""
    log = folder.with_suffix(".log")
    process = multiprocessing.get_context("forkserver").Process(target=_main, args=(arguments, log))
    process.start()
    process.join(kill_after)
    process.kill()
    process.join()
    return process.exitcode or 0, " ".join(log.read_text().split()) if log.exists() else ""


def _main(arguments: list[str], log: Path) -> None:
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    sys.argv[1:] = arguments
    runpy.run_module("invmdp.experiments.cli", run_name="__main__")
