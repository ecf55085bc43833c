"""A* over any `Dynamics` with integer states (Hart, Nilsson and Raphael, 1968).

It expands a batch of the best open nodes at a time, so that the dynamics, the heuristic and the
search's own bookkeeping are each one compiled call. A node is a state together with the goal's
progress before that state is read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.compiled import compiled
from ...contracts.hashing import with_room
from ...models.inference.dynamics import Dynamics
from .open_list import OpenList

USUAL = 0.5
"""An outcome at least this likely is what its action usually does."""
FAILURE_COST = 1000
"""What it costs, in steps, to terminate an episode by accident."""
_SMALLEST_BATCH, _LARGEST_BATCH = 48, 4096
"""Smaller batches are mostly overhead, and larger ones outgrow the processor's cache."""
_BATCH_SHARE = 1 / 32
"""Of the nodes so far. It bounds the work wasted beside a way that leads straight to the goal."""
_ENOUGH_CHOICE = 30_000
"""Where routes may stop in many states, the best stop among so many nodes will do."""

Pruning: TypeAlias = Callable[[Ints, Ints], Bools]
"""From states and their progress, as they are about to be expanded, to which are kept."""
Costs: TypeAlias = Callable[[Ints], Floats]
"""From n states to each action's cost there, `[n, k]`, or `[1, k]` for all. Each is at least 1, so
that a bound in steps stays a bound."""


class Heuristic(Protocol):
    @property
    def n_stages(self) -> int: ...

    def __call__(self, states: Ints, progress: Ints) -> tuple[Ints, Floats]:
        """The progress once each state is read, and a lower bound on the steps that remain.

        The bound is 0 where the goal is met and nowhere else, and infinite at dead ends.
        """


@dataclass(frozen=True)
class Route:
    actions: list[int]
    states: list[int]
    """Before each action, and after the last."""
    cost: float


@dataclass(frozen=True)
class Found:
    route: Route | None
    exact: bool
    """Whether nothing was left out: then no route is cheaper, or without one, none exists."""
    n_nodes: int = 0


def search(
    dynamics: Dynamics,
    start: int,
    heuristic: Heuristic,
    give_up: Callable[[int], bool],
    *,
    progress: int = 0,
    min_probability: float = USUAL,
    pruning: Pruning | None = None,
    costs: Costs | None = None,
    final_costs: Callable[[Ints], Floats] | None = None,
    below: float = np.inf,
) -> Found:
    """The cheapest route to a goal.

    An outcome of probability p costs its action's cost times 1/p + `FAILURE_COST` × r, rounded,
    where r is the probability that the action terminates the episode instead.

    Args:
        give_up: Asked after each batch, with the number of nodes so far.
        min_probability: Routes count only on outcomes at least this likely.
        costs: By default, each action costs 1.
        final_costs: What it costs to stop in each state. By default, routes stop only at goals.
        below: Only routes that cost less than this are looked for.
    """
    n_stages, exact, n_nodes = heuristic.n_stages, True, 1
    unit_costs = np.ones((1, dynamics.n_actions))
    nodes, opened = np.array([start * n_stages + progress]), OpenList(below)
    spent = with_room(np.zeros(256, np.float32), nodes[0] + 1)
    came_from = np.zeros((len(spent), 2), np.int32)
    # Costs are counted from 1, so that 0 can stand for a node not yet reached.
    spent[nodes[0]], terminal = 1, np.zeros(1, bool)
    while True:
        if n_stages == 1:
            reached, bound = heuristic(nodes, np.zeros(len(nodes), np.int64))
        else:
            reached, bound = heuristic(*np.divmod(nodes, n_stages))
        size = min(max(int(_BATCH_SHARE * n_nodes), _SMALLEST_BATCH), _LARGEST_BATCH)
        final = final_costs(nodes // n_stages) if final_costs else np.where(bound, np.inf, 0)
        parents, reached = opened.exchange((nodes, reached, bound, final, terminal), spent, size)
        content = final_costs and opened.goal is not None and n_nodes > _ENOUGH_CHOICE
        if not len(parents) or content or give_up(n_nodes):
            route = None if opened.goal is None else _route(opened.goal, spent, came_from, n_stages)
            return Found(route, exact and not len(parents), n_nodes)
        states = parents if n_stages == 1 else parents // n_stages
        if pruning is not None and not (kept := pruning(states, reached)).all():
            parents, states, reached, exact = parents[kept], states[kept], reached[kept], False
        found = dynamics.successors(states)
        needed = (int(found.state.max(initial=0)) + 1) * n_stages
        spent, came_from = with_room(spent, needed), with_room(came_from, needed)
        edges = found.origin, found.action, found.state, found.probability, found.terminal
        prices = unit_costs if costs is None else costs(states)
        nodes, terminal, n_new = _relax(
            edges, parents, reached, n_stages, prices, min_probability, spent, came_from
        )
        n_nodes += n_new


@compiled
def _relax(
    edges: tuple[Ints, Ints, Ints, Floats, Bools],
    parents: Ints,
    progress: Ints,
    n_stages: int,
    costs: Floats,
    min_probability: float,
    spent: Floats,
    came_from: Ints,
) -> tuple[Ints, Bools, int]:
    """The nodes to which an edge gives a cheaper way, which are terminal, and how many are new."""
    origin, action, state, probability, terminal = edges
    improved, ends = np.empty(len(origin), np.int64), np.empty(len(origin), np.bool_)
    n = n_new = 0
    for edge in range(len(origin)):
        parent, node = parents[origin[edge]], state[edge] * n_stages + progress[origin[edge]]
        if node == parent or probability[edge] < min_probability:
            continue
        tries = 1.0
        if probability[edge] < 1:
            risk = 0.0
            for way in (-1, 1):
                other = edge + way
                while 0 <= other < len(origin) and origin[other] == origin[edge]:
                    risk += probability[other] * (terminal[other] and action[other] == action[edge])
                    other += way
            tries = np.rint(1 / probability[edge] + FAILURE_COST * risk)
        cost = np.float32(
            spent[parent] + tries * costs[min(origin[edge], len(costs) - 1), action[edge]]
        )
        if spent[node] == 0 or cost < spent[node]:
            n_new += spent[node] == 0
            spent[node], came_from[node, 0], came_from[node, 1] = cost, parent, action[edge]
            improved[n], ends[n] = node, terminal[edge]
            n += 1
    return improved[:n], ends[:n], n_new


def _route(goal: int, spent: Floats, came_from: Ints, n_stages: int) -> Route:
    actions, nodes = [], [goal]
    while spent[nodes[-1]] > 1:
        parent, action = came_from[nodes[-1]].tolist()
        nodes.append(parent)
        actions.append(action)
    return Route(actions[::-1], [node // n_stages for node in nodes[::-1]], float(spent[goal]) - 1)
