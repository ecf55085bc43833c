"""Optimal transport between the outcomes of actions: very many problems, each of them tiny."""

import numpy as np

from ....contracts.arrays import Floats, Ints
from ....contracts.compiled import compiled

_NOTHING = 1e-15
"""Less mass than this is left over from rounding."""


@compiled
def best_matches(
    indptr: Ints,
    successors: Ints,
    probabilities: Floats,
    reward: Floats,
    ground_cost: Floats,
    state_pairs: Ints,
) -> tuple[Ints, Ints, Ints, Floats]:
    """For each two states (s, t) and action a of s, the b of t with the least |r − r'| + W₁.

    Args:
        ground_cost: `[d, d]`: γ times the metric.
        state_pairs: `[n, 2]`.

    Returns:
        The best b `[n, k]`, and their couplings as CSR parts of `[n·k, d·d]`.
    """
    (d, k), widest = reward.shape, 1
    for row in range(d * k):
        widest = max(widest, indptr[row + 1] - indptr[row])
    cost, flow, best_flow = (
        np.empty((widest, widest)),
        np.empty((widest, widest)),
        np.empty((widest, widest)),
    )
    scratch, tree = np.empty((6, widest)), np.empty((3, widest), np.int64)
    matches = np.empty((len(state_pairs), k), np.int64)
    ends, places, masses = [0], [0], [0.0]
    for index in range(len(state_pairs)):
        s, t = state_pairs[index, 0], state_pairs[index, 1]
        for a in range(k):
            here, least = indptr[s * k + a], np.inf
            m = indptr[s * k + a + 1] - here
            for b in range(k):
                there, total = indptr[t * k + b], abs(reward[s, a] - reward[t, b])
                n = indptr[t * k + b + 1] - there
                # Sending all of each outcome to its nearest gives a bound that spares most solves.
                bound = total
                for i in range(m):
                    nearest = np.inf
                    for j in range(n):
                        cost[i, j] = ground_cost[successors[here + i], successors[there + j]]
                        nearest = min(nearest, cost[i, j])
                    bound += probabilities[here + i] * nearest
                if bound >= least:
                    continue
                if n == 1:
                    total = bound
                    for i in range(m):
                        flow[i, 0] = probabilities[here + i]
                else:
                    supply, demand = (
                        probabilities[here : here + m],
                        probabilities[there : there + n],
                    )
                    total += transport(supply, demand, cost, flow, scratch, tree)
                if total < least:
                    least, matches[index, a], flow, best_flow = total, b, best_flow, flow
            there = indptr[t * k + matches[index, a]]
            for i in range(m):
                for j in range(indptr[t * k + matches[index, a] + 1] - there):
                    if best_flow[i, j] > 0:
                        places.append(successors[here + i] * d + successors[there + j])
                        masses.append(best_flow[i, j])
            ends.append(len(places) - 1)
    return matches, np.array(ends), np.array(places)[1:], np.array(masses)[1:]


@compiled
def transport(
    supply: Floats, demand: Floats, cost: Floats, flow: Floats, scratch: Floats, tree: Ints
) -> float:
    """W₁ = min Σ flow·cost, by shortest augmenting paths. Writes the coupling into `flow`.

    `scratch` `[6, w]` and `tree` `[3, w]` are scratch space.
    """
    m, n, left, wanted = len(supply), len(demand), scratch[0], scratch[1]
    for i in range(m):
        left[i], scratch[2, i] = supply[i], 0.0
        for j in range(n):
            flow[i, j], wanted[j], scratch[3, j] = 0.0, demand[j], 0.0
    for source in range(m):
        while left[source] > _NOTHING:
            sink = _cheapest_path(source, m, n, cost, flow, scratch, tree)
            if sink < 0:
                break
            amount = _push(source, sink, min(left[source], wanted[sink]), flow, tree)
            left[source] -= amount
            wanted[sink] -= amount
    total = 0.0
    for i in range(m):
        for j in range(n):
            total += flow[i, j] * cost[i, j]
    return total


@compiled
def _cheapest_path(
    source: int, m: int, n: int, cost: Floats, flow: Floats, scratch: Floats, tree: Ints
) -> int:
    """Dijkstra on reduced costs to a column that still wants something; −1 if none does."""
    wanted, row_price, price = scratch[1], scratch[2], scratch[3]
    row_distance, distance = scratch[4], scratch[5]
    from_column, from_row, settled = tree[0], tree[1], tree[2]
    for i in range(m):
        row_distance[i] = 0.0 if i == source else np.inf
    for j in range(n):
        distance[j], from_row[j], settled[j] = (
            cost[source, j] - row_price[source] - price[j],
            source,
            0,
        )
    while True:
        sink = -1
        for j in range(n):
            if not settled[j] and (sink < 0 or distance[j] < distance[sink]):
                sink = j
        if sink < 0:
            return sink
        if wanted[sink] > _NOTHING:
            break
        settled[sink] = 1
        for i in range(m):
            if flow[i, sink] > 0 and row_distance[i] == np.inf:
                row_distance[i], from_column[i] = distance[sink], sink
                for j in range(n):
                    through = distance[sink] + cost[i, j] - row_price[i] - price[j]
                    if not settled[j] and through < distance[j]:
                        distance[j], from_row[j] = through, i
    for i in range(m):
        if row_distance[i] < np.inf:
            row_price[i] += distance[sink] - row_distance[i]
    for j in range(n):
        price[j] -= settled[j] * (distance[sink] - distance[j])
    return sink


@compiled
def _push(source: int, sink: int, amount: float, flow: Floats, tree: Ints) -> float:
    """Send along the path as much of `amount` as the flows that it undoes allow."""
    from_column, from_row = tree[0], tree[1]
    row = from_row[sink]
    while row != source:
        amount, row = min(amount, flow[row, from_column[row]]), from_row[from_column[row]]
    row = from_row[sink]
    flow[row, sink] += amount
    while row != source:
        column = from_column[row]
        flow[row, column] -= amount
        row = from_row[column]
        flow[row, column] += amount
    return amount
