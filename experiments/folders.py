"""Run folders: taking one, reading one's outcome, and giving one back."""

import json
import secrets
import shutil
import time
from pathlib import Path

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError
from ..storage.atomic import remove_partial_files
from .config import CONFIG_FILE

SUMMARY_FILE, METRICS_FILE = "summary.json", "metrics.csv"


def claim(folder: str | Path | None, name: str) -> Path:
    """A new or empty folder. One that holds anything is refused, so nothing is overwritten."""
    fresh = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
    path = Path("runs", fresh) if folder is None else Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
        if (path / CONFIG_FILE).exists():
            raise InvmdpError(
                f"{path} already holds a run; choose another --out, or continue it with --resume"
            )
        if any(not entry.match(f".{CONFIG_FILE}.*.partial") for entry in path.iterdir()):
            raise InvmdpError(f"{path} already holds other files; choose another --out")
        remove_partial_files(path)
        return path
    except OSError as error:
        raise InvmdpError(
            f"cannot make the folder {path}: {error.strerror}; choose another --out"
        ) from error


def read_summary(folder: Path) -> Tree:
    """Empty if the run has written none."""
    path = folder / SUMMARY_FILE
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise InvmdpError(f"{path} is damaged; remove it") from error


def is_finished(folder: Path) -> bool:
    summary = read_summary(folder)
    return bool(summary) and "error" not in summary


def discard_if_empty(folder: Path, made_by_us: bool) -> None:
    """Bad input leaves nothing behind, so that the mended command can use the same folder."""
    if {path.name for path in folder.iterdir()} <= {CONFIG_FILE, METRICS_FILE, "wandb"}:
        shutil.rmtree(folder / "wandb", ignore_errors=True)
        for path in folder.iterdir():
            path.unlink()
        if made_by_us:
            folder.rmdir()
