"""A run: its folder, its progress on the terminal, and its mirror in wandb."""

import csv
import io
import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...agents.base import Agent
from ...contracts.arrays import Array, Tree
from ...contracts.errors import InvmdpError
from ...contracts.monitor import Monitor
from ...storage.atomic import atomic_write, write_text
from .config import CONFIG_FILE, config_text
from .display import Display
from .film import write_gif
from .folders import METRICS_FILE, SUMMARY_FILE, Claim, new_folder, read_summary
from .tracking import Tracker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 120
_FLUSH_SECONDS = 5.0
"""metrics.csv is rewritten whole, so not at every point."""
_BAD_INPUT_SECONDS = 60.0
"""A run that fails later than this has curves worth keeping, even if it saved nothing else."""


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
        self.folder = new_folder(name) if folder is None else Path(folder).expanduser()
        resumed = resume and (self.folder / CONFIG_FILE).exists()
        self._tracker = Tracker.of(wandb, self.folder if resumed else None)
        super().__init__(self.folder / "checkpoints")
        self.summary: Tree = {}
        """What `summary.json` will hold. Add to it with `report`."""
        self.history: list[dict[str, float]] = []
        """Each `log` call's metrics."""
        self.reword: Callable[[str], str] = str
        """Applied to notes, errors and reported texts, so that they can name a command's flags."""
        self._display = Display()
        self._began = self._flushed = time.monotonic()
        self._claim, self._earlier = Claim(self.folder, resumed), dict[str, Any]()
        try:
            if resumed:
                self._reopen()
            write_text(self.folder / CONFIG_FILE, config_text(config or {}))
            if self._tracker:
                self._tracker.start(self.folder, name, _plain(config or {}))
        except InvmdpError:
            self._claim.undo()
            self._claim.release()
            raise

    def _reopen(self) -> None:
        self._earlier = read_summary(self.folder)
        if self._earlier:
            self._write_summary(self._earlier | {"error": "resumed, and not finished since"})
        saved = [*self.folder.glob("checkpoints/*.safetensors"), *self.folder.glob("seed-*")]
        self.say(
            f"Resuming {self.folder} from its checkpoints."
            if saved
            else f"{self.folder} had not yet saved a checkpoint, so it starts from the beginning."
        )

    def progress(self, task: str, done: int, total: int | None = None) -> None:
        self._display.progress(task, done, total)

    def log(self, metrics: Mapping[str, float]) -> None:
        self.history.append(dict(metrics))
        if self._tracker:
            self._tracker.log(metrics)
        if time.monotonic() - self._flushed > _FLUSH_SECONDS:
            self._write_metrics()

    def note(self, text: str) -> None:
        text = self.reword(text)
        self.summary.setdefault("notes", []).append(text)
        self._display.say(text)

    def report(self, results: Mapping[str, Any]) -> None:
        """Add to the summary. Single values appear in the closing table too."""
        for name, value in _plain(dict(results)).items():
            self.summary[name] = self.reword(value) if isinstance(value, str) else value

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
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        figure.set_dpi(_DPI)
        with atomic_write(path := self.folder / f"{name}.png") as file:
            # `savefig` would draw it twice, once only to lay it out.
            FigureCanvasAgg(figure).print_png(file)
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
        seconds, reported = time.monotonic() - self._began, bool(set(self.summary) - {"notes"})
        try:
            self._end(error, seconds, reported)
            # After bad input, the mended command can use the same folder.
            if isinstance(error, InvmdpError) and not reported and seconds < _BAD_INPUT_SECONDS:
                self._claim.undo()
        finally:
            self._claim.release()
        if error is None:
            self._display.summary(self.summary, self.folder)

    def _end(self, error: BaseException | None, seconds: float, reported: bool) -> None:
        self.report({"seconds": round(seconds, 2)})
        if error is not None:
            # With no new results, the earlier ones still describe the model in the folder.
            self.report(({} if reported else self._earlier) | {"error": _reason(error)})
        try:
            if self.history or not (self.folder / METRICS_FILE).exists():
                self._write_metrics()
            # The summary comes last: one without an error marks the run as finished.
            self._write_summary(self.summary)
        finally:
            if self._tracker:
                self._tracker.finish(self.summary, failed=error is not None)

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


def _reason(error: BaseException) -> str:
    return "interrupted" if isinstance(error, KeyboardInterrupt) else str(error) or repr(error)


def _plain(value: Any) -> Any:
    """The value in what strict JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
