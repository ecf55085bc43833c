"""One wandb run for one of ours. wandb is imported only when it is asked for."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...storage.atomic import write_text

_STATE_FILE = "wandb/invmdp.json"


class Tracker:
    """Checks the mode and the login at once, before any work is done.

    Args:
        earlier: What `remember` saved, for a run that is resumed.
    """

    def __init__(self, mode: str, earlier: Tree) -> None:
        if mode not in ("online", "offline"):
            raise InvmdpError(f"`wandb` must be online or offline, not {mode!r}")
        import wandb

        self._mode: Literal["online", "offline"] = "online" if mode == "online" else "offline"
        if mode == "online" and not wandb.login(prompt=False, verify=False):
            raise InvmdpError(
                "`wandb=online` needs a login; run `wandb login`, set WANDB_API_KEY, "
                "or use `wandb=offline`"
            )
        self._earlier = earlier
        self._step, self._sent = 0, int(earlier.get("steps", 0))
        self._run: wandb.Run
        self._folder: Path

    @classmethod
    def of(cls, mode: str | None, resumed: Path | None) -> Self | None:
        """A resumed run keeps the mode that it had, unless another is given."""
        earlier = saved_state(resumed)
        mode = mode or earlier.get("mode")
        return None if mode is None else cls(mode, earlier)

    def start(self, folder: Path, job: str, config: Tree) -> None:
        import wandb

        # wandb's service outlives a change of directory, so it gets full paths.
        folder, project = folder.resolve(), os.environ.get("WANDB_PROJECT", "invmdp")
        # The seeds of a run join the group that it founds.
        founded = f"{folder.name}-{int(time.time())}" if config.get("seeds") else None
        try:
            self._run = wandb.init(
                project=self._earlier.get("project", project),
                id=self._earlier.get("id"),
                resume="allow" if self._earlier else None,
                group=self._earlier.get("group", founded),
                name=folder.name,
                job_type=f"{job}-summary" if founded else job,
                config=config,
                allow_val_change=True,
                dir=folder,
                mode=self._mode,
                reinit="create_new",
                settings=wandb.Settings(silent=self._mode == "offline", console="off"),
            )
        except wandb.errors.Error as error:
            raise InvmdpError(f"wandb cannot start: {error}; try `wandb=offline`") from error
        self._folder = folder
        self.remember()

    def remember(self) -> None:
        """Save what a resumed run needs in order to continue this one."""
        run, steps = self._run, max(self._step, self._sent)
        state = {"id": run.id, "project": run.project, "group": run.group or None, "steps": steps}
        write_text(self._folder / _STATE_FILE, json.dumps(state | {"mode": self._mode}))

    def log(self, metrics: Mapping[str, object]) -> None:
        """A resumed run logs its early points again; wandb has those, and refuses to go back."""
        if self._step >= self._sent:
            self._run.log(dict(metrics), step=self._step, commit=True)
        self._step += 1

    def picture(self, path: Path) -> None:
        import wandb

        is_film = path.suffix == ".gif"
        media = wandb.Video(str(path), format="gif") if is_film else wandb.Image(str(path))
        self._step = max(self._step, self._sent)
        self.log({path.stem: media})

    def model(self, path: Path) -> None:
        self._run.log_artifact(path.resolve(), name=f"model-{self._run.id}", type="model")

    def finish(self, summary: Tree, failed: bool) -> None:
        self._run.summary.update({"error": None} if self._earlier else {})
        self._run.summary.update(summary)
        self._run.finish(exit_code=int(failed))


def saved_state(folder: Path | None) -> Tree:
    """A run's wandb `id`, `project`, `group`, `mode` and `steps`; empty if it has no wandb run."""
    if folder is None or not (folder / _STATE_FILE).exists():
        return {}
    return dict(json.loads((folder / _STATE_FILE).read_text()))
