"""From frames to an encoder: a table where they repeat, else a linear map, else a network."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ....contracts.arrays import Array, Ints, all_finite
from ....contracts.errors import InvmdpError
from ....contracts.monitor import Monitor
from ....envs.codec import Codec
from ....envs.spaces import Space, is_image
from ..identity import Identity
from ..labels import renumbered
from .candidate import Candidate, Reading
from .check import EncoderCheck, Probe, check_counts, concluded, merged_share, needs_probe
from .coarsening import coarsen, drop_clock
from .controlled_states import ControlledStates, FrameSummary
from .encoders import NearestCentreEncoder, TableEncoder
from .features import Features, PlainFeatures
from .frames import MAX_DISTINCT_SHARE, FrameTransitions
from .growth import Partition, find_partition, revise_partition
from .reduction import reduce_clusters
from .scores import (
    FAULTY_SHARE,
    PROBE_LAG,
    has_collapsed_state,
    predictive_information,
    refines_control,
    shows_control,
)
from .settings import MAX_STATES, ExbmdpSettings
from .switches import hidden_switch, switch_in_frames
from .whitening import MAX_WIDTH, Whitened

if TYPE_CHECKING:
    from .training import Networks

MIN_STEPS = 100
"""Fewer steps make too few blocks of time to hold any out."""
_PLAIN_NOVELTY, _DISTRACTED_NOVELTY = 0.005, 0.0005
"""The largest share of frames seen only once that a table allows: without and with distractors.

A table cannot encode a known state under new distractors, so it must have seen nearly all.
"""
UPDATES, IMAGE_UPDATES = 1000, 600
"""For a network that checks states. They take some 5 and 15 seconds on one core."""
_NEURAL_STAGES = 5
"""The most networks trained in turn, each on the states that the one before it found."""
_PROGRESS = 1.05
"""States that still fail get another network only if their score rose by this factor."""
_FEW_MISREAD = 0.002
"""An encoder that misreads more gives way to one that reads the same states better."""
_METHODS = {"table": "counts", "linear": "action-moments", "neural": "residual-inverse"}
"""What finds the states with each kind of encoder, unless a published objective trains one."""
_REPEAT_SAMPLE = 4000
"""Frames among which repeats are looked for: few enough to hash at once."""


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
    _saw_control: bool = field(default=False, init=False)
    """Whether any network has found control. A later one that misses it does not undo that."""

    def propose(
        self, frames: Array, steps: FrameTransitions, earlier: Candidate | None = None
    ) -> Candidate:
        """Fit a table or a linear map. No network is trained, but that of `earlier` is kept."""
        _require_finite(frames)
        encoder, start = None, None
        if earlier:
            encoder, known = earlier.encoder, earlier.reading.labels
            start = 1 + np.r_[known, encoder(frames[len(known) :])]
        if isinstance(encoder, NearestCentreEncoder) and encoder.kind == "neural":
            return self._cluster(encoder.features, frames, steps, start)
        if table := self._table_if_wanted(frames, steps):
            return table
        plain = PlainFeatures.of(Codec(self.observation_space), frames)
        return self._cluster(plain, frames, steps, start)

    def mend(self, frames: Array, steps: FrameTransitions, candidate: Candidate) -> Candidate:
        """One network's try at better states, if counts show that these fall short."""
        reading = candidate.reading
        sound = _is_sound(reading, check_counts(reading, steps), steps)
        if sound or not self._may_replace(candidate):
            return candidate
        _, found = self._probe(frames, steps, reading, stage=0, sound=False)
        return found if _score(found, steps) > _score(candidate, steps) else candidate

    def finish(
        self, frames: Array, steps: FrameTransitions, candidate: Candidate | None
    ) -> tuple[ControlledStates, Ints]:
        """The checked encoder that the settings ask for, and each frame's likeliest state."""
        _require_finite(frames)
        if self.settings.has_bottleneck and not self._table_if_wanted(frames, steps):
            method: str = self.settings.objective
            candidate = self._networks(frames, steps).through_bottleneck(self.settings)
            check = self._check(frames, steps, candidate.reading)
        else:
            candidate = candidate or self.propose(frames, steps)
            candidate, check = self._improved(frames, steps, candidate)
            candidate, check = self._merged(frames, steps, candidate, check)
            method = _METHODS[candidate.encoder.kind]
        encoder, reading = candidate.encoder, candidate.reading
        if isinstance(encoder, NearestCentreEncoder):
            encoder = encoder.bounded_by(frames)
        both = (self.observation_space, self.action_space)
        summary = FrameSummary.of(encoder, frames, reading.labels)
        return ControlledStates(both, encoder, check, summary, method), reading.states

    def check_states(self, frames: Array, steps: FrameTransitions, labels: Ints) -> EncoderCheck:
        """Check the states that some other encoder gives the frames."""
        _require_finite(frames)
        if table := self._tabulate(frames, steps):
            return self._check(frames, steps, Reading.of(labels, steps, table.reading.view))
        features = PlainFeatures.of(Codec(self.observation_space), frames)(frames)
        whitened = Whitened(features, np.random.default_rng(self.seed))
        return self._check(frames, steps, Reading.of(labels, steps, whitened.points))

    def _check(self, frames: Array, steps: FrameTransitions, reading: Reading) -> EncoderCheck:
        check, probe = check_counts(reading, steps), None
        if not check.failed and needs_probe(reading, steps):
            sound = _is_sound(reading, check, steps)
            probe, _ = self._probe(frames, steps, reading, _NEURAL_STAGES, sound)
        return concluded(check, reading, steps, probe)

    def _improved(
        self, frames: Array, steps: FrameTransitions, candidate: Candidate
    ) -> tuple[Candidate, EncoderCheck]:
        """Probe the states with a network and, while its features show better ones, take those."""
        if not self._may_replace(candidate):
            return candidate, self._check(frames, steps, candidate.reading)
        check = check_counts(candidate.reading, steps)
        for stage in range(_NEURAL_STAGES):
            old, sound = candidate.reading, _is_sound(candidate.reading, check, steps)
            probe, found = self._probe(frames, steps, old, stage, sound)
            new, new_check = found.reading, check_counts(found.reading, steps)
            forced = self.settings.encoder == "neural" and candidate.encoder.kind != "neural"
            mended = check.failed and not new_check.failed and new.labels.any()
            if _same_states(old, new) and not (probe.finds_control or new_check.failed):
                # The probe speaks for these states, whichever of the two encoders reads them.
                surer = new_check.consistency > check.consistency + _FEW_MISREAD
                if forced or mended or surer or old.misread > max(_FEW_MISREAD, new.misread):
                    candidate, check = found, new_check
                break
            before, after = _score(candidate, steps), _score(found, steps)
            better = mended or after > before
            if not (forced or (better and (probe.finds_control or not sound))):
                break
            candidate, check = found, new_check
            if check.failed and not probe.finds_control and after < _PROGRESS * before:
                break
        else:
            return candidate, self._check(frames, steps, candidate.reading)
        return candidate, concluded(check, candidate.reading, steps, probe)

    def _probe(
        self, frames: Array, steps: FrameTransitions, reading: Reading, stage: int, sound: bool
    ) -> tuple[Probe, Candidate]:
        """A network's word on the states, and the states that its features show.

        Counts over those can prove a gain from far fewer steps than the network's own head.
        """
        lag, networks = max(self.settings.lag or 0, PROBE_LAG), self._networks(frames, steps)
        rng, states, switch = self._rng(steps), reading.states, None
        if sound and (points := self._plain_points(frames, reading, rng)) is not None:
            switch = switch_in_frames(points, states, steps, rng)
        if switch is not None:
            # The states have failed already, so the network's work is to read the switch.
            reading = Reading.of(renumbered(states, switch), steps, None)
        probe, features = networks.probe(reading, lag, stage, thorough=not sound)
        if sound and switch is None and probe.suspects_control and not probe.finds_control:
            probe, features = networks.probe(reading, lag, stage, thorough=True)
        whitened = Whitened(features(frames), rng)
        if switch is None and states.any():
            switch = hidden_switch(whitened.points, states, steps)
        finds = probe.finds_control or switch is not None
        start = states if switch is None else renumbered(states, switch)
        partition = revise_partition(whitened, steps, start, rng, suspect=finds or not sound)
        found = _clustered(features, whitened, partition, steps)
        new = found.reading
        finds = finds or refines_control(states, new.labels, steps, new.fresh)
        if not states.any():
            finds = self._saw_control = finds or self._saw_control
        return replace(probe, finds_control=finds), found

    def _plain_points(
        self, frames: Array, reading: Reading, rng: np.random.Generator
    ) -> Array | None:
        """The frames' own numbers, whitened, where they are at hand or cheap."""
        if reading.view is not None and reading.categories is None:
            return reading.view
        features = PlainFeatures.of(Codec(self.observation_space), frames)(frames)
        return Whitened(features, rng).points if features.shape[1] <= MAX_WIDTH else None

    def _merged(
        self, frames: Array, steps: FrameTransitions, candidate: Candidate, check: EncoderCheck
    ) -> tuple[Candidate, EncoderCheck]:
        """The candidate with its states merged as far as the objective allows."""
        old, settings = candidate.reading, self.settings
        counts = steps.counts(old.labels)
        if settings.coarsens:
            merged = coarsen(counts, settings.longest_lag, forward=settings.keeps_dynamics)
        else:
            merged = drop_clock(counts)
        encoder = replace(candidate.encoder, states=merged[candidate.encoder.states])
        reading = replace(old, labels=merged[old.labels], states=merged[old.states])
        if settings.coarsens and merged.max() < old.labels.max():
            check = self._check(frames, steps, reading)
        return Candidate(encoder, reading), check

    def _may_replace(self, candidate: Candidate) -> bool:
        """Whether a network may take the candidate's place."""
        few = candidate.reading.labels.max() < MAX_STATES
        return bool(few and candidate.encoder.kind != "table" and self.settings.encoder != "linear")

    def _networks(self, frames: Array, steps: FrameTransitions) -> "Networks":
        from .training import Networks

        space = self.observation_space
        images = any(is_image(leaf.space) for leaf in Codec(space).leaves)
        updates = IMAGE_UPDATES if images else UPDATES
        return Networks(space, frames, steps, updates, self.seed, self.monitor, self.trainer)

    def _table_if_wanted(self, frames: Array, steps: FrameTransitions) -> Candidate | None:
        return self._tabulate(frames, steps) if self.settings.encoder == "auto" else None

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
        return Candidate(
            TableEncoder(observations, states), Reading.of(states[numbers], steps, numbers)
        )

    def _cluster(
        self, features: Features, frames: Array, steps: FrameTransitions, start: Ints | None
    ) -> Candidate:
        """A linear map of the features with nearest centres, grown from the states `start`."""
        rng = self._rng(steps)
        whitened = Whitened(features(frames), rng)
        return _clustered(features, whitened, find_partition(whitened, steps, start, rng), steps)

    def _rng(self, steps: FrameTransitions) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(steps)])


def _clustered(
    features: Features, whitened: Whitened, found: Partition, steps: FrameTransitions
) -> Candidate:
    weights, columns = whitened.on_features(found.weights), whitened.columns
    origin = whitened.centre[columns]
    encoder = NearestCentreEncoder(features, columns, origin, weights, found.centres, found.states)
    view = whitened.points if features.kind == "linear" else None
    return Candidate(encoder, Reading.of(found.labels, steps, view))


def _require_finite(frames: Array) -> None:
    if not all_finite(frames):
        raise InvmdpError("an observation holds NaN or infinity; replace those values")


def _is_sound(reading: Reading, check: EncoderCheck, steps: FrameTransitions) -> bool:
    """Whether counts give no reason to look for other states. A lone state is such a reason."""
    return not (check.failed or has_collapsed_state(reading.labels, steps))


def _same_states(first: Reading, second: Reading) -> bool:
    """Whether the second differs only in a few frames, or by lacking a few spurious states."""
    pair = first.states, second.states
    no_more = len(np.unique(pair[1])) <= len(np.unique(pair[0]))
    return no_more and max(merged_share(*pair), merged_share(*pair[::-1])) <= 2 * FAULTY_SHARE


def _score(candidate: Candidate, steps: FrameTransitions) -> float:
    return predictive_information(candidate.reading.labels, steps)


def _may_repeat(frames: Array) -> bool:
    """Whether the latest frames repeat at all: a cheap test, before all are copied into a table."""
    sample = frames[-_REPEAT_SAMPLE:]
    return len({frame.tobytes() for frame in sample}) < MAX_DISTINCT_SHARE * len(sample)
