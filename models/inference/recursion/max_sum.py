"""The recursion with a maximum over actions and a sum over successors: optimal policies."""

import numpy as np
from scipy import sparse

from ....contracts.arrays import Floats, Ints
from ....contracts.compiled import compiled
from ....contracts.limits import check_memory

NO_ACTION = -1
TIE = 1e-10
"""Probabilities that differ by less than this share are equal, and the cheaper action wins."""
_TIE_EXCHANGE = 10
"""Within sampling error, 1% of the arrivals must save this many percent of the cost. Otherwise
many small losses, each too small to prove, would add up along a route."""
_SETTLED_PROBABILITY, _SETTLED_COST = 1e-11, 1e-9


def backward_induction(
    transition: sparse.csr_array, horizon: int, rewards: Floats
) -> tuple[Ints, Floats]:
    """Optimal actions `[H, n, m]` and values `[n, m]` for m final rewards `[n, m]`.

    V_H is the reward, and V_t(s) = max_a Σ p(s' | s, a) V_{t+1}(s').
    """
    (n, m), k = rewards.shape, transition.shape[0] // len(rewards)
    size = n * m * (2 * horizon + 16 * k)
    check_memory(size, "the skills' policies", "ask for fewer skills or a shorter horizon")
    actions, values = np.zeros((horizon, n, m), np.min_scalar_type(k)), rewards
    for step in reversed(range(horizon)):
        q_values = (transition @ values).reshape(n, k, m)
        values = q_values.max(axis=1)
        actions[step] = (q_values == values[:, None]).argmax(axis=1)
    return actions, values


@compiled
def goal_sweep(
    transitions: tuple[Ints, Ints, Floats],
    costs: Floats,
    slack: Floats,
    n_goals: int,
    values: Floats,
    updated: Floats,
    actions: Ints,
) -> bool:
    """One step of the recursion, with ties going to the least cost. True if nothing changed.

    Args:
        transitions: The `indptr`, `indices` and `data` of p, with the goals numbered first.
        costs: `[n, k]`.
        slack: `[n, k]`: how far below the best probability an action still ties, or empty.
        values: `[n + 1, 2]`: the probability of arriving, and it times the expected cost.
        updated: Receives the new values. It may be `values` itself.
        actions: Receives the best actions.
    """
    (indptr, places, weights), (n, k) = transitions, costs.shape
    options, settled, row = np.empty((k, 2)), True, 0
    for place in range(n):
        highest = 0.0
        for action in range(k):
            arrives = cost = 0.0
            for entry in range(indptr[row], indptr[row + 1]):
                arrives += weights[entry] * values[places[entry], 0]
                cost += weights[entry] * values[places[entry], 1]
            options[action, 0], options[action, 1] = arrives, cost + arrives * costs[place, action]
            highest, row = max(highest, arrives), row + 1
        enough = highest * (1 - TIE)
        if len(slack):
            for action in range(k):
                arrives = options[action, 0]
                if arrives > enough - slack[place, action] and arrives > 0:
                    options[action, 0] = highest
                    options[action, 1] *= (highest / arrives) ** (1 + _TIE_EXCHANGE)
        best_cost, best = np.inf, NO_ACTION
        for action in range(k):
            cost = options[action, 1] if options[action, 0] > enough else np.inf
            best, best_cost = action if cost < best_cost else best, min(cost, best_cost)
        actions[place] = best
        if place >= n_goals and best != NO_ACTION:
            settled &= abs(highest - values[place, 0]) <= _SETTLED_PROBABILITY * highest
            settled &= abs(best_cost - values[place, 1]) <= _SETTLED_COST * best_cost
            updated[place, 0], updated[place, 1] = highest, best_cost
    return settled
