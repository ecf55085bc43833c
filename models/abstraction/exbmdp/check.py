"""Checking an encoder without the true state.

An encoder is collapsed if it merges states that differ, shattered if it splits a state by its
distractors, and noisy if it often misreads a frame. Counts can show each of these faults. Only a
`Probe` of the raw frames can show that there is none.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ....contracts.arrays import Floats, Ints
from ..labels import count_pairs, renumbered
from .candidate import Reading
from .directions import unexplained_control
from .frames import FrameTransitions
from .reduction import reduce_clusters
from .scores import FAULTY_SHARE, action_losses, held_out, refines_control, shows_control

EncoderVerdict = Literal[
    "consistent", "uncontrolled", "unfinished", "inconclusive", "collapsed", "shattered", "noisy"
]

_UNSEEN_SHARE = 0.25
"""If more held-out steps than this make a move seen nowhere else, the states do not repeat."""
_ALL_FAULTS = 1.5 * FAULTY_SHARE
"""What several faults, each too slight to count, may come to together."""
_MEMORY_LAGS = (1, 2, 3, 5, 8)
"""How far back the Markov test looks. The gaps widen to cover a long span with few tests."""
_MEMORY_GAIN = 0.15
"""A state is ambiguous if an earlier one adds this many nats a visit on the next state."""
_MEMORY_EVIDENCE = 10.0
"""The least total gain, in nats, that a test takes for more than noise."""
_LEAST_TRIES = 3
"""With fewer tries of an action, a new state behind it can pass for a known or a misread one."""
PROBE_STEPS, NO_CONTROL_STEPS = 3_000, 20_000
"""The steps that a network needs before its failure says anything: of states, and of none.

Known states tell it where to look. Without any, it can stay at chance on far more data.
"""


@dataclass(frozen=True)
class EncoderCheck:
    """Losses are in nats a step, each step predicted from the other blocks of time."""

    verdict: EncoderVerdict
    reason: str
    inverse_loss: float
    """−log p(a | s, s')."""
    policy_loss: float
    """−log p(a | s): the inverse loss of an encoder that shows nothing."""
    forward_loss: float
    """−log p(s' | s, a)."""
    consistency: float
    """The share of steps that go where their (s, a) usually goes."""
    misread: float = 0.0
    """The share of frames to which the steps around them give another state than the encoder."""
    network_gain: float | None = None
    """The `gain` of the probe; `None` if no network was trained."""

    @property
    def passed(self) -> bool:
        return self.verdict in ("consistent", "uncontrolled")

    @property
    def failed(self) -> bool:
        return self.verdict in ("collapsed", "shattered", "noisy")


@dataclass(frozen=True)
class Probe:
    """What a network on the raw frames found beyond the states."""

    gain: float
    """The most nats a pair by which it predicted held-out actions better than the states."""
    finds_control: bool
    suspects_control: bool
    """Whether the gain is likely, if not proven."""
    cut_short: bool
    """Whether the trainer's options stopped it early."""


def check_counts(reading: Reading, steps: FrameTransitions) -> EncoderCheck:
    """The losses, and any fault that counts show. Without one, the check is `inconclusive`."""
    labels = reading.labels
    policy, inverse = action_losses(labels, steps)
    pairs = labels[steps.sources] * steps.n_actions + steps.actions
    forward, seen_elsewhere = held_out(
        pairs, labels[steps.targets], steps.sources, 1 / (labels.max() + 1)
    )
    usual = steps.counts(labels).max(axis=1).sum() / len(steps)
    losses = (inverse.mean(), policy.mean(), -np.log(forward).mean(), usual, reading.misread)
    verdict, reason = _first_fault(reading, steps, forward, 1 - float(seen_elsewhere.mean()))
    return EncoderCheck(verdict, reason, *map(float, losses))


def _first_fault(
    reading: Reading, steps: FrameTransitions, forward: Floats, unseen: float
) -> tuple[EncoderVerdict, str]:
    labels = reading.labels
    if unseen > _UNSEEN_SHARE and not steps.is_deterministic(labels):
        return "shattered", f"{unseen:.0%} of held-out steps make a move that occurs nowhere else"
    if (redundant := _redundant_share(labels, steps)) > FAULTY_SHARE:
        return (
            "shattered",
            f"{redundant:.0%} of frames are in states that only distractors set apart",
        )
    if (ambiguous := _ambiguous_share(labels, steps, forward)) > FAULTY_SHARE:
        return (
            "collapsed",
            f"in {ambiguous:.0%} of steps the next state depends on earlier states too",
        )
    if _hides_control(reading, steps):
        return "collapsed", "actions change something in the observations that the states omit"
    wrong = reading.misread + redundant + ambiguous
    if reading.misread > FAULTY_SHARE or wrong > _ALL_FAULTS:
        return "noisy", f"about {wrong:.0%} of frames get the wrong state"
    return "inconclusive", "no network has read the frames"


def needs_probe(reading: Reading, steps: FrameTransitions) -> bool:
    """False where counts do a network's work exactly.

    That is where the states keep all observations apart, or every pair of those can be counted.
    """
    if reading.categories is None:
        return True
    n_observations = int(reading.categories.max()) + 1
    return n_observations > reading.labels.max() + 1 and n_observations**2 > len(steps)


def concluded(
    check: EncoderCheck, reading: Reading, steps: FrameTransitions, probe: Probe | None
) -> EncoderCheck:
    """`check_counts` with the probe's word, for a reading that needs one."""
    if not check.failed:
        verdict, reason = _conclusion(reading.states, steps, probe)
        check = replace(check, verdict=verdict, reason=reason)
    return replace(check, network_gain=probe.gain if probe else None)


def _conclusion(
    states: Ints, steps: FrameTransitions, probe: Probe | None
) -> tuple[EncoderVerdict, str]:
    if probe and probe.finds_control:
        return "collapsed", "a network on the frames predicts actions better than the states do"
    if states.any() and (count := _unfinished_states(states, steps)):
        return "unfinished", (
            f"in {count:,} of {states.max() + 1:,} states an action has had fewer than "
            f"{_LEAST_TRIES} tries, so there may be more states"
        )
    found = "no fault is found in the states" if states.any() else "no effect of actions is found"
    if probe and probe.cut_short:
        return "inconclusive", f"{found}, but the trainer's options cut the network's search short"
    least = 0 if probe is None else PROBE_STEPS if states.any() else NO_CONTROL_STEPS
    if len(steps) < least:
        return "inconclusive", f"{found}, but with under {least:,} steps a network could miss one"
    if not states.any():
        return "uncontrolled", "actions have no detectable effect, so there is one state"
    return "consistent", "the states are Markov, and no effect of the actions is left out"


def _unfinished_states(states: Ints, steps: FrameTransitions) -> int:
    """How many states have an action that was seldom tried. A terminal state needs no try."""
    tries = steps.counts(states).sum(axis=1).reshape(-1, steps.n_actions)
    live = np.union1d(states[steps.sources], states[steps.targets[steps.terminations == 0]])
    return int((tries[live].min(axis=1) < _LEAST_TRIES).sum())


def merged_share(finer: Ints, coarser: Ints) -> float:
    """The share of frames outside the largest of the `finer` labels in each `coarser` one."""
    sizes = count_pairs(coarser, finer, (int(coarser.max()) + 1, int(finer.max()) + 1))
    return 1 - float(sizes.max(axis=1).sum()) / len(finer)


def _redundant_share(labels: Ints, steps: FrameTransitions) -> float:
    """The share of frames in states that `reduce_clusters` would merge into a larger one."""
    fewer = reduce_clusters(labels, steps)[labels] if shows_control(labels, steps) else 0 * labels
    share = merged_share(labels, fewer)
    # Merging looks one step ahead. What tells the action at a longer lag is no distractor.
    return 0.0 if share and refines_control(fewer, labels, steps) else share


def _ambiguous_share(labels: Ints, steps: FrameTransitions, forward: Floats) -> float:
    """The share of steps in states whose future is better predicted with an earlier state."""
    n = labels.max() + 1
    ambiguous = np.zeros(n, bool)
    for lag in _MEMORY_LAGS:
        if len(now := steps.spans(lag + 1) + lag):
            frames = steps.sources[now]
            history = renumbered(labels[frames - lag], labels[frames], steps.actions[now])
            informed, _ = held_out(history, labels[frames + 1], frames, forward[now])
            gains = np.bincount(labels[frames], np.log(informed / forward[now]), n)
            visits = np.bincount(labels[frames], minlength=n)
            ambiguous |= gains > np.maximum(_MEMORY_GAIN * visits, _MEMORY_EVIDENCE)
    return float(ambiguous[labels[steps.sources]].mean())


def _hides_control(reading: Reading, steps: FrameTransitions) -> bool:
    """Whether the frames' moments or counts say more about the action than the labels do."""
    labels, view = reading.labels, reading.view
    if view is None:
        return False
    if view.ndim == 1:
        return refines_control(labels, view, steps)
    moves = renumbered(labels[steps.sources], labels[steps.targets])
    return unexplained_control(view, labels, steps, moves)
