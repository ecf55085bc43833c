"""The shortest action sequence that meets a goal with a given probability, taken blindly."""

import numpy as np

from ..contracts.arrays import Floats, Ints
from ..contracts.errors import InvmdpError
from ..contracts.limits import check_horizon
from ..models.inference.beam import Beam
from ..models.inference.dynamics import States
from .goal_policy import GoalPolicy
from .plan import Plan
from .shortest_path import Routes

WIDTH = 1024
"""The search is exact while no more sequences than this can still succeed, and then a beam."""
_ROUNDING = 1e-9


def plan_with_probability(
    routes: Routes, start: int, goal: States, probability: float, max_horizon: int | None = None
) -> Plan:
    """Search horizons 0, 1, 2, … for a sequence that arrives with at least this probability.

    Args:
        max_horizon: By default ten times the closed-loop policy's mean steps, and at least 100.
    """
    if not 0 < probability <= 1:
        raise InvmdpError(f"the probability must be above 0 and at most 1, not {probability}")
    route = routes.plan(start, goal)
    if routes.dynamics.deterministic:
        return route
    policy, dynamics = GoalPolicy(routes, goal), routes.dynamics.absorbing(goal)
    steps = max(policy.expected_cost[start], 1)
    max_horizon = max(100, int(10 * steps)) if max_horizon is None else max_horizon
    check_horizon(max_horizon)
    with np.errstate(divide="ignore"):
        log_goal, log_bound = np.log(dynamics.mask(goal).astype(float)), np.log(policy.chance)
    log_promise = log_bound - policy.expected_cost / steps
    needed, best = np.log(probability) - _ROUNDING, 0.0
    beam, exact = Beam.at(dynamics.ids(start)), not dynamics.frontier.any()
    while len(beam.actions) and beam.actions.shape[1] <= max_horizon:
        arrived = beam.log_mean(log_goal)
        best = max(best, min(float(np.exp(arrived.max())), 1.0))
        if arrived.max() >= needed:
            return Plan(tuple(beam.actions[arrived.argmax()].tolist()), best, exact)
        beam = beam.extended(dynamics)
        # Blind actions cannot do better than the closed-loop policy.
        hopeful = _distinct(beam, dynamics.n_states, beam.log_mean(log_bound) >= needed)
        exact &= len(hopeful) <= WIDTH
        beam = beam.only(hopeful[np.argsort(-beam.log_mean(log_promise)[hopeful])[:WIDTH]])
    raise InvmdpError(
        f"no sequence of up to {max_horizon} actions was found that arrives with probability "
        f"{probability}; `act`, which reacts to what happens, has a chance of "
        f"{policy.chance[start]:.3g}. Use it, or ask for less"
    )


def _distinct(beam: Beam, n_states: int, hopeful: Floats) -> Ints:
    """Of the hopeful sequences, one for each distribution over states, told by a fingerprint."""
    fingerprints = beam.log_mean(np.random.default_rng(0).random(n_states))
    candidates = np.flatnonzero(hopeful)
    return candidates[np.unique(fingerprints[candidates].round(13), return_index=True)[1]]
