"""Empowerment: the capacity of the channel from what the agent does to where it ends.

Open-loop, the inputs are action sequences (Klyubin, Polani and Nehaniv, 2005). Closed-loop, they
are policies (Gregor, Rezende and Wierstra, 2016). In a deterministic world both are the logarithm
of the number of ends that can be reached.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from ..contracts.arrays import Bools, Floats, Ints
from ..models.inference.dynamics import States, TabularDynamics
from .inferred.policies import affordable, best_responses, plan_policies
from .inferred.reachable import Arena
from .information import capacity, mutual_information

MAX_INPUTS = 20_000
"""Distinct sequences or policies that are enumerated before a search takes over."""
_MAX_ENTRIES = 5_000_000
_BEAM_PER_STATE = 4
_BLOCK = 4096
_TIGHT = 1e-4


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
    """Empowerment of `states`, by default of all. An ending before the horizon is an end.

    Args:
        outcomes: `[d]`: labels of states, to measure information on a feature.
    """
    ids = np.arange(dynamics.n_states) if states is None else dynamics.ids(states).ravel()
    distinct, order = np.unique(ids, return_inverse=True)
    bounds = np.zeros((len(distinct), 2))
    for first in range(0, len(distinct), _BLOCK):
        block = distinct[first : first + _BLOCK]
        arena = Arena.around(dynamics, block, horizon, outcomes)
        if arena.deterministic and len(block) > 1:
            bounds[first : first + _BLOCK] = _count_ends(arena, dynamics, len(block))
        else:
            arenas = (Arena.around(dynamics, int(state), horizon, outcomes) for state in block)
            bounds[first : first + _BLOCK] = [_bounds(each, closed_loop) for each in arenas]
    return Empowerment(*(bounds[order].T / np.log(2)))


def _count_ends(arena: Arena, dynamics: TabularDynamics, starts: int) -> Floats:
    """Bounds `[starts, 2]`. Sets of ends are bits, and flow backwards 64 to a word."""
    successors = arena.moves.indices.reshape(arena.n_states, arena.n_actions).T
    counts = np.zeros(starts)
    for first in range(0, arena.outcomes.max() + 1, _BLOCK):
        labels = arena.outcomes - first
        places = np.flatnonzero((labels >= 0) & (labels < _BLOCK))
        word, bit = np.divmod(labels[places].astype(np.uint64), np.uint64(64))
        ends = np.zeros((arena.n_states, word.max() + 1), np.uint64)
        ends[places, word] = np.uint64(1) << bit
        for _ in range(arena.horizon):
            later, ends = ends, ends[successors[0]]
            for column in successors[1:]:
                ends |= later[column]
            ends[arena.unexplored] = 0
        counts += np.bitwise_count(ends[:starts]).sum(axis=1)
    in_doubt = np.zeros(arena.n_states, bool)
    for _ in range(arena.horizon):
        in_doubt = dynamics.frontier[arena.states] | in_doubt[successors].any(axis=0)
    nats = np.log(np.maximum(counts, 1))
    return np.column_stack([nats, np.where(in_doubt[:starts], np.inf, nats)])


def _bounds(arena: Arena, closed_loop: bool) -> tuple[float, float]:
    if arena.deterministic or len(arena.targets) <= 1:
        lower = upper = float(np.log(max(len(arena.targets), 1)))
    else:
        lower, upper = _closed_loop(arena) if closed_loop else _open_loop(arena)
    return lower, max(lower, upper) if arena.covered else np.inf


def _open_loop(arena: Arena) -> tuple[float, float]:
    """Every distinct distribution that a sequence leads to while they are few, and then a beam."""
    n, k = arena.n_states, arena.n_actions
    steps = [arena.moves[action::k].T for action in range(k)]
    room = max(k, min(MAX_INPUTS, _MAX_ENTRIES // n))
    beliefs: Floats = np.eye(1, n)
    complete = True
    for _ in range(arena.horizon):
        if not complete or len(beliefs) * k > room:
            beliefs, complete = _most_pointed(beliefs, room // k), False
        beliefs = _distinct(np.concatenate([(step @ beliefs.T).T for step in steps]))
    found = capacity(_distinct(beliefs @ arena.pooling), _TIGHT / (4 if complete else 0.1))
    return found.lower, found.upper if complete else _best_chances_bound(arena)


def _closed_loop(arena: Arena) -> tuple[float, float]:
    if (channel := _every_policy(arena)) is not None:
        found = capacity(channel, _TIGHT / 4)
        return found.lower, found.upper
    policies, prior = plan_policies(arena, arena.spread_targets(affordable(arena)), None)
    planned = mutual_information((policies.ends @ arena.pooling).toarray(), prior)
    # A sequence is a policy too, and the local search may have missed it.
    return max(planned, _open_loop(arena)[0]), _best_chances_bound(arena)


def _every_policy(arena: Arena) -> Floats | None:
    """The distinct end distributions of all deterministic policies; `None` if they are too many."""
    k, width = arena.n_actions, arena.pooling.shape[1]
    room = min(MAX_INPUTS, _MAX_ENTRIES // width)
    if arena.n_states > room:
        return None
    options = list(arena.pooling.toarray()[:, None])
    for step in reversed(range(arena.horizon)):
        earlier = []
        for place in np.flatnonzero(arena.depth <= step).tolist():
            rows = [_entries(arena, place * k + action) for action in range(k)]
            if sum(prod(len(options[state]) for state, _ in row) for row in rows) > room:
                return None
            mixed = [_mixtures([chance * options[state] for state, chance in row]) for row in rows]
            earlier.append(_distinct(np.concatenate(mixed)))
        options = earlier
    return np.asarray(options[0])


def _entries(arena: Arena, row: int) -> list[tuple[int, float]]:
    span = slice(*arena.moves.indptr[row : row + 2])
    return list(zip(arena.moves.indices[span], arena.moves.data[span], strict=True))


def _mixtures(parts: list[Floats]) -> Floats:
    """Every sum of one row from each part."""
    sums = parts[0]
    for part in parts[1:]:
        sums = (sums[:, None] + part).reshape(-1, part.shape[1])
    return sums


def _best_chances_bound(arena: Arena) -> float:
    """C ≤ log Σ_g max_π p(g | π) (Shtarkov, 1987), counting 1 for each g if that costs too much."""
    targets = arena.targets
    if len(targets) > affordable(arena):
        return float(np.log(len(targets)))
    wanted = (arena.outcomes[:, None] == arena.outcomes[targets]).astype(float)
    return float(np.log(best_responses(arena, wanted)[1][0].sum()))


def _distinct(rows: Floats) -> Floats:
    fingerprint = rows @ np.random.default_rng(0).random(rows.shape[1])
    return rows[np.unique(fingerprint.round(13), return_index=True)[1]]


def _most_pointed(beliefs: Floats, width: int) -> Floats:
    """For each state, the few beliefs that are surest of it."""
    few = min(_BEAM_PER_STATE, len(beliefs))
    kept = np.unique(np.argpartition(-beliefs, few - 1, axis=0)[:few])
    return beliefs[kept[np.argsort(-beliefs[kept].max(axis=1), kind="stable")[:width]]]
