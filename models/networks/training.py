"""Running a `Learner` under Lightning, so that it can be stopped and resumed at any time."""

import math
import signal
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Self

from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Callback

from ...contracts.errors import InvmdpError
from ...contracts.monitor import Monitor
from .checkpoints import Checkpoints, Keep
from .learner import Learner
from .peers import peers
from .trainers import build_trainer, quiet_lightning, refusal


def fit(
    learner: Learner,
    updates: int,
    name: str,
    monitor: Monitor,
    trainer_options: Mapping[str, Any] | None = None,
    keep: Keep | None = None,
) -> None:
    """Train until `learner` has made `updates` updates in all, or says that it has finished.

    Build the learner and call this inside one `seeded` block. If the monitor's checkpoint
    folder has a checkpoint called `name`, training continues from it. Ctrl-C and SIGTERM take
    effect once a checkpoint is saved.

    Args:
        name: Labels the progress bar, the curves and the checkpoint.
        trainer_options: Passed to Lightning's `Trainer`. Its `max_steps` counts updates, and
            `checkpoint_seconds` sets the time between checkpoints.
        keep: Called with the checkpoint folder after each checkpoint, to save a usable agent.
    """
    options = dict(trainer_options or {})
    ceiling, every = (_take_number(options, key) for key in ("max_steps", "checkpoint_seconds"))
    checkpoints = Checkpoints(learner, name, monitor, keep, every)
    checkpoints.resume()
    learner.updates_wanted = updates if ceiling is None else min(updates, int(ceiling))
    if not learner.finished and learner.updates_done < learner.updates_wanted:
        _train(learner, name, options, checkpoints)
    checkpoints.complete()


def _train(learner: Learner, name: str, options: dict[str, Any], checkpoints: Checkpoints) -> None:
    steps = (learner.updates_wanted - learner.updates_done) // learner.updates_per_step + 2
    with quiet_lightning(), _HeldSignals(learner) as held:
        trainer = build_trainer(options, [held, checkpoints], rank=0)
        alone = trainer.world_size == 1
        if not (alone or learner.supports_ddp):
            raise InvmdpError(
                f"{name} cannot use DDP, but {trainer.world_size} devices are asked for; "
                "use devices=1, and spread the seeds over the devices"
            )
        try:
            with nullcontext() if alone else peers(trainer, learner, steps, options):
                trainer.fit(learner, train_dataloaders=range(steps))
        except MisconfigurationException as error:
            raise refusal(options, error) from error


def _take_number(options: dict[str, Any], name: str) -> float | None:
    """Lightning writes "no limit" as −1."""
    if not isinstance(value := options.pop(name, None), int | float | None):
        raise InvmdpError(f"the trainer's {name} must be a number, not {value!r}")
    return value if value is not None and 0 <= value < math.inf else None


class _HeldSignals(Callback):
    """Pauses the learner at Ctrl-C or SIGTERM, and passes the signal on when the block ends."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self._received: int | None = None
        on_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
        handlers = {number: signal.getsignal(number) for number in numbers}
        self._handlers = {n: h for n, h in handlers.items() if h not in (signal.SIG_IGN, None)}

    def __enter__(self) -> Self:
        self.on_train_start()
        return self

    def on_train_start(self, *_: object, **__: object) -> None:
        """Again here, as Lightning has put its own handler in place by now."""
        for number in self._handlers:
            signal.signal(number, self._pause)

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self._learner.pausing = False
        if self._received is not None:
            signal.raise_signal(self._received)
            raise KeyboardInterrupt

    def _pause(self, number: int, _frame: object) -> None:
        self._received, self._learner.pausing = number, True
