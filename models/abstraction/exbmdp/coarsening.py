"""Merging controlled states further: to drop a clock, or as far as a weaker objective allows."""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.special import xlogy

from ....contracts.arrays import Floats, Ints
from ....contracts.errors import InvmdpError
from ..labels import renumbered

MAX_COARSENED_STATES = 200
"""`coarsen` tries every pair of states on dense tables, so its work grows steeply."""
_MAX_CLOCKED_STATES = 5000
"""`drop_clock` tries one merge for each state. A larger world keeps its clock."""
_ROUNDING = 1e-9
"""Counts and log-likelihoods this close are equal."""
_LOSS_ROUNDING = 1e-10
"""The same for losses, which are means and so smaller."""
_G_TEST_MARGIN = 3
"""A merge may lose f + 3√f nats for f degrees of freedom. Sampling alone loses about f / 2."""


def drop_clock(counts: sparse.csr_array, exact: bool = False) -> Ints:
    """Each state's new label, after merging those that differ only by an exogenous cycle.

    A clock is a deterministic cycle that actions do not affect. Only states in different phases of
    it merge, so the time alone tells them apart and no inverse model changes.

    The parity of an even ring, where every move can be undone and none waits, is formally a clock
    too. It is kept unless `exact`, so that a goal is not confused with the point opposite.

    Args:
        counts: N[s·k + a, s'].
        exact: `counts` are probabilities, which merged states must share exactly.
    """
    n = counts.shape[1]
    graph = _graph(counts)
    phases = _phases(graph)
    best: Ints = np.arange(n)
    if not phases.any() or n > _MAX_CLOCKED_STATES:
        return best
    first = int(graph.sum(axis=1).argmax())
    for second in np.flatnonzero(phases != phases[first]):
        merged = _closure(counts, best, first, int(second), phases)
        if merged is not None and _keeps_dynamics(counts, merged, exact):
            best = merged
    sources, targets = graph.nonzero()
    undoable = not ((graph > 0) != (graph.T > 0)).nnz
    waits = (best[sources] == best[targets]).any()
    return np.arange(n) if undoable and not waits and not exact else best


def coarsen(counts: sparse.csr_array, horizon: int, forward: bool) -> Ints:
    """Each state's new label, after greedy merges that do not raise the inverse loss.

    The loss is Σ_j H(a_t | f(s_t), f(s_{t+j})) over j = 1…`horizon`: that of AC-State (Lamb et al.,
    2022, https://arxiv.org/abs/2207.08229). With `forward`, the latent dynamics must be kept too,
    as in ACDF (Levine et al., 2024, https://arxiv.org/abs/2403.11940).

    Args:
        counts: N[s·k + a, s'].
    """
    n = counts.shape[1]
    if n > MAX_COARSENED_STATES:
        raise InvmdpError(
            f"{n} states are past the limit of {MAX_COARSENED_STATES} for a comparison objective; "
            "use the default objective and horizon"
        )
    joints = _first_action_joints(counts, horizon)
    # Estimated probabilities differ by sampling noise, of which a deterministic world has none.
    noise = (counts.nnz - np.count_nonzero(counts.sum(axis=1))) / counts.sum()
    labels: Ints = np.arange(n)
    loss = _inverse_loss(joints, labels)
    for p, q in combinations(range(n), 2):
        if labels[p] == labels[q]:
            continue
        joined = renumbered(np.where(labels == labels[q], labels[p], labels))
        merged = _closure(counts, labels, p, q, np.arange(n)) if forward else joined
        if merged is None or (forward and not _keeps_dynamics(counts, merged, exact=False)):
            continue
        if all(
            _inverse_loss(joints[:lags], merged).sum()
            <= loss[:lags].sum() + _LOSS_ROUNDING + lags * noise
            for lags in (1, horizon)
        ):
            labels = merged
    return labels


def _graph(counts: sparse.csr_array) -> sparse.csr_array:
    """N[s, s'], summed over the actions."""
    edges, n = counts.tocoo(), counts.shape[1]
    sources = edges.coords[0] // (counts.shape[0] // n)
    return sparse.csr_array((edges.data, (sources, edges.coords[1])), (n, n))


def _phases(graph: sparse.csr_array) -> Ints:
    """Each state's distance from the most visited one, modulo the graph's period."""
    depths = shortest_path(graph, unweighted=True, indices=int(graph.sum(axis=1).argmax()))
    if not np.isfinite(depths).all():
        return np.zeros(len(depths), np.int64)
    sources, targets = graph.nonzero()
    period = np.gcd.reduce((depths[sources] + 1 - depths[targets]).astype(np.int64))
    return np.asarray(depths.astype(np.int64) % max(period, 1))


def _closure(counts: sparse.csr_array, labels: Ints, p: int, q: int, phases: Ints) -> Ints | None:
    """Merge p and q, then their likeliest successors, and so on; `None` if two share a phase."""
    n = len(labels)
    k = counts.shape[0] // n
    tried = np.flatnonzero(np.diff(counts.indptr))
    # Only a clear favourite is sure to correspond between two copies of a state.
    top, likeliest = counts.max(axis=1).toarray()[tried], counts.argmax(axis=1)[tried]
    clear = _runner_up(counts)[tried] < top * (1 - _ROUNDING)
    tried, likeliest = tried[clear], likeliest[clear]
    links = np.array([[p], [q]])
    while (labels[links[0]] != labels[links[1]]).any():
        joins = sparse.csr_array((np.ones(links.shape[1]), labels[links]), (labels.max() + 1,) * 2)
        labels = connected_components(joins, directed=False)[1][labels]
        if renumbered(labels, phases).max() < n - 1:
            return None
        _, firsts, pairs = np.unique(labels[tried // k] * k + tried % k, True, True)
        links = np.array([likeliest, likeliest[firsts][pairs]])
    return labels


def _runner_up(counts: sparse.csr_array) -> Floats:
    """The second largest entry of each row."""
    rest = counts.astype(float)
    rows = np.flatnonzero(np.diff(counts.indptr))
    rest[rows, counts.argmax(axis=1)[rows]] = 0
    return np.asarray(rest.max(axis=1).toarray())


def _keeps_dynamics(counts: sparse.csr_array, labels: Ints, exact: bool) -> bool:
    """Whether merged states agree on p(next block | state, action), by a G-test."""
    n = len(labels)
    k = counts.shape[0] // n
    into = counts @ sparse.csr_array((np.ones(n), (np.arange(n), labels)))
    rows = (labels[:, None] * k + np.arange(k)).ravel()
    pooled = sparse.csr_array((np.ones(n * k), (rows, np.arange(n * k)))) @ into
    (apart, free), (together, fewer) = _log_likelihood(into), _log_likelihood(pooled)
    freedom = max(free - fewer, 0)
    return apart - together <= _ROUNDING + (
        0 if exact else freedom + _G_TEST_MARGIN * np.sqrt(freedom)
    )


def _log_likelihood(counts: sparse.csr_array) -> tuple[float, int]:
    """The maximal log-likelihood of the rows as multinomials, and its free parameters."""
    totals = counts.sum(axis=1)
    likelihood = xlogy(counts.data, counts.data).sum() - xlogy(totals, totals).sum()
    return float(likelihood), counts.nnz - int(np.count_nonzero(totals))


def _first_action_joints(counts: sparse.csr_array, horizon: int) -> Floats:
    """[lag, a, s, g]: p(s_t, a_t, s_{t+lag}) under uniform actions among those tried."""
    n = counts.shape[1]
    table = counts.toarray().reshape(n, -1, n).transpose(1, 0, 2)
    tries = table.sum(axis=2, keepdims=True)
    moves = table / np.maximum(tries, 1) / np.maximum((tries > 0).sum(axis=0), 1)
    joints = [moves * tries.sum(axis=0) / tries.sum()]
    for _ in range(horizon - 1):
        joints.append(joints[-1] @ moves.sum(axis=0))
    return np.array(joints)


def _inverse_loss(joints: Floats, labels: Ints) -> Floats:
    """H(a_t | f(s_t), f(s_{t+lag})) for each lag."""
    members = np.eye(labels.max() + 1)[labels]
    merged = members.T @ joints @ members
    pairs = merged.sum(axis=1)
    return np.asarray(xlogy(pairs, pairs).sum(axis=(1, 2)) - xlogy(merged, merged).sum((1, 2, 3)))
