"""Scores of an agent against the true state, which the worlds put in `info["state"]`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import shortest_path

from ....agents.planner.agent import PlannerAgent
from ....contracts.arrays import Action, Observation
from ....contracts.errors import NotExploredError, UnreachableError
from ....envs.playing import play_policy
from ....envs.spaces import Env
from ....models.abstraction.labels import count_pairs
from ....models.abstraction.protocol import UNSEEN, Abstraction

TRIALS = 1000
_FIRST_SEED = 1_000_000
"""Apart from the seeds that are learned on."""


def is_exact(abstraction: Abstraction, env: Env) -> bool:
    """Whether fresh observations of every state show a one-to-one match with the true states."""
    return agreement(abstraction, env) == 1 and abstraction.n_states == true_states(env)


def true_states(env: Env) -> int:
    return int(env.get_wrapper_attr("table").shape[1])


def agreement(abstraction: Abstraction, env: Env) -> float:
    """The share of fresh observations that the best one-to-one match of states gets right."""
    resets = [env.reset(seed=_FIRST_SEED + trial) for trial in range(2 * TRIALS)]
    states = abstraction.encode(abstraction.codec.rows([seen for seen, _ in resets]))
    true, known = np.array([info["state"] for _, info in resets]), states != UNSEEN
    shape = (true_states(env), abstraction.n_states)
    matches = count_pairs(true[known], states[known], shape).toarray()
    return float(matches[linear_sum_assignment(matches, maximize=True)].sum() / len(resets))


def open_loop_success(
    plan: Callable[[Observation, Observation], Sequence[Action]], env: Env
) -> float:
    """The share of plans between random observations that, taken open-loop, end at the goal."""
    successes = 0
    for start, state, goal, wanted in _trials(env):
        with suppress(NotExploredError, UnreachableError):
            successes += _end_of(plan(start, goal), env, start, state) == wanted
    return successes / TRIALS


def closed_loop_success(agent: PlannerAgent, env: Env) -> float:
    """The share of random goals that are reached within twice the shortest path plus 10 steps."""
    table = env.get_wrapper_attr("table")
    edges = np.indices(table.shape)[1].ravel(), table.ravel()
    shortest = shortest_path(sparse.csr_array((np.ones(table.size), edges)), unweighted=True)
    successes = 0
    for seen, state, goal, wanted in _trials(env):
        agent.reset()
        allowed = 2 * int(shortest[state, wanted]) + 10
        with suppress(NotExploredError, UnreachableError):
            successes += state == wanted or wanted in _states_met(agent, goal, env, seen, allowed)
    return successes / TRIALS


def _end_of(actions: Sequence[Action], env: Env, start: Observation, state: int) -> int:
    played = play_policy(env, start, lambda _, time: actions[time], len(actions))
    return [state, *(info["state"] for _, info in played)][-1]


def _states_met(
    agent: PlannerAgent, goal: Observation, env: Env, start: Observation, steps: int
) -> Iterator[int]:
    played = play_policy(env, start, lambda seen, _: agent.act(seen, goal), steps)
    return (info["state"] for _, info in played)


def _trials(env: Env) -> Iterator[tuple[Observation, int, Observation, int]]:
    """A start and a goal with their true states. The env is left at the start."""
    for trial in range(TRIALS):
        goal, wanted = env.reset(seed=_FIRST_SEED + 2 * trial)
        start, info = env.reset(seed=_FIRST_SEED + 2 * trial + 1)
        yield start, info["state"], goal, wanted["state"]
