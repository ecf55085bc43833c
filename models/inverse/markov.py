"""Testing whether outcomes depend on history, so that the observation is not a Markov state.

Under a Markov state, the outcomes of one action in one state are independent draws, whatever the
policy. The test asks if a piece of history predicts them better than the best fixed distribution:

    e = Π_contexts KT(outcomes in that context) / max_p Π p(outcome)

KT is the marginal likelihood under a Dirichlet(½) prior. Under independence P(e ≥ 1/α) ≤ α
(Wasserman, Ramdas and Balakrishnan, "Universal Inference", https://arxiv.org/abs/1912.11436).
"""

import numpy as np

from ...contracts.arrays import Array, Floats, Ints
from ...contracts.compiled import compiled
from ...contracts.hashing import mix, new_table, probe, table_with_room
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
    worth = np.sign(experience.rewards).astype(int) if flags is None else flags
    return np.asarray(
        4 * experience.next_observations.astype(np.int64) + experience.terminated * (2 + worth)
    )


def history_dependent(experience: Transitions, n_actions: int) -> frozenset[int]:
    """The pairs s·k + a whose outcomes depend on their own last outcome in the episode, on the
    step before, or on the whole episode so far. Observations are state ids."""
    from scipy.special import logsumexp

    experience = experience[:_MOST_ROWS]
    pair = experience.observations.astype(np.int64) * n_actions + experience.actions
    pair, outcome = np.where(experience.labelled, pair, -1), outcomes_of(experience)
    rows = np.flatnonzero(varies(pair, outcome) & experience.labelled)
    if not len(rows):
        return frozenset()
    first = experience.episode_starts()
    rows = rows[np.argsort(pair[rows], kind="stable")]
    episode = np.cumsum(first)[rows]
    same = (np.diff(pair[rows], prepend=-1) == 0) & (np.diff(episode, prepend=-1) == 0)
    contexts = (
        np.where(same, np.roll(outcome[rows], 1), -1),
        np.where(first, -1, np.roll(pair, 1))[rows],
        history_hashes(pair, first)[rows],
    )
    new_pair = np.diff(pair[rows], prepend=-1) != 0
    tested, pairs, dependent = np.cumsum(new_pair) - 1, pair[rows[new_pair]], set()
    result, first_rows = _numbered(tested, outcome[rows])
    n_outcomes = np.bincount(tested[first_rows])
    for context in contexts:
        log_e = _log_e_values(tested, _numbered(tested, context)[0], result, n_outcomes)
        # Both the mean and the product of e-values are e-values: one pair may tell, or all do.
        if max(logsumexp(log_e) - np.log(len(log_e)), log_e.sum()) > -np.log(_SIGNIFICANCE):
            dependent.update(pairs[log_e >= min(log_e.max(), -np.log(_SIGNIFICANCE))].tolist())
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


def _numbered(values: Ints, within: Ints) -> tuple[Ints, Ints]:
    """A number for each distinct pair of the two, in order of appearance, and its first row."""
    return _number_rows(values, within, table_with_room(new_table(), len(values)))


@compiled
def _number_rows(values: Ints, within: Ints, table: Ints) -> tuple[Ints, Ints]:
    numbers, first, n = np.empty(len(values), np.int64), np.empty(len(values), np.int64), 0
    for row in range(len(values)):
        key = mix(mix(values[row], 0), within[row])
        place = probe(table, key)
        if table[place, 0] != key:
            table[place, 0], table[place, 1], first[n] = key, n, row
            n += 1
        numbers[row] = table[place, 1]
    return numbers, first[:n]


def _log_e_values(pair: Ints, context: Ints, outcome: Ints, n_outcomes: Ints) -> Floats:
    """log e for each pair. A context or an outcome belongs to one pair."""
    from scipy.special import gammaln

    n_pairs, half_outcomes = len(n_outcomes), n_outcomes / 2
    kept = np.bincount(context)[context] >= _LEAST_REPEATS
    pair, context, outcome = pair[kept], context[kept], outcome[kept]

    def grouped(label: Ints, within: Ints = pair) -> tuple[Ints, Ints]:
        group, row = _numbered(label, within)
        return pair[row], np.bincount(group)

    owner, count = grouped(context, outcome)
    log_e = np.bincount(owner, gammaln(count + 0.5) - gammaln(0.5), n_pairs).astype(float)
    owner, count = grouped(context)
    prior = half_outcomes[owner]
    log_e += np.bincount(owner, gammaln(prior) - gammaln(count + prior), n_pairs)
    owner, count = grouped(outcome)
    log_e -= np.bincount(owner, count * np.log(count / np.bincount(pair)[owner]), n_pairs)
    return log_e
