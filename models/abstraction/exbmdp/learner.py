"""From frames to an encoder: a table where they repeat, else a linear map, else a network."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from ....contracts.arrays import Array, Ints
from ....contracts.errors import InvmdpError
from ....contracts.monitor import Monitor
from ....envs.codec import Codec
from ....envs.spaces import Space
from ..identity import Identity
from .check import FAULTY_SHARE, EncoderCheck, check_labels, merged_share
from .encoder import ControlledStates, Portrait
from .features import Features, PlainFeatures
from .folding import drop_clock, fold
from .growth import find_partition
from .readers import CentreReader, TableReader
from .reduction import reduce_clusters
from .scores import control_gains, has_lump, has_twin_actions, predictive_information, shows_control
from .settings import ExbmdpSettings
from .steps import Steps
from .whitening import Whitened

MIN_STEPS = 100
_PLAIN_NOVELTY, _DISTRACTED_NOVELTY = 0.005, 0.0005
"""A table cannot read a known state under new distractors, so it must have seen nearly all."""
_NEURAL_STAGES = 3
_NEURAL_UPDATES = 4000
_CHEAP_NUMBERS = 4096
"""A larger frame takes minutes of convolution, which a mere suspicion does not justify."""


@dataclass(frozen=True)
class Draft:
    """An encoder that is not yet checked."""

    reader: TableReader | CentreReader
    labels: Ints
    """Each frame's state; held out, unless the reader is a table."""
    seen: Array
    """The frames as `check_labels` takes them."""


@dataclass
class StateLearner:
    """Fits encoders to a growing body of frames, each starting from the one before."""

    observation_space: Space
    action_space: Space
    settings: ExbmdpSettings = field(default_factory=ExbmdpSettings)
    seed: int = 0
    monitor: Monitor = field(default_factory=Monitor)
    trainer: Mapping[str, Any] | None = None
    """Options for Lightning's `Trainer`."""

    def draft(self, frames: Array, steps: Steps, earlier: Draft | None = None) -> Draft:
        """A quick fit, which trains no network but keeps that of `earlier`."""
        if frames.dtype.kind == "f" and not np.isfinite(frames).all():
            raise InvmdpError("an observation holds NaN or infinity; replace those values")
        if earlier and isinstance(earlier.reader, CentreReader) and earlier.reader.kind == "neural":
            return self._cluster(earlier.reader.features, frames, steps, earlier)
        if self.settings.encoder == "auto" and (table := self._tabulate(frames, steps)):
            return table
        plain = PlainFeatures.of(Codec(self.observation_space), frames)
        return self._cluster(plain, frames, steps, earlier)

    def checked(self, frames: Array, steps: Steps, draft: Draft) -> tuple[Draft, EncoderCheck]:
        """The draft or, while the check finds fault or no control, better ones from a network."""
        check = check_labels(draft.labels, steps, draft.seen)
        encoder, kind = self.settings.encoder, draft.reader.kind
        forced = encoder == "neural" and kind != "neural"
        if kind == "table" or encoder == "linear" or not (forced or len(draft.seen.T)):
            return draft, check
        for stage in range(_NEURAL_STAGES):
            sound = check.verdict == "consistent" and not has_lump(draft.labels, steps)
            optional = not (forced and stage == 0)
            suspect = sound and stage == 0 and _may_be_partial(frames, steps, draft)
            if optional and not suspect and (sound or check.verdict == "shattered"):
                break
            features = self._train(frames, steps, draft, f"encoder-{len(steps)}-{stage}")
            found = self._cluster(features, frames, steps, draft)
            if optional and _score(found, steps) <= _score(draft, steps):
                break
            judged = check_labels(found.labels, steps, found.seen)
            if optional and sound and (judged.failed or not _adds_control(found, draft, steps)):
                break
            draft, check = found, judged
        return draft, check

    def finish(self, frames: Array, steps: Steps, draft: Draft) -> ControlledStates:
        draft, check = self.checked(frames, steps, draft)
        counts, settings = steps.counts(draft.labels), self.settings
        if settings.folds:
            merged = fold(counts, settings.longest_lag, forward=settings.objective == "acdf")
        else:
            merged = drop_clock(counts)
        reader = replace(draft.reader, states=merged[draft.reader.states])
        labels = merged[draft.labels]
        if settings.folds:
            check = check_labels(labels, steps, draft.seen)
        both = (self.observation_space, self.action_space)
        return ControlledStates(both, reader, check, Portrait.of(reader, frames, labels))

    def judge(self, frames: Array, steps: Steps, labels: Ints) -> EncoderCheck:
        """Check the states that some other encoder gives the frames."""
        if table := self._tabulate(frames, steps):
            return check_labels(labels, steps, table.seen)
        features = PlainFeatures.of(Codec(self.observation_space), frames)(frames)
        whitened = Whitened(features, np.random.default_rng(self.seed))
        return check_labels(labels, steps, whitened.points)

    def _tabulate(self, frames: Array, steps: Steps) -> Draft | None:
        categorical = isinstance(self.observation_space, spaces.Discrete)
        observations = Identity(self.observation_space, self.action_space)
        if not categorical and not _may_repeat(frames):
            return None
        numbers = observations.add(frames)
        # Good and Turing: this is the chance that the next frame is not in the table.
        novelty = 0 if categorical else (np.bincount(numbers) == 1).sum() / len(numbers)
        if novelty > _PLAIN_NOVELTY and not steps.is_deterministic(numbers):
            return None
        states = reduce_clusters(numbers, steps)
        if not shows_control(states[numbers], steps):
            states = 0 * states
        elif merged_share(numbers, states[numbers]) <= FAULTY_SHARE:
            # So few merges are no distractor: they join rare states not yet shown to differ.
            states = np.arange(len(states))
        elif novelty > _DISTRACTED_NOVELTY:
            return None
        return Draft(TableReader(observations, states), states[numbers], numbers)

    def _cluster(
        self, features: Features, frames: Array, steps: Steps, earlier: Draft | None
    ) -> Draft:
        rng = np.random.default_rng([self.seed, len(steps)])
        whitened = Whitened(features(frames), rng)
        start = None
        if earlier:
            start = np.r_[earlier.labels, earlier.reader(frames[len(earlier.labels) :])]
        found = find_partition(whitened, steps, None if start is None else start + 1, rng)
        weights, columns = whitened.on_features(found.weights), whitened.columns
        origin = whitened.centre[columns]
        reader = CentreReader(features, columns, origin, weights, found.centres, found.states)
        return Draft(reader, found.labels, whitened.points)

    def _train(self, frames: Array, steps: Steps, draft: Draft, name: str) -> Features:
        from ...networks.learner import seeded
        from ...networks.training import fit
        from .network import FeatureLearner, NeuralFeatures

        earlier = draft.reader.features if isinstance(draft.reader, CentreReader) else None
        if isinstance(earlier, NeuralFeatures):
            features = deepcopy(earlier)
        else:
            features = NeuralFeatures.untrained(self.observation_space, frames, self.seed)
        labels = draft.labels if self.settings.objective == "acdf" else 0 * draft.labels
        with seeded(self.seed):
            learner = FeatureLearner(
                features.network, features.inputs(frames), steps, labels, self.settings.longest_lag
            )
            fit(learner, _NEURAL_UPDATES, name, self.monitor, self.trainer)
        learner.keep_best()
        return features


def _score(draft: Draft, steps: Steps) -> float:
    return predictive_information(draft.labels, steps)


def _may_be_partial(frames: Array, steps: Steps, draft: Draft) -> bool:
    """Actions that look alike may move a part of the state that no linear map shows."""
    cheap = draft.reader.kind == "linear" and frames[0].size <= _CHEAP_NUMBERS
    return cheap and has_twin_actions(draft.labels, steps)


def _adds_control(found: Draft, draft: Draft, steps: Steps) -> bool:
    inverse_losses = [control_gains(each.labels, steps)[1].mean() for each in (found, draft)]
    return bool(inverse_losses[0] < inverse_losses[1])


def _may_repeat(frames: Array) -> bool:
    """A quick refusal, before every frame is copied into a table."""
    sample = frames[-4000:]
    return len({frame.tobytes() for frame in sample}) < 0.9 * len(sample)
