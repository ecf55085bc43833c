"""Inverse models at any horizon, from inferred dynamics (Hutter and Hansen, equations 3 to 5).

Probabilities hold under `dynamics.policy`. They are NaN where the goal cannot follow the start,
since 0/0 stays undefined. By default the goal is where the last step ends, and a terminal state
has no successor. With `within=True` the goal may be met at any step, and then absorbs.
"""

from collections.abc import Sequence

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.errors import InvmdpError, require_at_least
from ...contracts.limits import check_horizon
from .dynamics import States, TabularDynamics
from .recursion.sum_product import log_product


def towards(
    dynamics: TabularDynamics, goal: States, horizon: int, within: bool
) -> tuple[TabularDynamics, Floats]:
    """The dynamics in which "within" means "exactly", and the goal's log-indicator `[d]`."""
    check_horizon(horizon)
    indicator = np.where(dynamics.mask(goal), 0.0, -np.inf)
    return (dynamics.absorbing(goal) if within else dynamics), indicator


def log_arrival(
    dynamics: TabularDynamics, goal: States, horizon: int, within: bool = False
) -> Floats:
    """`[d]`: log Jⁱ[s, goal], the log-probability of arriving from each state under π."""
    dynamics, indicator = towards(dynamics, goal, horizon, within)
    return log_product(dynamics.marginal, indicator, horizon)


def first_action(
    dynamics: TabularDynamics, start: States, goal: States, horizon: int, within: bool = False
) -> Floats:
    """p(a | s, g, i) = (W^a Jⁱ⁻¹)[s, g] / Jⁱ[s, g]: `[k]`, or `[n, k]` for several starts.

    This is a posterior. In a stochastic world, acting on it gambles: use a planner for that.
    """
    require_at_least("the horizon", horizon, 1)
    starts = dynamics.ids(start)
    dynamics, indicator = towards(dynamics, goal, horizon, within)
    later = log_product(dynamics.marginal, indicator, horizon - 1)
    logs = log_product(dynamics.joint, later).reshape(-1, dynamics.n_actions)[starts]
    with np.errstate(invalid="ignore"):
        weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def sequence_log_probability(
    dynamics: TabularDynamics,
    start: int,
    goal: States,
    actions: Sequence[int] | Ints,
    within: bool = False,
) -> float:
    """log p(a₁…aᵢ | s, g) = log (W^a₁ ⋯ W^aᵢ)[s, g] − log Jⁱ[s, g]."""
    _check_actions(dynamics, actions)
    origin = dynamics.one_id(start)
    dynamics, indicator = towards(dynamics, goal, len(actions), within)
    by_action = {a: dynamics.joint[a :: dynamics.n_actions] for a in set(actions)}
    message = indicator
    for action in reversed(actions):
        message = log_product(by_action[action], message)
    evidence = log_product(dynamics.marginal, indicator, len(actions))
    return float(message[origin]) - float(evidence[origin])


def sequence_probability(
    dynamics: TabularDynamics,
    start: int,
    goal: States,
    actions: Sequence[int] | Ints,
    within: bool = False,
) -> float:
    """p(a₁…aᵢ | s, g). For long sequences, whose probability underflows, ask for its logarithm."""
    return float(np.exp(sequence_log_probability(dynamics, start, goal, actions, within)))


def path_log_probability(
    dynamics: TabularDynamics, states: list[int] | Ints, actions: Sequence[int] | Ints
) -> float:
    """log p(a₁…aᵢ | s₀…sᵢ) = Σ_t log B^{a_t}[s_{t−1}, s_t]."""
    _check_actions(dynamics, actions)
    path = dynamics.ids(states)
    if len(path) != len(actions) + 1:
        raise InvmdpError(f"{len(actions)} actions need {len(actions) + 1} states, not {len(path)}")
    if not len(actions):
        return 0.0
    joint = dynamics.joint[path[:-1] * dynamics.n_actions + np.asarray(actions), path[1:]]
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.log(joint / dynamics.marginal[path[:-1], path[1:]]).sum())


def path_probability(
    dynamics: TabularDynamics, states: list[int] | Ints, actions: Sequence[int] | Ints
) -> float:
    """p(a₁…aᵢ | s₀…sᵢ), a sequence's probability given its whole path."""
    return float(np.exp(path_log_probability(dynamics, states, actions)))


def reachable(
    dynamics: TabularDynamics, start: States, horizon: int, within: bool = False
) -> Bools:
    """`[d]`: the states that known actions can lead to in exactly, or within, `horizon` steps."""
    check_horizon(horizon)
    reached = dynamics.mask(start)
    newest = np.flatnonzero(reached)
    for _ in range(horizon):
        following = np.unique(dynamics.successors(newest).state)
        newest = following[~reached[following]] if within else following
        reached[newest] = True
    return reached if within else dynamics.mask(newest)


def _check_actions(dynamics: TabularDynamics, actions: Sequence[int] | Ints) -> None:
    if strangers := [action for action in actions if action not in range(dynamics.n_actions)]:
        raise InvmdpError(f"actions are 0 to {dynamics.n_actions - 1}, not {strangers[0]}")
