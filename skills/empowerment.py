"""Empowerment: the capacity of the channel from what the agent does to where it ends.

E(s₀) = max_p I(Z; S_H | s₀). Open-loop, Z is an action sequence (Klyubin, Polani and Nehaniv,
2005). Closed-loop, it is a policy (Gregor et al., 2016, https://arxiv.org/abs/1611.07507). In a
deterministic world both are the logarithm of the number of ends that can be reached.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from ..contracts.arrays import Bools, Floats, Ints
from ..models.inference.dynamics import States, TabularDynamics
from ..models.inference.recursion.max_sum import backward_induction
from .inferred.policies import max_policies, plan_policies
from .inferred.reachable import ReachableMDP
from .information import capacity, mutual_information

MAX_INPUTS = 20_000
"""Distinct sequences or policies that are enumerated before a search takes over."""
_MAX_ENTRIES = 5_000_000
"""The most entries of an enumerated channel: 40 MB."""
_BEAM_PER_STATE = 4
"""Sequences that the beam keeps for each state. More than one lets their noise differ."""
_BLOCK = 4096
"""Starts, and outcomes, handled at once, which bounds the memory."""
_TIGHT = 1e-4
"""Bounds this close, in bits, count as the exact value."""
_EXACT_TOLERANCE, _BEAM_TOLERANCE = _TIGHT / 4, _TIGHT * 10
"""Blahut-Arimoto's gap, in nats. A beam gives only a lower bound, so it may stop sooner."""
_DECIMALS = 13
"""Distributions that agree this far differ only by rounding."""


@dataclass(frozen=True)
class Empowerment:
    """For each of the states asked about, in bits, under the dynamics given."""

    bits: Floats
    """The value where `exact`, and a lower bound elsewhere."""
    upper: Floats
    """An upper bound. It is infinite if actions within the horizon were never tried."""

    @property
    def exact(self) -> Bools:
        return np.asarray(self.upper - self.bits < _TIGHT)


def empowerment(
    dynamics: TabularDynamics,
    horizon: int,
    states: States | None = None,
    closed_loop: bool = False,
    outcomes: Ints | None = None,
) -> Empowerment:
    """Empowerment of `states`, by default of all. A termination before the horizon is an end.

    Args:
        outcomes: `[d]`: labels of states, to measure information on a feature.
    """
    ids = np.arange(dynamics.n_states) if states is None else dynamics.ids(states).ravel()
    distinct, order = np.unique(ids, return_inverse=True)

    def around(starts: Ints) -> ReachableMDP:
        return ReachableMDP.around(dynamics, starts, horizon, outcomes, dynamics.terminal[starts])

    bounds = np.zeros((len(distinct), 2))
    for first in range(0, len(distinct), _BLOCK):
        block = distinct[first : first + _BLOCK]
        mdp = around(block)
        if mdp.deterministic and len(block) > 1:
            bounds[first : first + _BLOCK] = _count_ends(mdp, len(block))
        else:
            bounds[first : first + _BLOCK] = [_bounds(around(one), closed_loop) for one in block]
    return Empowerment(*(bounds[order].T / np.log(2)))


def _count_ends(mdp: ReachableMDP, starts: int) -> Floats:
    """Bounds `[starts, 2]` in a deterministic world: the logarithm of the number of ends.

    Each state's ends are a bit set, which is the union of its successors' sets one step later.
    """
    successors = mdp.transition.indices.reshape(mdp.n_states, mdp.n_actions).T
    counts = np.zeros(starts)
    for first in range(0, mdp.outcomes.max() + 1, _BLOCK):
        labels = mdp.outcomes - first
        members = np.flatnonzero((labels >= 0) & (labels < _BLOCK))
        word, bit = np.divmod(labels[members].astype(np.uint64), np.uint64(64))
        ends = np.zeros((mdp.n_states, word.max() + 1), np.uint64)
        ends[members, word] = np.uint64(1) << bit
        for _ in range(mdp.horizon):
            later, ends = ends, ends[successors[0]]
            for column in successors[1:]:
                ends |= later[column]
            ends[mdp.unexplored] = 0
        counts += np.bitwise_count(ends[:starts]).sum(axis=1)
    meets_untried = np.zeros(mdp.n_states, bool)
    for _ in range(mdp.horizon):
        meets_untried = mdp.untried | meets_untried[successors].any(axis=0)
    nats = np.log(np.maximum(counts, 1))
    return np.column_stack([nats, np.where(meets_untried[:starts], np.inf, nats)])


def _bounds(mdp: ReachableMDP, closed_loop: bool) -> tuple[float, float]:
    if mdp.deterministic or len(mdp.targets) <= 1:
        lower = upper = float(np.log(max(len(mdp.targets), 1)))
    else:
        lower, upper = _closed_loop(mdp) if closed_loop else _open_loop(mdp)
    return lower, max(lower, upper) if mdp.covered else np.inf


def _open_loop(mdp: ReachableMDP) -> tuple[float, float]:
    """Bounds on the capacity over action sequences.

    Their distinct state distributions are enumerated while they are few, and then kept in a beam.
    """
    n, k = mdp.n_states, mdp.n_actions
    steps = [mdp.transition[action::k].T for action in range(k)]
    room = max(k, min(MAX_INPUTS, _MAX_ENTRIES // n))
    beliefs: Floats = np.eye(1, n)
    complete = True
    for _ in range(mdp.horizon):
        if not complete or len(beliefs) * k > room:
            beliefs, complete = _most_concentrated(beliefs, room // k), False
        beliefs = _distinct(np.concatenate([(step @ beliefs.T).T for step in steps]))
    found = capacity(
        _distinct(beliefs @ mdp.pooling), _EXACT_TOLERANCE if complete else _BEAM_TOLERANCE
    )
    return found.lower, found.upper if complete else _shtarkov_bound(mdp)


def _closed_loop(mdp: ReachableMDP) -> tuple[float, float]:
    """Bounds on the capacity over policies: by enumeration if they are few, else by planning."""
    if (channel := _every_policy(mdp)) is not None:
        found = capacity(channel, _EXACT_TOLERANCE)
        return found.lower, found.upper
    policies, prior = plan_policies(mdp, mdp.spread_targets(max_policies(mdp)), None)
    planned = mutual_information((policies.ends @ mdp.pooling).toarray(), prior)
    # A sequence is a policy too, and the local search may have missed it.
    return max(planned, _open_loop(mdp)[0]), _shtarkov_bound(mdp)


def _every_policy(mdp: ReachableMDP) -> Floats | None:
    """The distinct end distributions of all deterministic policies; `None` if they are too many."""
    k, width = mdp.n_actions, mdp.pooling.shape[1]
    room = min(MAX_INPUTS, _MAX_ENTRIES // width)
    if mdp.n_states > room:
        return None
    options = list(mdp.pooling.toarray()[:, None])
    for step in reversed(range(mdp.horizon)):
        earlier = []
        for index in np.flatnonzero(mdp.depth <= step).tolist():
            rows = [_entries(mdp, index * k + action) for action in range(k)]
            if sum(prod(len(options[state]) for state, _ in row) for row in rows) > room:
                return None
            mixed = [_mixtures([p * options[state] for state, p in row]) for row in rows]
            earlier.append(_distinct(np.concatenate(mixed)))
        options = earlier
    return np.asarray(options[0])


def _entries(mdp: ReachableMDP, row: int) -> list[tuple[int, float]]:
    """The (successor, probability) pairs of one row of the transitions."""
    span = slice(*mdp.transition.indptr[row : row + 2])
    return list(zip(mdp.transition.indices[span], mdp.transition.data[span], strict=True))


def _mixtures(parts: list[Floats]) -> Floats:
    """Every sum of one row from each part."""
    sums = parts[0]
    for part in parts[1:]:
        sums = (sums[:, None] + part).reshape(-1, part.shape[1])
    return sums


def _shtarkov_bound(mdp: ReachableMDP) -> float:
    """C ≤ log Σ_g max_π p(g | π) (Shtarkov, 1987), counting 1 for each g if that costs too much."""
    targets = mdp.targets
    if len(targets) > max_policies(mdp):
        return float(np.log(len(targets)))
    wanted = (mdp.outcomes[:, None] == mdp.outcomes[targets]).astype(float)
    return float(np.log(backward_induction(mdp.transition, mdp.horizon, wanted)[1][0].sum()))


def _distinct(rows: Floats) -> Floats:
    """The rows without repeats, told apart by a random projection."""
    fingerprint = rows @ np.random.default_rng(0).random(rows.shape[1])
    return rows[np.unique(fingerprint.round(_DECIMALS), return_index=True)[1]]


def _most_concentrated(beliefs: Floats, width: int) -> Floats:
    """At most `width` distributions: for each state, the few that give it the most probability."""
    few = min(_BEAM_PER_STATE, len(beliefs))
    kept = np.unique(np.argpartition(-beliefs, few - 1, axis=0)[:few])
    return beliefs[kept[np.argsort(-beliefs[kept].max(axis=1), kind="stable")[:width]]]
