"""A run: its folder, its progress on the terminal, and its mirror in wandb."""

import csv
import io
import json
import math
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import yaml

from ..agents.base import Agent
from ..contracts.arrays import Array, Tree
from ..contracts.errors import InvmdpError
from ..contracts.monitor import Monitor
from ..storage.atomic import atomic_write, write_text
from .display import Display
from .pictures.film import write_gif
from .tracking import Tracker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CONFIG_FILE, SUMMARY_FILE, METRICS_FILE = "config.yaml", "summary.json", "metrics.csv"
_FLUSH_SECONDS = 5.0


class Run(Monitor):
    """Records a run. Use it in a `with` block, and pass it to a learner as `monitor`.

    Args:
        folder: A new or empty folder. By default, a new one under `runs/`.
        wandb: `"online"` or `"offline"`. Without it, nothing touches the network.
        config: Saved as `config.yaml`.
        name: Begins the default folder's name.
    """

    def __init__(
        self,
        folder: str | Path | None = None,
        wandb: str | None = None,
        config: Mapping[str, Any] | None = None,
        name: str = "run",
    ) -> None:
        self._tracker = None if wandb is None else Tracker(wandb)
        self.folder = _claim(folder, name)
        super().__init__(self.folder / "checkpoints")
        self.summary: Tree = {}
        """What `summary.json` will hold. Add to it with `report`."""
        self.history: list[dict[str, float]] = []
        """Each `log` call's metrics."""
        self._display = Display()
        self._began = self._flushed = time.monotonic()
        plain_config = _plain(dict(config or {}))
        write_text(self.folder / CONFIG_FILE, yaml.safe_dump(plain_config, sort_keys=False))
        if self._tracker:
            self._tracker.start(self.folder, name, plain_config)

    def progress(self, task: str, done: int, total: int | None = None) -> None:
        self._display.progress(task, done, total)

    def log(self, metrics: Mapping[str, float]) -> None:
        self.history.append(dict(metrics))
        if self._tracker:
            self._tracker.log(metrics)
        if time.monotonic() - self._flushed > _FLUSH_SECONDS:
            self._write_metrics()

    def note(self, text: str) -> None:
        self.summary.setdefault("notes", []).append(text)
        self._display.say(text)

    def report(self, results: Mapping[str, Any]) -> None:
        """Add to the summary. Single values appear in the closing table too."""
        self.summary.update(_plain(dict(results)))

    def table(self, title: str, rows: Sequence[Mapping[str, object]]) -> None:
        """Print rows that share their keys."""
        self._display.table(title, rows)

    def save_model(self, agent: Agent) -> None:
        path = agent.save(self.folder)
        if self._tracker:
            self._tracker.model(path)

    def picture(self, name: str, figure: "Figure") -> None:
        """Save a matplotlib figure as `name.png`."""
        with atomic_write(path := self.folder / f"{name}.png") as file:
            figure.savefig(file, format="png", dpi=120)
        if self._tracker:
            self._tracker.picture(path)

    def film(self, name: str, frames: Sequence[Array], fps: float = 6) -> None:
        """Save RGB frames as `name.gif`."""
        with atomic_write(path := self.folder / f"{name}.gif") as file:
            write_gif(file, frames, fps)
        if self._tracker:
            self._tracker.picture(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._display.close()
        try:
            if error is None or self.summary:
                self.report({"seconds": round(time.monotonic() - self._began, 2)})
                if error is not None:
                    self.report({"error": str(error) or type(error).__name__})
                write_text(self.folder / SUMMARY_FILE, json.dumps(self.summary, indent=2) + "\n")
            self._write_metrics()
        finally:
            if self._tracker:
                self._tracker.finish(self.summary, failed=error is not None)
        if error is None:
            self._display.summary(self.summary, self.folder)
        elif isinstance(error, InvmdpError):
            self._discard_if_empty()

    def _write_metrics(self) -> None:
        names = list(dict.fromkeys(name for row in self.history for name in row))
        text = io.StringIO()
        writer = csv.DictWriter(text, ["step", *names], lineterminator="\n")
        writer.writeheader()
        writer.writerows({"step": step, **row} for step, row in enumerate(self.history))
        write_text(self.folder / METRICS_FILE, text.getvalue())
        self._flushed = time.monotonic()

    def _discard_if_empty(self) -> None:
        """Bad input leaves nothing behind, so that the mended command can use the same folder."""
        if {path.name for path in self.folder.iterdir()} <= {CONFIG_FILE, METRICS_FILE, "wandb"}:
            shutil.rmtree(self.folder)


def _claim(folder: str | Path | None, name: str) -> Path:
    try:
        if folder is None:
            Path("runs").mkdir(exist_ok=True)
            prefix = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-"
            return Path("runs") / Path(tempfile.mkdtemp(prefix=prefix, dir="runs")).name
        path = Path(folder)
        path.mkdir(parents=True, exist_ok=True)
        if any(path.iterdir()):
            held = "a run" if (path / CONFIG_FILE).exists() else "other files"
            raise InvmdpError(f"{path} already holds {held}; choose another --out")
        return path
    except OSError as error:
        raise InvmdpError(
            f"cannot make the folder {folder or 'runs'}: {error.strerror}; choose another --out"
        ) from error


def _plain(value: Any) -> Any:
    """The value in what strict JSON and safe YAML can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
