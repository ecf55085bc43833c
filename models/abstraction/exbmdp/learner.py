"""From frames to an encoder: a table where they repeat, else a linear map, else a network."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from ....contracts.arrays import Array, Ints, all_finite
from ....contracts.errors import InvmdpError
from ....contracts.monitor import Monitor
from ....envs.codec import Codec
from ....envs.spaces import Space
from ..identity import Identity
from .check import FAULTY_SHARE, EncoderCheck, check_labels, merged_share
from .coarsening import coarsen, drop_clock
from .controlled_states import ControlledStates, FrameSummary
from .encoders import NearestCentreEncoder, TableEncoder
from .features import Features, PlainFeatures
from .frames import MAX_DISTINCT_SHARE, FrameTransitions
from .growth import find_partition
from .reduction import reduce_clusters
from .scores import (
    action_losses,
    has_collapsed_state,
    has_duplicate_actions,
    predictive_information,
    shows_control,
)
from .settings import ExbmdpSettings
from .whitening import Whitened

MIN_STEPS = 100
"""Fewer steps make too few blocks of time to hold any out."""
_PLAIN_NOVELTY, _DISTRACTED_NOVELTY = 0.005, 0.0005
"""The largest share of frames seen only once that a table allows: without and with distractors.

A table cannot encode a known state under new distractors, so it must have seen nearly all.
"""
_NEURAL_STAGES = 3
"""The most networks trained in turn, each on the states that the one before it found."""
_NEURAL_UPDATES = 4000
"""A ceiling for one network. Early stopping usually comes first."""
_CHEAP_NUMBERS = 4096
"""A larger frame takes minutes of convolution, which a mere suspicion does not justify."""
_REPEAT_SAMPLE = 4000
"""Frames among which repeats are looked for: few enough to hash at once."""


@dataclass(frozen=True)
class Candidate:
    """A fitted encoder that is not yet checked."""

    encoder: TableEncoder | NearestCentreEncoder
    labels: Ints
    """Each frame's state; held out, unless the encoder is a table."""
    representation: Array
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

    def propose(
        self, frames: Array, steps: FrameTransitions, earlier: Candidate | None = None
    ) -> Candidate:
        """Fit a table or a linear map. No network is trained, but that of `earlier` is kept."""
        if not all_finite(frames):
            raise InvmdpError("an observation holds NaN or infinity; replace those values")
        if (
            earlier
            and isinstance(earlier.encoder, NearestCentreEncoder)
            and earlier.encoder.kind == "neural"
        ):
            return self._cluster(earlier.encoder.features, frames, steps, earlier)
        if self.settings.encoder == "auto" and (table := self._tabulate(frames, steps)):
            return table
        plain = PlainFeatures.of(Codec(self.observation_space), frames)
        return self._cluster(plain, frames, steps, earlier)

    def check_and_improve(
        self, frames: Array, steps: FrameTransitions, candidate: Candidate
    ) -> tuple[Candidate, EncoderCheck]:
        """Check the candidate and, while it falls short, train networks for a better one.

        A network is tried if the candidate is collapsed or finds no control, if it may show only
        part of the state, or if the settings ask for one.
        """
        check = check_labels(candidate.labels, steps, candidate.representation)
        asked, kind = self.settings.encoder, candidate.encoder.kind
        forced = asked == "neural" and kind != "neural"
        if kind == "table" or asked == "linear" or not (forced or len(candidate.representation.T)):
            return candidate, check
        for stage in range(_NEURAL_STAGES):
            sound = check.verdict == "consistent" and not has_collapsed_state(
                candidate.labels, steps
            )
            optional = not (forced and stage == 0)
            suspect = sound and stage == 0 and _may_be_partial(frames, steps, candidate)
            if optional and not suspect and (sound or check.verdict == "shattered"):
                break
            features = self._train(frames, steps, candidate, f"encoder-{len(steps)}-{stage}")
            found = self._cluster(features, frames, steps, candidate)
            if optional and _score(found, steps) <= _score(candidate, steps):
                break
            new_check = check_labels(found.labels, steps, found.representation)
            if (
                optional
                and sound
                and (new_check.failed or not _adds_control(found, candidate, steps))
            ):
                break
            candidate, check = found, new_check
        return candidate, check

    def finish(
        self, frames: Array, steps: FrameTransitions, candidate: Candidate
    ) -> ControlledStates:
        """Check the candidate, then merge its states as far as the objective allows."""
        candidate, check = self.check_and_improve(frames, steps, candidate)
        counts, settings = steps.counts(candidate.labels), self.settings
        if settings.coarsens:
            merged = coarsen(counts, settings.longest_lag, forward=settings.objective == "acdf")
        else:
            merged = drop_clock(counts)
        encoder = replace(candidate.encoder, states=merged[candidate.encoder.states])
        if isinstance(encoder, NearestCentreEncoder):
            encoder = encoder.bounded_by(frames)
        labels = merged[candidate.labels]
        if settings.coarsens:
            check = check_labels(labels, steps, candidate.representation)
        both = (self.observation_space, self.action_space)
        return ControlledStates(both, encoder, check, FrameSummary.of(encoder, frames, labels))

    def check_states(self, frames: Array, steps: FrameTransitions, labels: Ints) -> EncoderCheck:
        """Check the states that some other encoder gives the frames."""
        if table := self._tabulate(frames, steps):
            return check_labels(labels, steps, table.representation)
        features = PlainFeatures.of(Codec(self.observation_space), frames)(frames)
        whitened = Whitened(features, np.random.default_rng(self.seed))
        return check_labels(labels, steps, whitened.points)

    def _tabulate(self, frames: Array, steps: FrameTransitions) -> Candidate | None:
        """A table of the distinct frames; `None` if they do not repeat enough for one."""
        categorical = isinstance(self.observation_space, spaces.Discrete)
        observations = Identity(self.observation_space, self.action_space)
        if not categorical and not _may_repeat(frames):
            return None
        numbers = observations.add(frames)
        # The Good-Turing estimate of the probability that the next frame is not in the table.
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
        return Candidate(TableEncoder(observations, states), states[numbers], numbers)

    def _cluster(
        self, features: Features, frames: Array, steps: FrameTransitions, earlier: Candidate | None
    ) -> Candidate:
        """A linear map of the features with nearest centres, grown from the states of `earlier`."""
        rng = np.random.default_rng([self.seed, len(steps)])
        whitened = Whitened(features(frames), rng)
        start = None
        if earlier:
            start = np.r_[earlier.labels, earlier.encoder(frames[len(earlier.labels) :])]
        found = find_partition(whitened, steps, None if start is None else start + 1, rng)
        weights, columns = whitened.on_features(found.weights), whitened.columns
        origin = whitened.centre[columns]
        encoder = NearestCentreEncoder(
            features, columns, origin, weights, found.centres, found.states
        )
        return Candidate(encoder, found.labels, whitened.points)

    def _train(
        self, frames: Array, steps: FrameTransitions, candidate: Candidate, name: str
    ) -> Features:
        """Train a network on the frames and on the states that the candidate gives them."""
        from ...networks.learner import seeded
        from ...networks.training import fit
        from .network import FeatureLearner, NeuralFeatures

        earlier = (
            candidate.encoder.features
            if isinstance(candidate.encoder, NearestCentreEncoder)
            else None
        )
        if isinstance(earlier, NeuralFeatures):
            features = deepcopy(earlier)
        else:
            features = NeuralFeatures.untrained(self.observation_space, frames, self.seed)
        labels = candidate.labels if self.settings.objective == "acdf" else 0 * candidate.labels
        with seeded(self.seed):
            learner = FeatureLearner(
                features.network, features.inputs(frames), steps, labels, self.settings.longest_lag
            )
            fit(learner, _NEURAL_UPDATES, name, self.monitor, self.trainer)
        learner.keep_best()
        return features


def _score(candidate: Candidate, steps: FrameTransitions) -> float:
    return predictive_information(candidate.labels, steps)


def _may_be_partial(frames: Array, steps: FrameTransitions, candidate: Candidate) -> bool:
    """Whether two actions look alike: they may move something that no linear map shows."""
    cheap = candidate.encoder.kind == "linear" and frames[0].size <= _CHEAP_NUMBERS
    return cheap and has_duplicate_actions(candidate.labels, steps)


def _adds_control(found: Candidate, candidate: Candidate, steps: FrameTransitions) -> bool:
    """Whether `found` has the lower held-out inverse loss."""
    inverse_losses = [action_losses(each.labels, steps)[1].mean() for each in (found, candidate)]
    return bool(inverse_losses[0] < inverse_losses[1])


def _may_repeat(frames: Array) -> bool:
    """Whether the latest frames repeat at all: a cheap test, before all are copied into a table."""
    sample = frames[-_REPEAT_SAMPLE:]
    return len({frame.tobytes() for frame in sample}) < MAX_DISTINCT_SHARE * len(sample)
