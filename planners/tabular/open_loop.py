"""The shortest action sequence that meets a goal with a given probability, taken open-loop."""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...contracts.errors import InvmdpError, NotExploredError
from ...models.inference.dynamics import States, TabularDynamics
from ...models.inference.sequences import Sequences, best_sequences
from ..plan import Plan
from .goal_policy import GoalPolicy
from .shortest_path import Routes

WIDTH = 256
"""The search is exact while no more sequences than this contend, and then a beam."""
_ROUNDING = 1e-9
"""Log-probabilities that differ by less than this are equal."""
_LEAST_GAIN = 1e-3
"""Polishing stops at a relative gain that no estimated probability could show."""


def plan_with_probability(routes: Routes, start: int, goal: States, probability: float) -> Plan:
    """The smallest horizon at which a sequence arrives with this probability, and that sequence.

    Horizons are tried up to the step limit, and up to three times the closed-loop policy's mean
    steps or 64, whichever is more.
    """
    if not 0 < probability <= 1:
        raise InvmdpError(f"the probability must be above 0 and at most 1, not {probability}")
    route, step_limit = routes.plan(start, goal), routes.step_limit
    if routes.dynamics.deterministic and len(route) <= (step_limit or len(route)):
        if route.probability >= probability:
            return route
        reason = routes.dynamics.obstacle or "learn for more `steps`, or ask for less"
        raise NotExploredError(
            f"the shortest way was tried too seldom to promise a probability of {probability}, "
            f"and has {route.probability:.6g}; {reason}"
        )
    policy, dynamics = GoalPolicy(routes, goal), routes.dynamics.discounted.absorbing(goal)
    longest = int(min(max(64, 3 * policy.expected_cost[start]), step_limit or np.inf))
    arrival = np.where(dynamics.mask(goal), 0.0, -np.inf)
    needed = np.log(probability) - _ROUNDING

    @cache
    def search(horizon: int) -> Sequences:
        found = best_sequences(dynamics, None, start, arrival, horizon, 1, WIDTH)
        if not found.exact:
            # A shorter horizon's best, padded, is often a better start than the beam's own.
            for guess in (*found.actions, *search(horizon // 2).actions):
                padded = np.pad(guess, (0, horizon - len(guess)))
                found = _polished(found, padded, dynamics, start, dynamics.mask(goal))
        return found

    def succeeds(horizon: int) -> bool:
        return bool(search(horizon).log_probability.max(initial=-np.inf) >= needed)

    # Open-loop actions cannot do better than the closed-loop policy.
    hopeless, low, high = policy.probability[start] < np.exp(needed), 0, min(1, longest)
    while not succeeds(high):
        if hopeless or high == longest:
            raise InvmdpError(
                f"no sequence of up to {longest} actions was found that arrives with probability "
                f"{probability}; ask for less, or use `act`, which reacts to what happens"
            )
        low, high = high + 1, min(2 * high, longest)
    horizon = bisect_left(range(high + 1), True, low, key=succeeds)
    doubted = routes.dynamics.unconfirmed & ~dynamics.mask(goal)
    confirmed = not routes.reaches(np.array([start]), doubted, max(horizon - 1, 0))
    proven = confirmed and (horizon == 0 or search(horizon - 1).log_lost < needed)
    best = search(horizon)
    return Plan(tuple(best.actions[0].tolist()), min(float(best.probability[0]), 1.0), bool(proven))


def _polished(
    found: Sequences, actions: Ints, dynamics: TabularDynamics, start: int, goals: Bools
) -> Sequences:
    """Change one of `actions` at a time while that helps; keep `found` if it is still better.

    A beam ranks by what reacting could do, and so favours waiting; these actions cannot react.
    """
    k, arrived, before = dynamics.n_actions, 0.0, -1.0
    backward = [dynamics.transition[action::k] for action in range(k)]
    forward = [matrix.T.tocsr() for matrix in backward]
    while arrived > before * (1 + _LEAST_GAIN):
        worth = [goals.astype(float)]
        for action in actions[:0:-1]:
            worth.append(backward[action] @ worth[-1])
        belief, before = dynamics.mask(start).astype(float), arrived
        for step in range(len(actions)):
            options = np.array([matrix @ belief for matrix in forward])
            actions[step] = (options @ worth.pop()).argmax()
            belief = options[actions[step]]
        arrived = float(belief[goals].sum())
    if arrived <= found.probability.max(initial=0):
        return found
    return replace(found, actions=actions[None], log_probability=np.log([arrived]))
