"""The actions between frames that lie i steps apart: the multi-step inverse model, in bulk."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ...contracts.arrays import Array, Bools, Floats, Ints
from ...contracts.errors import InvmdpError, require_whole
from .beam import beam_search
from .dynamics import Dynamics
from .endings import UNTOLD
from .open_loop import WIDTH
from .recursion.general import OR_AND, SUM_PRODUCT, Trellis, action_values, messages
from .sequences import likeliest_paths
from .trellises import Hopeful, following, unrolled

NO_LABEL = -1
MAX_GAP = 32
"""The ways across a longer gap are too many to list, and no one of them is likely."""
_FIRST_BATCH, _MOST_GROWTH, _ROWS_A_BATCH = 1024, 8, 500_000
"""The first batch has this many gaps over gap². Batches then grow until their trellis has about so
many pairs of a node and an action."""


@dataclass(frozen=True)
class Gaps:
    """The gaps to label among some frames."""

    steps: int
    firsts: Ints
    """The frame at which each begins. It ends at the next."""
    endings: Ints
    """What is known of each one's last step, in the terms of `endings.py`."""

    @classmethod
    def of(cls, gaps: "Gaps | int", n_frames: int) -> "Gaps":
        """A number of steps stands for every gap, with nothing told of how it ends."""
        if isinstance(gaps, Gaps):
            return gaps
        firsts = np.arange(n_frames - 1)
        return cls(gaps, firsts, np.full(len(firsts), UNTOLD))

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, chosen: Array | list[int]) -> "Gaps":
        return Gaps(self.steps, self.firsts[chosen], self.endings[chosen])


@dataclass(frozen=True)
class Labels:
    """One row for each gap between two frames."""

    actions: Ints
    """`[n, gap]`: the likeliest sequence. Unlabelled, it is one less than the first action."""
    probabilities: Floats
    """`[n, k]`: the posterior of the first action, under uniform actions. Unlabelled, it is NaN."""
    labelled: Bools
    """False where the model knows no way from the one frame to the other."""
    terminated: Bools
    """Where every such way ends the episode. A network cannot tell, and gives False."""
    between: Array
    """`[n, gap − 1, ...]`: the likeliest skipped frames, or `[n, 0]` if not asked for."""

    @classmethod
    def blank(cls, n: int, gap: int, n_actions: int, skipped: bool) -> "Labels":
        return cls(
            np.full((n, gap), NO_LABEL),
            np.full((n, n_actions), np.nan),
            np.zeros(n, bool),
            np.zeros(n, bool),
            np.zeros((n, (gap - 1) * skipped), np.int64),
        )

    def put(self, gaps: Ints, labels: "Labels") -> None:
        for column in fields(self):
            vars(self)[column.name][gaps] = vars(labels)[column.name]

    def erase(self, gaps: Bools) -> None:
        self.actions[gaps], self.probabilities[gaps] = NO_LABEL, np.nan
        self.labelled[gaps] = self.terminated[gaps] = False


def checked_gap(gap: int) -> int:
    if not 1 <= (gap := require_whole("`gap`", gap)) <= MAX_GAP:
        raise InvmdpError(f"`gap` must be from 1 to {MAX_GAP} steps, not {gap:,}")
    return gap


def label_gaps(
    dynamics: Dynamics, starts: Ints, goals: Ints, gap: int, hopeful: Hopeful, skipped: bool
) -> Labels:
    """Explain each way from a start to a goal in `gap` steps, as `unrolled` takes them.

    Args:
        skipped: Also find the states in `between`. They mean nothing where there is no label.
    """
    labels = Labels.blank(len(starts), gap, dynamics.n_actions, skipped)
    waiting, size = np.argsort(goals), max(_FIRST_BATCH // gap**2, 1)
    while len(waiting):
        gaps, waiting = waiting[:size], waiting[size:]
        trellis = unrolled(dynamics, starts[gaps], goals[gaps], gap, hopeful)
        _explain(trellis, labels, gaps)
        n_rows = sum(len(trellis.layer(step).indptr) for step in range(gap))
        size = min(_MOST_GROWTH * size, 1 + size * _ROWS_A_BATCH // n_rows)
        if labels.between.size and len(gaps := gaps[labels.labelled[gaps]]):
            ways = following(dynamics, starts[gaps], goals[gaps], labels.actions[gaps], hopeful)
            labels.between[gaps] = likeliest_paths(ways)[:, 1:-1]
    return labels


def _explain(trellis: Trellis, labels: Labels, gaps: Ints) -> None:
    """Fill in the rows `gaps`. Gaps with the same two frames share a node, and are solved once."""
    arrival = messages(trellis, SUM_PRODUCT)
    labelled = arrival[0][trellis.starts] > -np.inf
    gaps, nodes = gaps[labelled], trellis.starts[labelled]
    layers = map(trellis.layer, range(trellis.horizon))
    branches = any((layer.indptr[1:] - layer.indptr[:-1] > 1).any() for layer in layers)
    each_node = replace(trellis, starts=np.arange(len(arrival[0])))
    best = beam_search(each_node, 1, WIDTH if branches else 1, preference=arrival)
    logs = action_values(trellis.layer(0), arrival[1], SUM_PRODUCT)[nodes]
    labels.actions[gaps] = best.actions[best.query.searchsorted(nodes)]
    labels.probabilities[gaps] = np.exp(logs - arrival[0][nodes, None])
    labels.labelled[gaps] = True
    if trellis.terminal.any():
        going_on = messages(replace(trellis, final=np.where(trellis.terminal, -np.inf, 0)), OR_AND)
        labels.terminated[gaps] = going_on[0][nodes] == -np.inf
