"""A fitted encoder that is not yet checked, and what it made of the frames."""

from dataclasses import dataclass

import numpy as np

from ....contracts.arrays import Array, Bools, Ints
from .encoders import NearestCentreEncoder, TableEncoder
from .frames import FrameTransitions
from .scores import held_out_frames
from .smoothing import smoothed

_FEW_VISITS = 10
"""A rarer state counts as having this many, so that one misread frame cannot decide."""


@dataclass(frozen=True)
class Reading:
    labels: Ints
    """Each frame's state as the encoder gives it."""
    states: Ints
    """The same, with the frames that it probably misread put right."""
    view: Array | None
    """The frames as whitened points `[n, d]`, or as numbered categories `[n]`.

    A network gives none: its features have seen the actions, so tests on them would be biased.
    """
    fresh: Bools
    """The frames whose labels come from a fit that did not see them."""

    @classmethod
    def of(cls, labels: Ints, steps: FrameTransitions, view: Array | None) -> "Reading":
        listed = view is not None and view.ndim == 1
        fresh = held_out_frames(steps) | (view is not None)
        return cls(labels, labels if listed else smoothed(labels, steps), view, fresh)

    @property
    def categories(self) -> Ints | None:
        """Each frame's number in a table of observations, if they repeat enough for one."""
        return self.view if self.view is not None and self.view.ndim == 1 else None

    @property
    def misread(self) -> float:
        """The share of fresh frames that are misread, or its mean by state if that is higher."""
        wrong, states = (self.labels != self.states)[self.fresh], self.states[self.fresh]
        visits = np.bincount(states)
        by_state = np.bincount(states, wrong)[visits > 0] / visits[visits > 0].clip(_FEW_VISITS)
        return float(max(wrong.mean(), by_state.mean()))


@dataclass(frozen=True)
class Candidate:
    encoder: TableEncoder | NearestCentreEncoder
    reading: Reading
