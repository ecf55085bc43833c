"""What Lightning adds to each neural learner's updates."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from statistics import median
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer

from ...agents.abstraction.agent import learn_abstraction
from ...agents.control.agent import train_controller
from ...agents.planner.agent import train_planner
from ...agents.skills.agent import discover_skills
from ...envs.factory import make
from ...envs.recorder import collect
from ...models.networks.learner import Learner
from ..cases import Row, Seeds
from ..runs.run import Run

_TURNS = 9


class _MeasuredError(Exception):
    """Ends a training run that has been timed for long enough."""


class _TakingTurns(Callback):
    """After each of Lightning's steps, makes as many updates in a bare loop, and times both."""

    def __init__(self) -> None:
        self.lightning: list[float] = []
        self.bare: list[float] = []
        self.updates = 0
        self._handed_back = 0.0

    def on_train_batch_end(self, _: Trainer, learner: LightningModule, *__: Any) -> None:
        assert isinstance(learner, Learner)
        began, self.updates = time.process_time(), learner.updates_per_step
        if self._handed_back:
            self.lightning.append(began - self._handed_back)
        if len(self.lightning) == _TURNS:
            raise _MeasuredError
        for _update in range(self.updates):
            learner.update()
            learner.updates_done += 1
        learner.review()
        learner.finished, learner.trainer.should_stop = False, False
        self._handed_back = time.process_time()
        self.bare.append(self._handed_back - began)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        raise _MeasuredError


def lightning_overhead(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(1):
        for name, train in _learners(seed).items():
            turns = _TakingTurns()
            with suppress(_MeasuredError):
                train(seed=seed, trainer={"callbacks": [turns]})
            # Medians leave out the turns that hold a warm-up or a periodic evaluation.
            ours, theirs = median(turns.lightning), median(turns.bare)
            yield {
                "learner": name,
                "updates": turns.updates,
                "seconds": ours,
                "bare_seconds": theirs,
                "ratio": ours / theirs,
                "target": 1.15,
            }


def _learners(seed: int) -> dict[str, Callable[..., object]]:
    rooms = make("invmdp/ClassicRooms-v0", slip=0.1)
    few_labels = collect(rooms, 20_000, seed)
    few_labels.labelled[1000:] = False
    return {
        "inverse model": partial(train_planner, "Taxi-v4", model="neural"),
        "inverse model, few labels": partial(train_planner, rooms, data=few_labels, model="neural"),
        "VIC": partial(discover_skills, "invmdp/SmallRooms-v0", method="vic", skills=24, horizon=8),
        "DIAYN": partial(discover_skills, "invmdp/PointMass-v0", method="diayn", skills=16),
        "EX-BMDP encoder": partial(
            learn_abstraction,
            "invmdp/ControlTableMixed-v0",
            steps=3000,
            exploration="uniform",
            abstraction_settings={"encoder": "neural"},
        ),
        "DHPG": partial(train_controller, "Pendulum-v1"),
    }
