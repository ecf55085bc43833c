"""Checking an encoder without the true state.

An encoder is collapsed if it merges states that differ, and shattered if it splits a state by its
distractors.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ....contracts.arrays import Array, Floats, Ints
from ..labels import count_pairs, renumbered
from .directions import unexplained_control
from .frames import FrameTransitions
from .reduction import reduce_clusters
from .scores import JEFFREYS_PRIOR, action_losses, held_out, log_evidence, shows_control

EncoderVerdict = Literal["consistent", "uncontrolled", "collapsed", "shattered"]

_UNSEEN_SHARE = 0.25
"""If more held-out steps than this make a move seen nowhere else, the states do not repeat."""
FAULTY_SHARE = 0.02
"""An encoder fails if its redundant or its ambiguous states hold more of the steps than this."""
_MEMORY_LAGS = (1, 2, 3, 5, 8)
"""How far back the Markov test looks. The gaps widen to cover a long span with few tests."""
_MEMORY_GAIN = 0.15
"""A state is ambiguous if an earlier one adds this many nats a visit on the next state."""
_MEMORY_EVIDENCE = 10.0
"""The least total gain, in nats, that a test takes for more than noise."""
_HIDDEN_CONTROL = 0.01
"""Nats a step that the frames may add on the action, as a few misencoded ones would."""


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

    @property
    def failed(self) -> bool:
        return self.verdict in ("collapsed", "shattered")


def check_labels(labels: Ints, steps: FrameTransitions, representation: Array) -> EncoderCheck:
    """The losses of a labelling of the frames, and the verdict on it.

    Args:
        seen: The frames as whitened points `[n, d]`, or as numbered categories `[n]`.
    """
    labels = renumbered(labels)
    policy, inverse = action_losses(labels, steps)
    pairs = labels[steps.sources] * steps.n_actions + steps.actions
    forward, seen_elsewhere = held_out(
        pairs, labels[steps.targets], steps.sources, 1 / (labels.max() + 1)
    )
    usual = steps.counts(labels).max(axis=1).sum() / len(steps)
    losses = (inverse.mean(), policy.mean(), -np.log(forward).mean(), usual)
    verdict, reason = _diagnose(
        labels, steps, representation, forward, 1 - float(seen_elsewhere.mean())
    )
    return EncoderCheck(verdict, reason, *map(float, losses))


def _diagnose(
    labels: Ints, steps: FrameTransitions, representation: Array, forward: Floats, unseen: float
) -> tuple[EncoderVerdict, str]:
    """The verdict of the first test that fails, with its reason."""
    if unseen > _UNSEEN_SHARE and not steps.is_deterministic(labels):
        return "shattered", f"{unseen:.0%} of held-out steps make a move that occurs nowhere else"
    if (share := _redundant_share(labels, steps)) > FAULTY_SHARE:
        return "shattered", f"{share:.0%} of frames are in states that only distractors set apart"
    if (share := _ambiguous_share(labels, steps, forward)) > FAULTY_SHARE:
        return "collapsed", f"in {share:.0%} of steps the next state depends on earlier states too"
    if _hides_control(labels, steps, representation):
        return "collapsed", "actions change something in the observations that the states omit"
    if not labels.any():
        return "uncontrolled", "actions have no detectable effect, so there is one state"
    return "consistent", "the states are Markov, and no effect of the actions is left out"


def merged_share(finer: Ints, coarser: Ints) -> float:
    """The share of frames outside the largest of the `finer` labels in each `coarser` one."""
    sizes = count_pairs(coarser, finer, (int(coarser.max()) + 1, int(finer.max()) + 1))
    return 1 - float(sizes.max(axis=1).sum()) / len(finer)


def _redundant_share(labels: Ints, steps: FrameTransitions) -> float:
    """The share of frames in states that `reduce_clusters` would merge into a larger one."""
    fewer = reduce_clusters(labels, steps)[labels] if shows_control(labels, steps) else 0 * labels
    return merged_share(labels, fewer)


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


def _hides_control(labels: Ints, steps: FrameTransitions, representation: Array) -> bool:
    """Whether the frames say more about the action than the labels (s, s') do."""
    if representation.ndim == 2:
        moves = renumbered(labels[steps.sources], labels[steps.targets])
        return unexplained_control(representation, labels, steps, moves)
    # Under each observation, does the next one say more on the action than its state does?
    before, after = (
        renumbered(representation[steps.sources]),
        renumbered(representation[steps.targets]),
    )
    coarse, fine = renumbered(before, labels[steps.targets]), renumbered(before, after)
    gain = log_evidence(fine, steps.actions, JEFFREYS_PRIOR) - log_evidence(
        coarse, steps.actions, JEFFREYS_PRIOR
    )
    return gain > _MEMORY_EVIDENCE + _HIDDEN_CONTROL * len(steps)
