"""Lightning Trainers from a user's options."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.strategies import DDPStrategy

from ...contracts.errors import InvmdpError

_DEFAULTS: dict[str, Any] = {
    "accelerator": "cpu",
    "devices": 1,
    "max_epochs": 1,
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}
_PRECISIONS = ("32-true", "bf16-mixed")


class _OneMachine(LightningEnvironment):
    """Keeps Lightning from starting the user's script again, and from reading Slurm's ranks."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self._rank = rank

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return self._rank

    def node_rank(self) -> int:
        return 0


def build_trainer(options: Mapping[str, Any], callbacks: Sequence[Callback], rank: int) -> Trainer:
    """The Trainer of one process. With several devices it runs DDP, in a group that we set up."""
    _check_supported(options)
    chosen: dict[str, Any] = _DEFAULTS | dict(options) | {"strategy": "auto"}
    chosen["callbacks"] = [*callbacks, *options.get("callbacks", ())]
    try:
        trainer = Trainer(**chosen, plugins=[_OneMachine(rank)])
        if trainer.world_size > 1:
            # Buffers hold the data, which every process has already.
            chosen["strategy"] = DDPStrategy(broadcast_buffers=False)
            trainer = Trainer(**chosen, plugins=[_OneMachine(rank)])
    except Exception as error:
        raise refusal(options, error) from error
    if trainer.precision not in _PRECISIONS:
        raise InvmdpError(
            f"the precision {trainer.precision} is not supported; use {' or '.join(_PRECISIONS)}"
        )
    return trainer


def refusal(options: Mapping[str, Any], error: Exception) -> InvmdpError:
    return InvmdpError(f"Lightning refuses the trainer options {dict(options)}: {error}")


def _check_supported(options: Mapping[str, Any]) -> None:
    strategy = options.get("strategy", "auto")
    if not (isinstance(strategy, str) and strategy.startswith(("auto", "ddp"))):
        raise InvmdpError(f"the strategy {strategy!r} is not supported; use ddp")
    if options.get("num_nodes", 1) != 1 or "plugins" in options:
        raise InvmdpError(
            "one run trains on one machine, so num_nodes and plugins are not supported; "
            "spread the seeds over machines"
        )


@contextmanager
def quiet_lightning() -> Iterator[None]:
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
