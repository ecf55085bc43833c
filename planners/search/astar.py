"""A* over any `Dynamics` with integer states, exact or pruned, under a cap on states and time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import process_time
from typing import TypeAlias

from ...contracts.errors import require_at_least
from ...models.inference.dynamics import Dynamics
from ...models.inference.edges import NEVER, graph_of

Estimate: TypeAlias = Callable[[int], int]
"""A consistent lower bound on a state's remaining cost: 0 at goals alone, `NEVER` at dead ends."""
Filter: TypeAlias = Callable[[int], bool]

USUAL = 0.5
"""An outcome at least this likely is what its action usually does."""


@dataclass(frozen=True)
class Cap:
    """Where one search gives up."""

    states: int = 300_000
    seconds: float = 20.0
    """Of processor time, so that a busy machine finds the same plans."""

    def __post_init__(self) -> None:
        require_at_least("the search's cap on states", self.states, 1)
        require_at_least("the search's cap on seconds", self.seconds, 0)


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


def search(
    dynamics: Dynamics,
    start: int,
    estimate: Estimate,
    *,
    least: float = USUAL,
    keep: Filter | None = None,
    cap: Cap | None = None,
    prices: Sequence[float] | None = None,
) -> Found:
    """The cheapest route to a goal (Hart, Nilsson and Raphael, 1968).

    Args:
        least: Routes count only on outcomes of this probability or more.
        keep: Asked once of each state as it is about to be expanded; the others are pruned.
        prices: What each action costs; at least 1, so that an estimate in steps stays a bound.
    """
    cap, graph = cap or Cap(), graph_of(dynamics, least)
    prices = prices or [1] * dynamics.n_actions
    deadline, exact = process_time() + cap.seconds, True
    costs: dict[int, float] = {start: 0}
    parents: dict[int, tuple[int, int]] = {}
    # Few bounds are distinct, so a stack for each replaces the heap, and favours depth.
    stacks: dict[float, list[tuple[int, float]]] = defaultdict(list)
    stacks[estimate(start)].append((start, 0))
    while stacks and (bound := min(stacks)) < NEVER:
        stack = stacks[bound]
        while stack:
            state, spent = stack.pop()
            if spent == bound:
                return Found(_route(parents, state, spent), exact)
            if spent > costs[state]:
                continue
            if keep and not keep(state):
                exact = False
                continue
            for action, successor, tries, ends in graph(state):
                cost = spent + tries * prices[action]
                if cost < costs.get(successor, NEVER):
                    left = estimate(successor)
                    if left < NEVER and not (ends and left):
                        costs[successor], parents[successor] = cost, (state, action)
                        stacks[cost + left].append((successor, cost))
            if len(costs) > cap.states or (not len(costs) & 255 and process_time() > deadline):
                return Found(None, False)
        del stacks[bound]
    return Found(None, exact)


def _route(parents: dict[int, tuple[int, int]], end: int, cost: float) -> Route:
    actions, states = [], [end]
    while states[-1] in parents:
        state, action = parents[states[-1]]
        states.append(state)
        actions.append(action)
    return Route(actions[::-1], states[::-1], cost)
