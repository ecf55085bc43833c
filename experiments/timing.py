"""Timing calls and whole commands."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError

# A child's peak memory starts at its parent's, so a small parent stands between it and us.
_STOPWATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
seconds, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def best_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of several calls, which leaves out compiling and others' load."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        call()
        times.append(time.process_time() - began)
    return min(times)


def run_python(arguments: Sequence[object]) -> Cost:
    """Run a fresh interpreter to its end."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run([sys.executable, "-c", _STOPWATCH, *command], capture_output=True)
    if done.returncode:
        raise InvmdpError(f"`{' '.join(command[1:])}` failed: {done.stderr.decode()[-500:]}")
    return Cost(*map(float, done.stdout.split()))


def run_command(arguments: Sequence[object], out: Path | None = None) -> tuple[Cost, Tree]:
    """Run `invmdp …` as a user would: its cost, start-up included, and its summary."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = out or Path(scratch)
        cost = run_python(["-m", "invmdp.experiments.cli", *arguments, "--out", folder])
        return cost, json.loads((folder / "summary.json").read_text())
