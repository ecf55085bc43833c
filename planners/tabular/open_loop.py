"""The shortest action sequence that meets a goal with a given probability, taken open-loop."""

from bisect import bisect_left

import numpy as np

from ...contracts.errors import InvmdpError, NotExploredError
from ...models.inference.beam import TIE
from ...models.inference.dynamics import States
from ...models.inference.open_loop import OpenLoopSearch
from ..plan import Plan
from .goal_policy import GoalPolicy
from .shortest_path import Routes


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
    search = OpenLoopSearch(dynamics, start, dynamics.mask(goal)).best
    needed = np.log(probability) - TIE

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
