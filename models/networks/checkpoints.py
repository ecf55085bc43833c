"""The callback that reports a learner's curves, and saves it as it goes."""

import time
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias
from weakref import WeakKeyDictionary

import torch
from lightning.pytorch import Callback, Trainer

from ...contracts.errors import InvmdpError
from ...contracts.monitor import Monitor
from ...storage.trees import load_tree, save_tree
from .learner import Learner

Keep: TypeAlias = Callable[[Path], object]

CHECKPOINT_SECONDS = 10.0
"""The usual time between checkpoints, and so about the most work that a kill loses."""
_SAVING_SHARE = 0.05
"""A large replay buffer is saved less often, so that saving takes at most this share of time."""
_COMPLETED: WeakKeyDictionary[Monitor, Counter[str]] = WeakKeyDictionary()
"""A monitor that sees a name again, as in a loop over envs, is watching another learner."""


class Checkpoints(Callback):
    """A checkpoint holds the curves too, so a resumed run logs what an unbroken one would."""

    def __init__(
        self, learner: Learner, name: str, monitor: Monitor, keep: Keep | None, every: float | None
    ) -> None:
        self._every = every
        self._learner, self._name, self._monitor, self._keep = learner, name, monitor, keep
        earlier = _COMPLETED.setdefault(monitor, Counter())[name]
        file = f"{name}.{earlier + 1}.safetensors" if earlier else f"{name}.safetensors"
        self._path = monitor.checkpoints and monitor.checkpoints / file
        self._task = _task_digest(learner) if self._path else 0
        self._curves: list[dict[str, float]] = []
        self._saved_updates = -1
        self._due = 0.0

    def resume(self) -> None:
        if not (self._path and self._path.exists()):
            return
        tree = load_tree(self._path)
        if tree.get("task") != self._task:
            self._monitor.note(
                f"The checkpoint of {self._name} has another seed, network or data; starting anew."
            )
            return
        try:
            self._learner.restore(tree["learner"])
        except (KeyError, RuntimeError) as error:
            raise InvmdpError(
                f"{self._path} was saved by another kind of learner; use another folder"
            ) from error
        for point in tree["curves"]:
            self._log(point)

    def save(self) -> None:
        if not self._path or self._saved_updates == self._learner.updates_done:
            return
        began = time.monotonic()
        tree = {"task": self._task, "learner": self._learner.checkpoint(), "curves": self._curves}
        save_tree(self._path, tree)
        if self._keep is not None:
            self._keep(self._path.parent)
        self._saved_updates, now = self._learner.updates_done, time.monotonic()
        usual = max(CHECKPOINT_SECONDS, (now - began) / _SAVING_SHARE)
        self._due = now + (usual if self._every is None else self._every)

    def complete(self) -> None:
        _COMPLETED[self._monitor][self._name] += 1

    def on_train_batch_end(self, trainer: Trainer, *_: object, **__: object) -> None:
        learner = self._learner
        if learner.metrics is not None:
            self._log({"updates": learner.updates_done, **learner.metrics})
        self._monitor.progress(self._name, learner.updates_done, learner.updates_wanted)
        if time.monotonic() >= self._due:
            self.save()

    def on_train_end(self, *_: object, **__: object) -> None:
        self.save()

    def _log(self, point: dict[str, float]) -> None:
        self._curves.append(point)
        self._monitor.log({f"{self._name}/{name}": value for name, value in point.items()})


def _task_digest(learner: Learner) -> int:
    """A checksum of the seed and the unsaved buffers, which is where learners hold their data."""
    saved, digest = learner.state_dict().keys(), zlib.crc32(str(torch.initial_seed()).encode())
    for name, buffer in learner.named_buffers(remove_duplicate=False):
        if name not in saved:
            content = buffer.detach().cpu().flatten().contiguous().view(torch.uint8).numpy()
            digest = zlib.crc32(content.data, digest)
    return digest
