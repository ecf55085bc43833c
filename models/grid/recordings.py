"""Saved experience as steps between percepts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Array, Bools
from ...contracts.step import Step
from ...envs.codec import Codec
from ...envs.data.moves import mostly
from ...envs.transitions import Transitions
from ..inverse.transition_counts import UNLABELLED
from .percept import Percept
from .perception import Perception

_CALIBRATING_STEPS = 60
"""Of each action. A few hundred in all show how the agent moves."""


class Row(NamedTuple):
    before: Percept
    action: int
    """`UNLABELLED` where it is not known."""
    step: Step[Percept]
    episode: int
    """Counted from 1."""
    recorded: bool
    """Whether it is labelled, and no model supplied any of it."""
    breaks_off: bool
    """Whether its episode stops here with no termination, which the data may have left out."""


def rows_of(data: Transitions, codec: Codec, perceive: Perception) -> Iterator[Row]:
    """The steps that can be learned from, with each episode's views added up to a map.

    An egocentric view cannot be placed on the map without its action, so it begins a new one. Rows
    in which a model supplied an observation and no action are left out too.
    """
    data.require_successors()
    inferred = data.is_inferred()
    _calibrate(perceive, data[data.labelled & ~inferred], codec)
    actions = np.where(data.labelled, data.actions, UNLABELLED).tolist()
    rewards, terminated = data.rewards.tolist(), data.terminated.tolist()
    flags = [None] * len(data) if data.success is None else data.success.tolist()
    episodes = data.episode_starts().cumsum().tolist()
    marks = np.c_[data.labelled & ~inferred, _breaks_off(data)].tolist()
    reached: dict[tuple[int, int], Percept] = {}
    for row in np.flatnonzero(data.labelled | ~inferred).tolist():
        action, episode = actions[row], episodes[row]
        before = reached.get((episode, row)) or perceive(codec.observation(data.observations[row]))
        if action == UNLABELLED and before.egocentric:
            continue
        after = perceive.after(before, action, codec.observation(data.next_observations[row]))
        reached = {(episode, row + 1): after}
        if after.follows(before):
            step = Step(after, rewards[row], terminated[row], False, flags[row])
            yield Row(after.since(before), action, step, episode, *marks[row])


def _calibrate(perceive: Perception, recorded: Transitions, codec: Codec) -> None:
    """Egocentric views add up to a map only once it is known how each action moves the agent."""

    def percept(row: Array) -> Percept:
        return perceive(codec.observation(row))

    if not (len(recorded) and percept(recorded.observations[0]).egocentric):
        return
    actions = recorded.actions
    rows = [np.flatnonzero(actions == each)[:_CALIBRATING_STEPS] for each in np.unique(actions)]
    few = recorded[np.concatenate(rows)]
    befores, afters = map(percept, few.observations), map(percept, few.next_observations)
    perceive.calibrate(zip(befores, few.actions.tolist(), afters, strict=True))


def _breaks_off(data: Transitions) -> Bools:
    """Shuffled rows all stop short, so there the flags are believed if there are any."""
    stops = ~data.continues() & ~data.terminated
    return stops & data.truncated if mostly(stops) and data.terminated.any() else stops
