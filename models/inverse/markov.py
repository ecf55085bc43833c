"""Testing whether outcomes depend on history, so that the observation is not a Markov state.

Under a Markov state, the outcomes of one action in one state are independent draws, whatever the
policy. The test asks if a piece of history predicts them better than the best fixed distribution:

    e = Π_contexts KT(outcomes in that context) / max_p Π p(outcome)

KT is the marginal likelihood under a Dirichlet(½) prior. Under independence P(e ≥ 1/α) ≤ α
(Wasserman, Ramdas and Balakrishnan, "Universal Inference", https://arxiv.org/abs/1912.11436).
"""

from math import lgamma, log

import numpy as np

from ...contracts.arrays import Array, Bools, Floats, Ints
from ...contracts.compiled import compiled
from ...contracts.hashing import mix, probe
from ...envs.transitions import Transitions

NOT_MARKOV = (
    "the observation is not a Markov state, as the same action there has outcomes that depend on "
    "what happened before; add what is hidden to the observation"
)
_SIGNIFICANCE = 1e-5
_LEAST_REPEATS = 5
"""A context seen less often than this would cost more to describe than it could tell."""
_MOST_ROWS = 1_000_000
"""More rows than this add time, and little power."""


def outcomes_of(experience: Transitions) -> Ints:
    """A number for each step's successor, and for how it terminated, if it did."""
    flags = experience.success
    outcome, ends = 4 * experience.next_observations.astype(np.int64), experience.terminated
    worth = np.sign(experience.rewards[ends]).astype(int) if flags is None else flags[ends]
    outcome[ends] += 2 + worth
    return outcome


def history_dependent(experience: Transitions, n_actions: int) -> frozenset[int]:
    """The pairs s·k + a whose outcomes depend on their own last outcome in the episode, on the
    step before, or on the whole episode so far. Observations are state ids."""
    experience = experience[:_MOST_ROWS]
    pair = experience.observations.astype(np.int64) * n_actions + experience.actions
    pair[~experience.labelled] = -1
    outcome = outcomes_of(experience)
    tested = varies(pair, outcome) & experience.labelled
    if not tested.any():
        return frozenset()
    first, sizes = experience.episode_starts(), np.bincount(pair[tested])
    grouped = _grouped(pair, outcome, first, history_hashes(pair, first), tested, sizes)
    pairs, dependent, threshold = np.flatnonzero(sizes), set(), -np.log(_SIGNIFICANCE)
    for log_e in _log_e_values(grouped, sizes[pairs]):
        # Both the mean and the product of e-values are e-values: one pair may tell, or all do.
        if max(np.logaddexp.reduce(log_e) - np.log(len(log_e)), log_e.sum()) > threshold:
            dependent.update(pairs[log_e >= min(log_e.max(), threshold)].tolist())
    return frozenset(dependent)


def varies(pair: Ints, outcome: Ints) -> Array:
    """Whether each row's pair had more than one outcome. Pairs may be −1."""
    one_outcome, differs = np.zeros((2, pair.max(initial=0) + 2), np.int64)
    one_outcome[pair] = outcome
    differs[pair[one_outcome[pair] != outcome]] = 1
    return np.asarray(differs[pair] > 0)


@compiled
def history_hashes(pair: Ints, first: Array) -> Ints:
    """A hash of each row's episode so far, its own state and action included."""
    hashes, running = np.empty(len(pair), np.int64), 0
    for row in range(len(pair)):
        running = (0 if first[row] else running * 6364136223846793005) + pair[row] + 2
        running ^= running >> 29
        hashes[row] = running
    return hashes


@compiled
def _grouped(
    pair: Ints, outcome: Ints, first: Bools, history: Ints, tested: Bools, sizes: Ints
) -> Ints:
    """`[row, 4]`: the tested rows, pair by pair. Each has its outcome, then its three contexts."""
    place, latest = np.cumsum(sizes) - sizes, np.full(len(sizes), -1)
    grouped, began = np.empty((sizes.sum(), 4), np.int64), 0
    for row in range(len(pair)):
        began = row if first[row] else began
        if tested[row]:
            own, entry = pair[row], grouped[place[pair[row]]]
            entry[0], entry[3] = outcome[row], history[row]
            entry[1] = outcome[latest[own]] if latest[own] >= began else -1
            entry[2] = -1 if first[row] else pair[row - 1]
            place[own], latest[own] = place[own] + 1, row
    return grouped


@compiled
def _log_e_values(grouped: Ints, sizes: Ints) -> Floats:
    """`[kind of context, pair]`: log e."""
    log_e, end = np.zeros((grouped.shape[1] - 1, len(sizes))), 0
    for pair, size in enumerate(sizes):
        rows, end = grouped[end : end + size], end + size
        outcome, n_outcomes = _numbered(rows[:, 0])
        for kind in range(len(log_e)):
            log_e[kind, pair] = _log_e(rows[:, kind + 1], outcome, len(n_outcomes))
    return log_e


@compiled
def _log_e(context: Ints, outcome: Ints, n_outcomes: int) -> float:
    """log e of one pair's rows."""
    context, repeats = _numbered(context)
    kept = np.flatnonzero(repeats[context] >= _LEAST_REPEATS)
    log_e = 0.0
    for count in _numbered(context[kept] * n_outcomes + outcome[kept])[1]:
        log_e += lgamma(count + 0.5) - lgamma(0.5)
    for count in repeats:
        if count >= _LEAST_REPEATS:
            log_e += lgamma(n_outcomes / 2) - lgamma(count + n_outcomes / 2)
    for count in _numbered(outcome[kept])[1]:
        log_e -= count * log(count / len(kept))
    return log_e


@compiled
def _numbered(values: Ints) -> tuple[Ints, Ints]:
    """A number for each value, in order of appearance, and how often each number occurs."""
    size = 2
    while size < 2 * len(values):
        size *= 2
    table, n = np.zeros((size, 2), np.int64), 0
    numbers, counts = np.empty(len(values), np.int64), np.zeros(len(values), np.int64)
    for row in range(len(values)):
        key = mix(values[row], 0)
        place = probe(table, key)
        if table[place, 0] != key:
            table[place, 0], table[place, 1] = key, n
            n += 1
        numbers[row] = table[place, 1]
        counts[numbers[row]] += 1
    return numbers, counts[:n]
