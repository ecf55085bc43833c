"""Training multi-step inverse networks on the frames. This is where torch comes in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from ....contracts.arrays import Array
from ....contracts.monitor import Monitor
from ....envs.spaces import Space
from ...inverse.learner import InverseLearner, train
from ...inverse.multistep import LaggedFrames, MultiStepNetwork, Replay
from ...networks.frames import FrameEncoder
from ..kmeans import nearest
from .bottleneck import BottleneckNetwork
from .candidate import Candidate, Reading
from .check import Probe
from .encoders import NearestCentreEncoder
from .frames import FrameTransitions
from .network import NeuralFeatures
from .residual import ResidualNetwork
from .scores import LIKELY, held_out_frames, is_gain
from .settings import ExbmdpSettings

_THOROUGH = 4
"""A network that must find states gets this many times more: it may stay at chance for long."""
_WARM_UP_SHARE = 0.6
"""The share of its updates before a bottleneck starts to quantise."""
_PATIENT_SHARE = 0.5
"""Training stops once this share of its updates has passed without progress."""


@dataclass(frozen=True)
class Networks:
    """The networks that can be trained on one body of frames."""

    space: Space
    frames: Array
    steps: FrameTransitions
    updates: int
    """The most for a network that checks sound-looking states."""
    seed: int
    monitor: Monitor
    trainer: Mapping[str, Any] | None

    def probe(
        self, reading: Reading, lag: int, stage: int, thorough: bool
    ) -> tuple[Probe, NeuralFeatures]:
        """Train a `ResidualNetwork` against the reading's states."""
        replay = self._replay()
        heads = partial(
            ResidualNetwork,
            replay=replay,
            longest_lag=lag,
            labels=reading.labels,
            targets=reading.states,
            seeks_switches=not thorough,
        )
        learner, _, features = self._train(replay, lag, heads, stage, thorough)
        gains = [(review["gain"], review["gain_error"]) for review in learner.reviews]
        probe = Probe(
            gain=max((gain for gain, _ in gains), default=0.0),
            finds_control=any(is_gain(*each) for each in gains),
            suspects_control=any(is_gain(*each, z=LIKELY) for each in gains),
            cut_short=not (
                gains and (learner.finished or learner.updates_done >= self._most(thorough))
            ),
        )
        return probe, features

    def through_bottleneck(self, settings: ExbmdpSettings) -> Candidate:
        """Train the settings' published objective. The states are the codes that frames use."""
        lag, warm_up = settings.longest_lag, int(_WARM_UP_SHARE * self._most(thorough=True))
        heads = partial(
            BottleneckNetwork,
            n_actions=self.steps.n_actions,
            longest_lag=lag,
            codes=settings.codes,
            forward_loss=settings.keeps_dynamics,
            warm_up=warm_up,
        )
        _, trained, features = self._train(
            self._replay(), lag, heads, stage=0, thorough=True, warm_up=warm_up
        )
        values = features(self.frames)
        origin, weights, centres = cast(BottleneckNetwork, trained).read_out(values)
        used, labels = np.unique(nearest((values - origin) @ weights, centres), return_inverse=True)
        columns = np.arange(len(weights))
        encoder = NearestCentreEncoder(
            features, columns, origin, weights, centres[used], np.arange(len(used))
        )
        return Candidate(encoder, Reading.of(labels, self.steps, None))

    def _most(self, thorough: bool) -> int:
        return self.updates * (_THOROUGH if thorough else 1)

    def _replay(self) -> Replay:
        steps, held_out = self.steps, held_out_frames(self.steps)
        return Replay(self.space, self.frames, steps.frame_actions(), steps.n_actions, held_out)

    def _train(
        self,
        replay: Replay,
        lag: int,
        heads: Callable[[FrameEncoder], MultiStepNetwork],
        stage: int,
        thorough: bool,
        warm_up: int = 0,
    ) -> tuple[InverseLearner[MultiStepNetwork], MultiStepNetwork, NeuralFeatures]:
        updates = self._most(thorough)
        examples = LaggedFrames(replay, lag, heads, int(_PATIENT_SHARE * updates), warm_up)
        name, seed = f"encoder-{len(self.steps)}-{stage}", self.seed + stage
        learner = train(examples, updates, name, seed, self.monitor, self.trainer)
        network = learner.best_network()
        return learner, network, NeuralFeatures(network.encoder, examples.varying)
