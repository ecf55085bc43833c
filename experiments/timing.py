"""Timing calls and whole commands."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError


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
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        complaint = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise InvmdpError(f"`{' '.join(command[1:])}` failed: {complaint.decode()[-500:]}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - began, cpu_seconds, usage.ru_maxrss / 1024)


def run_command(arguments: Sequence[object], out: Path | None = None) -> tuple[Cost, Tree]:
    """Run `invmdp …` as a user would: its cost, start-up included, and its summary."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = out or Path(scratch)
        cost = run_python(["-m", "invmdp.experiments.cli", *arguments, "--out", folder])
        return cost, json.loads((folder / "summary.json").read_text())
