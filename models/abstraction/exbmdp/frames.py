"""Experience as transitions between numbered frames, so that each observation is held once."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ....contracts.arrays import Array, Ints
from ....envs.transitions import Transitions
from ..labels import count_pairs

TERMINATION_KINDS = 3
"""The values that `FrameTransitions.terminations` takes."""
MAX_DISTINCT_SHARE = 0.9
"""If more of a sample than this is distinct, too little repeats to draw conclusions from."""


@dataclass(frozen=True)
class FrameTransitions:
    """Step t leads from frame `sources[t]` to the frame after it. Every action is known."""

    sources: Ints
    """`[n]`: frame numbers, ascending. They skip one at each reset."""
    actions: Ints
    terminations: Ints
    """0 where the episode went on, 1 where it terminated, 2 where it did so with a reward."""
    n_actions: int
    n_frames: int

    @classmethod
    def of(cls, numbered: Transitions, n_actions: int) -> "FrameTransitions":
        """From transitions whose observations are frame numbers; unlabelled ones are left out."""
        known = numbered[numbered.labelled]
        terminations = known.terminated * (1 + (known.rewards > 0))
        n_frames = int(numbered.next_observations[-1]) + 1
        return cls(
            known.observations, known.actions.astype(np.int64), terminations, n_actions, n_frames
        )

    @property
    def targets(self) -> Ints:
        return self.sources + 1

    def frame_actions(self) -> Ints:
        """The action taken at each frame; −1 where no step begins."""
        actions = np.full(self.n_frames, -1)
        actions[self.sources] = self.actions
        return actions

    def spans(self, lag: int) -> Ints:
        """The steps that begin a run of `lag` steps in one episode."""
        firsts = self.sources[: max(len(self) - lag + 1, 0)]
        return np.flatnonzero(self.sources[lag - 1 :] - firsts == lag - 1)

    def counts(self, labels: Ints) -> sparse.csr_array:
        """N[s·k + a, s'] under a labelling of the frames."""
        n = int(labels.max()) + 1
        pairs = labels[self.sources] * self.n_actions + self.actions
        return count_pairs(pairs, labels[self.targets], (n * self.n_actions, n))

    def is_deterministic(self, labels: Ints) -> bool:
        """Whether each (state, action) had one outcome, with enough repeats to show it."""
        counts = self.counts(labels)
        return bool(
            counts.nnz == np.count_nonzero(np.diff(counts.indptr)) <= MAX_DISTINCT_SHARE * len(self)
        )

    def __len__(self) -> int:
        return len(self.sources)


def number_frames(transitions: Transitions) -> tuple[Array, Transitions]:
    """The observations in order, and the same transitions with each frame's number in its place."""
    starts = transitions.episode_starts()
    sources = np.arange(len(transitions)) + np.cumsum(starts) - 1
    rows = transitions.observations
    frames = np.empty((sources[-1] + 2, *rows.shape[1:]), rows.dtype)
    frames[sources[starts]] = rows[starts]
    frames[sources + 1] = transitions.next_observations
    return frames, replace(transitions, observations=sources, next_observations=sources + 1)
