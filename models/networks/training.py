"""Running a `Learner` under Lightning, with checkpoints that hold no pickle."""

import logging
import math
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lightning.pytorch import Callback, Trainer

from ...contracts.errors import InvmdpError
from ...contracts.monitor import Monitor
from ...storage.trees import load_tree, save_tree
from .learner import Learner

CHECKPOINT_SECONDS = 10.0

_QUIET_TRAINER: dict[str, Any] = {
    "accelerator": "cpu",
    "devices": 1,
    "max_epochs": 1,
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}


def fit(
    learner: Learner,
    updates: int,
    name: str,
    monitor: Monitor,
    trainer_options: Mapping[str, Any] | None = None,
) -> None:
    """Train until `learner` has made `updates` updates in all, or says that it has finished.

    Build the learner and call this inside one `seeded` block. If the monitor's checkpoint
    folder has a checkpoint called `name`, training continues from it.

    Args:
        name: Labels the progress bar, the curves and the checkpoint. Unique within a run.
        trainer_options: Passed to Lightning's `Trainer`.
    """
    reporter = _Reporter(learner, name, monitor)
    reporter.resume()
    learner.updates_wanted = updates
    steps = math.ceil((updates - learner.updates_done) / learner.updates_per_step)
    if learner.finished or steps <= 0:
        return
    with _quiet_lightning():
        trainer = _build_trainer(reporter, trainer_options or {})
        if trainer.world_size > 1 and not learner.supports_ddp:
            raise InvmdpError(f"{name} cannot train on several devices; use devices=1")
        trainer.fit(learner, train_dataloaders=range(steps))
    reporter.save()


def _build_trainer(reporter: Callback, options: Mapping[str, Any]) -> Trainer:
    callbacks = [reporter, *options.get("callbacks", ())]
    try:
        return Trainer(**{**_QUIET_TRAINER, **options, "callbacks": callbacks})
    except Exception as error:
        raise InvmdpError(f"Lightning refuses the trainer options {options}: {error}") from error


class _Reporter(Callback):
    """Sends each step's metrics to the monitor, and checkpoints now and then."""

    def __init__(self, learner: Learner, name: str, monitor: Monitor) -> None:
        self._learner, self._name, self._monitor = learner, name, monitor
        self._path = monitor.checkpoints and monitor.checkpoints / f"{name}.safetensors"
        self._saved_at = time.monotonic()

    def resume(self) -> None:
        if self._path and self._path.exists():
            self._learner.restore(load_tree(self._path))

    def save(self) -> None:
        if self._path:
            save_tree(self._path, self._learner.checkpoint())
        self._saved_at = time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, *_: object, **__: object) -> None:
        if not trainer.is_global_zero:
            return
        learner = self._learner
        metrics = {"updates": learner.updates_done, **learner.metrics}
        self._monitor.log({f"{self._name}/{name}": value for name, value in metrics.items()})
        self._monitor.progress(self._name, learner.updates_done, learner.updates_wanted)
        if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self.save()


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hold back Lightning's banners, and its advice on data loaders that we do not use."""
    logger = logging.getLogger("lightning.pytorch")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            yield
    finally:
        logger.setLevel(level)
