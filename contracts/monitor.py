"""How a learner reports to whoever is watching."""

from collections.abc import Mapping
from pathlib import Path


class Monitor:
    """Receives progress, metrics and remarks. This one ignores them; a `Run` records them.

    Args:
        checkpoints: A folder in which learners save as they go, and from which they resume.
    """

    def __init__(self, checkpoints: str | Path | None = None) -> None:
        self.checkpoints = None if checkpoints is None else Path(checkpoints)

    def progress(self, task: str, done: int, total: int | None = None) -> None:
        """Say how far `task` has come."""

    def log(self, metrics: Mapping[str, float]) -> None:
        """Add a point to each named curve. Name them `stage/quantity`."""

    def note(self, text: str) -> None:
        """Say something that the user should know about the result."""
