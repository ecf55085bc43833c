"""Run folders: holding one, giving one back, and reading one's outcome."""

import json
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...storage.atomic import atomic_write, remove_partial_files
from .config import CONFIG_FILE

SUMMARY_FILE, METRICS_FILE = "summary.json", "metrics.csv"
_RECORDS, _LOCK_FILE = (CONFIG_FILE, SUMMARY_FILE, METRICS_FILE), ".lock"


class Claim:
    """One run's hold on its folder. The system lifts the lock if the process dies.

    Args:
        resumed: Whether the folder is a run's to continue. If not, it must be new or empty.
    """

    def __init__(self, path: Path, resumed: bool) -> None:
        self.path, self._resumed = path, resumed
        self._lock = FileLock(path.absolute() / _LOCK_FILE, thread_local=False)
        try:
            self._made = not path.exists()
            path.mkdir(parents=True, exist_ok=True)
            self._require_free()  # Before locking too, which writes in the folder.
            self._lock.acquire(blocking=False)
            self._require_free()
            for place in (path, path / "checkpoints"):
                remove_partial_files(place)
            self._records = {n: (path / n).read_bytes() for n in _RECORDS if (path / n).exists()}
            self._results = self._stamps()
        except Timeout as error:
            raise InvmdpError(
                f"the run in {path} is still going; let it finish, or stop it first"
            ) from error
        except OSError as error:
            raise InvmdpError(
                f"cannot write in the folder {path}: {error.strerror}; choose another folder"
            ) from error

    def undo(self) -> None:
        """Leave the folder as it was found, unless a model, data or a picture was saved since."""
        if self._stamps() != self._results:
            return
        for name in _RECORDS:
            if name in self._records:
                with atomic_write(self.path / name) as file:
                    file.write(self._records[name])
            else:
                (self.path / name).unlink(missing_ok=True)
        if not self._resumed:
            shutil.rmtree(self.path / "wandb", ignore_errors=True)

    def release(self) -> None:
        with suppress(OSError):
            (self.path / _LOCK_FILE).unlink()
        self._lock.release()
        if self._made:
            with suppress(OSError):
                self.path.rmdir()  # Only an empty folder goes.

    def _require_free(self) -> None:
        if self._resumed:
            return
        if (self.path / CONFIG_FILE).exists():
            raise InvmdpError(
                f"{self.path} already holds a run; choose another folder, or continue it with "
                "`resume=True`"
            )
        leftovers = (_LOCK_FILE, f".{CONFIG_FILE}.*.partial")
        if not all(any(map(entry.match, leftovers)) for entry in self.path.iterdir()):
            raise InvmdpError(f"{self.path} already holds other files; choose another folder")

    def _stamps(self) -> dict[str, int]:
        others = (*_RECORDS, _LOCK_FILE, "wandb")
        return {p.name: p.lstat().st_mtime_ns for p in self.path.iterdir() if p.name not in others}


def new_folder(name: str) -> Path:
    return Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}")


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
