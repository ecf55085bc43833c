"""The base of every neural learner: a LightningModule that runs many updates in one step."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import ClassVar

import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torch.optim import Optimizer

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from .tensors import load_weights, to_arrays, to_tensors, weights_to_tree


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


class Learner(LightningModule):
    """Subclasses give `build_optimisers` and `update`; `training.fit` does the rest.

    A Lightning step costs as much as several updates of a small network, so each step runs
    `updates_per_step` of them, and only the last one's metrics are logged.
    """

    supports_ddp: ClassVar[bool] = False
    """Say so if the learner can be pickled, and draws its batches with torch's generator."""
    updates_per_step = 100

    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.optimisers: list[Optimizer] = []
        self.updates_done = 0
        self.updates_wanted = 0
        self.finished = False
        """Set it, from `update` or `review`, to stop before `updates_wanted`."""
        self.pausing = False
        """Set when a signal arrives: training stops as soon as a checkpoint would be whole."""
        self.metrics: dict[str, float] | None = None
        """The latest step's; `None` if it was paused part of the way."""
        self._backward: Callable[[Tensor], None] = Tensor.backward
        self._optimiser_states: list[Tree] = []
        self._device_random_state: Tree = {}

    def build_optimisers(self) -> list[Optimizer]:
        """The optimisers, which `update` then finds in `self.optimisers`."""
        raise NotImplementedError

    def update(self) -> Mapping[str, Tensor | float]:
        """Draw or collect a batch, `descend` on it, and return the scalars worth logging."""
        raise NotImplementedError

    def review(self) -> Mapping[str, Tensor | float]:
        """Called after each step's updates: the place for evaluation and early stopping."""
        return {}

    def memory_to_tree(self) -> Tree:
        """Whatever else a resumed run needs: replay, counters, numpy generators."""
        return {}

    def load_memory(self, tree: Tree) -> None:
        """Take back what `memory_to_tree` gave."""

    def descend(self, loss: Tensor, *optimisers: Optimizer) -> None:
        """One gradient step on `loss`, by the given optimisers or else by all."""
        for optimiser in optimisers or self.optimisers:
            optimiser.zero_grad()
        self._backward(loss)
        for optimiser in optimisers or self.optimisers:
            optimiser.step()

    def configure_optimizers(self) -> list[Optimizer]:
        self.optimisers = self.build_optimisers()
        for optimiser, state in zip(self.optimisers, self._optimiser_states, strict=False):
            optimiser.load_state_dict(to_tensors(state))
        self._optimiser_states = []
        return self.optimisers

    def on_train_start(self) -> None:
        if self.trainer.world_size > 1:
            self._backward = self.manual_backward
        if self.device.type == "cuda" and self._device_random_state:
            torch.cuda.set_rng_state(to_tensors(self._device_random_state["cuda"]), self.device)
        self._device_random_state = {}

    def on_train_end(self) -> None:
        self._backward = Tensor.backward

    def training_step(self, _batch: object) -> None:
        # Steps end at fixed counts, so that a paused run reviews where an unbroken one would.
        per_step = self.updates_per_step
        end = min((self.updates_done // per_step + 1) * per_step, self.updates_wanted)
        try:
            with self._own_batches():
                metrics = self._update_until(end)
        except (ValueError, RuntimeError):
            self._check_finite({})  # NaN weights may first show as a bad action or a bad reward.
            raise
        self.metrics = None
        self._check_finite(floats := _as_floats(metrics))
        if self.updates_done == end or self.finished:
            self.metrics = floats | _as_floats(self.review())
        self.finished, self.pausing = self.trainer.strategy.broadcast((self.finished, self.pausing))
        done = self.updates_done >= self.updates_wanted
        self.trainer.should_stop = done or self.finished or self.pausing

    def _update_until(self, end: int) -> Mapping[str, Tensor | float]:
        """DDP processes must make the same number of updates, so only a lone one stops early."""
        metrics: Mapping[str, Tensor | float] = {}
        alone = self.trainer.world_size == 1
        while self.updates_done < end:
            metrics = self.update()
            self.updates_done += 1
            if alone and (self.finished or self.pausing):
                break
        return metrics

    def _own_batches(self) -> AbstractContextManager[None]:
        """Each DDP process draws its own batches, from one random state that all of them share."""
        if self.trainer.world_size == 1:
            return nullcontext()
        return seeded(int(torch.randint(2**31, ())) + self.global_rank)

    def _check_finite(self, metrics: Mapping[str, float]) -> None:
        broken = [name for name, value in metrics.items() if not math.isfinite(value)]
        if broken or not all(weights.isfinite().all() for weights in self.parameters()):
            raise InvmdpError(
                f"training diverged by update {self.updates_done:,} "
                f"({', '.join(broken) or 'a weight'} is not finite); any checkpoint from before "
                "is kept. Lower the learning rate, or check the rewards and observations"
            )

    def checkpoint(self) -> Tree:
        on_gpu = self.device.type == "cuda"
        device_state = {"cuda": torch.cuda.get_rng_state(self.device)} if on_gpu else {}
        return {
            "weights": weights_to_tree(self),
            "optimisers": [to_arrays(optimiser.state_dict()) for optimiser in self.optimisers],
            "random_state": to_arrays(torch.get_rng_state()),
            "device_random_state": to_arrays(device_state),
            "updates_done": self.updates_done,
            "finished": self.finished,
            "memory": self.memory_to_tree(),
        }

    def restore(self, checkpoint: Tree) -> None:
        load_weights(self, checkpoint["weights"])
        self._optimiser_states = checkpoint["optimisers"]
        torch.set_rng_state(to_tensors(checkpoint["random_state"]))
        self._device_random_state = checkpoint["device_random_state"]
        self.updates_done, self.finished = checkpoint["updates_done"], checkpoint["finished"]
        self.load_memory(checkpoint["memory"])


def _as_floats(metrics: Mapping[str, Tensor | float]) -> dict[str, float]:
    return {name: float(torch.as_tensor(value).detach()) for name, value in metrics.items()}
