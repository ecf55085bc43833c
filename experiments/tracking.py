"""One wandb run for one of ours. wandb is imported only when it is asked for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError


class Tracker:
    """Checks the mode and the login at once, before any work is done."""

    def __init__(self, mode: str) -> None:
        if mode not in ("online", "offline"):
            raise InvmdpError(f"--wandb must be online or offline, not {mode!r}")
        import wandb

        self._mode: Literal["online", "offline"] = "online" if mode == "online" else "offline"
        if mode == "online" and not wandb.login(prompt=False, verify=False):
            raise InvmdpError(
                "--wandb online needs a login; run `wandb login`, set WANDB_API_KEY, "
                "or use --wandb offline"
            )
        self._run: wandb.Run

    def start(self, folder: Path, job: str, config: Tree) -> None:
        import wandb

        try:
            self._run = wandb.init(
                project=os.environ.get("WANDB_PROJECT", "invmdp"),
                name=folder.name,
                job_type=job,
                config=config,
                dir=folder,
                mode=self._mode,
                reinit="create_new",
                settings=wandb.Settings(silent=self._mode == "offline", console="off"),
            )
        except wandb.errors.Error as error:
            raise InvmdpError(f"wandb cannot start: {error}; try --wandb offline") from error

    def log(self, metrics: Mapping[str, float]) -> None:
        self._run.log(dict(metrics))

    def picture(self, path: Path) -> None:
        import wandb

        is_film = path.suffix == ".gif"
        media = wandb.Video(str(path), format="gif") if is_film else wandb.Image(str(path))
        self._run.log({path.stem: media})

    def model(self, path: Path) -> None:
        self._run.log_artifact(str(path), name=f"model-{self._run.id}", type="model")

    def finish(self, summary: Tree, failed: bool) -> None:
        self._run.summary.update(summary)
        self._run.finish(exit_code=int(failed))
