"""Progress bars and tables on the terminal. All text is shown as it is, never read as markup."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Table


class Display:
    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        errors = Console(stderr=True)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.completed:,.0f}"),
            TimeElapsedColumn(),
            console=errors,
            transient=True,
            disable=not errors.is_terminal,
        )
        self._tasks: dict[str, TaskID] = {}

    def progress(self, task: str, done: int, total: int | None) -> None:
        if task not in self._tasks:
            for earlier in self._bars.tasks:
                self._bars.update(earlier.id, total=earlier.completed)
            self._bars.start()
            self._tasks[task] = self._bars.add_task(task, total=total)
        self._bars.update(self._tasks[task], completed=done, total=total)

    def say(self, text: str) -> None:
        self._console.print(text)

    def table(self, title: str, rows: Sequence[Mapping[str, object]]) -> None:
        names = list(dict.fromkeys(name for row in rows for name in row))
        table = Table(title=title, box=box.SIMPLE_HEAD)
        for name in names:
            table.add_column(name.replace("_", " "), overflow="fold")
        for row in rows:
            table.add_row(*(_shown(row.get(name, "")) for name in names))
        self._console.print(table)

    def summary(self, summary: Mapping[str, object], folder: Path) -> None:
        table = Table(show_header=False, box=box.ROUNDED)
        table.add_column()
        table.add_column(overflow="fold")
        for name, value in {**summary, "saved_in": folder}.items():
            if not isinstance(value, list | dict | None):
                table.add_row(name.replace("_", " "), _shown(value))
        self._console.print(table)

    def close(self) -> None:
        if self._tasks and not self._bars.disable:
            self._bars.stop()


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)
