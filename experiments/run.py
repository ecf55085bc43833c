"""A run: its folder, its progress on the terminal, and its mirror in wandb."""

import csv
import io
import json
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..agents.base import Agent
from ..contracts.arrays import Array, Tree
from ..contracts.errors import InvmdpError
from ..contracts.monitor import Monitor
from ..storage.atomic import atomic_write, remove_partial_files, write_text
from .config import CONFIG_FILE, config_text
from .display import Display
from .folders import METRICS_FILE, SUMMARY_FILE, claim, discard_if_empty, read_summary
from .pictures.film import write_gif
from .tracking import Tracker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FLUSH_SECONDS = 5.0


class Run(Monitor):
    """Records a run. Use it in a `with` block, and pass it to a learner as `monitor`.

    Args:
        folder: A new or empty folder. By default, a new one under `runs/`.
        wandb: `"online"` or `"offline"`. Without it, nothing touches the network.
        config: Saved as `config.yaml`.
        name: Begins the default folder's name.
        resume: Continue the run in `folder`, if there is one: learners pick up their checkpoints,
            and its wandb run goes on.
    """

    def __init__(
        self,
        folder: str | Path | None = None,
        wandb: str | None = None,
        config: Mapping[str, Any] | None = None,
        name: str = "run",
        resume: bool = False,
    ) -> None:
        self._resumed = resume and folder is not None and (Path(folder) / CONFIG_FILE).exists()
        self._tracker = Tracker.of(wandb, Path(folder or "") if self._resumed else None)
        self._made = folder is None or not Path(folder).exists()
        self.folder = Path(folder or "") if self._resumed else claim(folder, name)
        super().__init__(self.folder / "checkpoints")
        self.summary: Tree = {}
        """What `summary.json` will hold. Add to it with `report`."""
        self.history: list[dict[str, float]] = []
        """Each `log` call's metrics."""
        self._display = Display()
        self._began = self._flushed = time.monotonic()
        if self._resumed:
            self._reopen()
        self._begin(name, _plain(dict(config or {})))

    def _reopen(self) -> None:
        remove_partial_files(self.folder)
        if summary := read_summary(self.folder):
            self._write_summary(summary | {"error": "resumed, and not finished since"})
        saved = any(self.folder.glob("checkpoints/*.safetensors")) or any(
            self.folder.glob("seed-*")
        )
        self._display.say(
            f"Resuming {self.folder} from its checkpoints."
            if saved
            else f"{self.folder} had not yet saved a checkpoint, so it starts from the beginning."
        )

    def _begin(self, name: str, config: Tree) -> None:
        try:
            write_text(self.folder / CONFIG_FILE, config_text(config))
            if self._tracker:
                self._tracker.start(self.folder, name, config)
        except InvmdpError:
            self._discard_if_empty()
            raise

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

    def say(self, text: str) -> None:
        """Print a line that belongs in no summary."""
        self._display.say(text)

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
            # The summary comes last: one without an error marks the run as finished.
            if self.history or not self._resumed:
                self._write_metrics()
            if error is None or set(self.summary) - {"notes"}:
                self.report({"seconds": round(time.monotonic() - self._began, 2)})
                if error is not None:
                    self.report({"error": _reason(error)})
                self._write_summary(self.summary)
        finally:
            if self._tracker:
                self._tracker.finish(self.summary, failed=error is not None)
        if error is None:
            self._display.summary(self.summary, self.folder)
        elif isinstance(error, InvmdpError):
            self._discard_if_empty()

    def _write_summary(self, summary: Tree) -> None:
        write_text(self.folder / SUMMARY_FILE, json.dumps(summary, indent=2) + "\n")

    def _write_metrics(self) -> None:
        names = list(dict.fromkeys(name for row in self.history for name in row))
        text = io.StringIO()
        writer = csv.DictWriter(text, ["step", *names], lineterminator="\n")
        writer.writeheader()
        writer.writerows({"step": step, **row} for step, row in enumerate(self.history))
        write_text(self.folder / METRICS_FILE, text.getvalue())
        if self._tracker:
            self._tracker.remember()
        self._flushed = time.monotonic()

    def _discard_if_empty(self) -> None:
        if not self._resumed:
            discard_if_empty(self.folder, self._made)


def _reason(error: BaseException) -> str:
    return "interrupted" if isinstance(error, KeyboardInterrupt) else str(error) or repr(error)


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
