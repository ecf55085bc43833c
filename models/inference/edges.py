"""Dynamics as a graph for search, in which each outcome that is likely enough is an edge."""

from collections.abc import Callable
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np

from .dynamics import Dynamics

Edge: TypeAlias = tuple[int, int, int, bool]
"""(action, successor, cost, whether the episode ends there)."""
Graph: TypeAlias = Callable[[int], list[Edge]]

NEVER = 1 << 30
"""The cost of what cannot be done."""
RUIN = 1000
"""What it costs, in steps, to end an episode by mischance."""


@runtime_checkable
class Generating(Protocol):
    """Dynamics that can list one state's edges faster than a batch of one."""

    def graph(self, least: float) -> Graph: ...


def edge_cost(probability: float, risk: float) -> int:
    """The expected number of tries, plus a price on the chance of ending the episode instead."""
    return round(1 / probability + RUIN * risk)


def graph_of(dynamics: Dynamics, least: float) -> Graph:
    """The outcomes of probability `least` or more, for dynamics whose states are integers."""
    if isinstance(dynamics, Generating):
        return dynamics.graph(least)

    def edges(state: int) -> list[Edge]:
        found = dynamics.successors(np.array([state]))
        ending = found.probability * found.terminal
        risks = np.bincount(found.action, ending)[found.action] - ending
        columns = (found.action, found.state, found.probability, risks, found.terminal)
        return [
            (int(action), int(successor), edge_cost(chance, risk), bool(ends))
            for action, successor, chance, risk, ends in zip(*columns, strict=True)
            if chance >= least
        ]

    return edges
