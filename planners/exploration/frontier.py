"""Exploration by walking the shortest known way to the nearest action still to be tried."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...contracts.arrays import Action, Array, Bools
from ...contracts.explorer import RESET, Command, Situation
from .modal_graph import FAR, ModalGraph, grown

_IDLE_RESETS, _IDLE_RESETS_A_START = 100, 10
"""A start that is as likely as the others is missed in this many resets with probability e⁻¹⁰."""


@dataclass(frozen=True)
class Aim:
    """What exploration is for."""

    cover: bool = False
    """Go on until everything reachable is tried, even if a goal makes that needless."""
    depth: int | None = None
    """In a world too large to exhaust, leave out what lies further than this from a start."""
    confirm_steps: int = 1_000_000
    """With no budget given, the most steps to spend on trying actions again."""


def reset_patience(graph: ModalGraph) -> int:
    """How many resets in a row may offer nothing before no start is taken to."""
    return _IDLE_RESETS + _IDLE_RESETS_A_START * len(graph.starts)


class Frontier:
    """Takes each action in each state a given number of times, the nearest first.

    It plans as if each action had its usual outcome, and plans again when it does not. Its actions
    must pass through `graph.learning`.

    Args:
        owed: `[n, k]`: the tries to make.
        in_new_states: The tries of each action in the states after those n.
        depth: States that are at least this far from a start are left out.
    """

    def __init__(
        self, graph: ModalGraph, owed: Array, in_new_states: int = 0, depth: int = FAR + 1
    ) -> None:
        self._graph, self._in_new_states, self._depth = graph, in_new_states, depth
        self._table = np.maximum(owed, 0).astype(np.int32)
        self._wanted: Bools = np.asarray(self._table.any(axis=1))
        self._size = -1
        self._keep_up()
        self._wanted &= (graph.depth < depth) | (graph.depth == FAR)

    def actions(self, situation: Situation[int]) -> Iterator[Action | Command]:
        """Episode after episode, until no known start has anything within reach."""
        idle = 0
        while idle < reset_patience(self._graph):
            before = situation.steps
            yield from self.episode(situation)
            idle = 0 if situation.steps > before else idle + 1
            if situation.steps > before and not situation.episode_steps:
                continue
            if idle <= 1 and not self.within_reach(situation):
                return
            yield RESET

    def within_reach(self, situation: Situation[int]) -> bool:
        """Whether an episode could make any try that is still owed."""
        self._keep_up()
        starts, limit = self._graph.starts, situation.step_limit
        return self._graph.search.search(starts, self._wanted, limit and limit - 1)

    def episode(self, situation: Situation[int]) -> Iterator[int]:
        """Until this episode ends, or nothing more is within its reach."""
        graph, k = self._graph, self._graph.n_actions
        # Varying the order favours no action, and gives each episode another history.
        shift = int(situation.rng.integers(k))
        orders = [[(first + shift + i) % k for i in range(k)] for first in range(k)]
        while True:
            state = situation.current
            if state >= self._size:
                self._keep_up()
            if self._is_wanted[state]:
                owed, first = self._owed, state * k
                if self._depth < FAR and graph.depth[state] >= self._depth:
                    self._is_wanted[state] = False
                    continue
                for action in orders[state % k]:
                    if owed[first + action]:
                        break
                yield action
                owed[first + action] = left = owed[first + action] - 1
                if not left:
                    self._is_wanted[state] = any(owed[first : first + k])
            else:
                self._keep_up()
                limit = situation.step_limit
                reach = limit and limit - situation.episode_steps - 1
                if not graph.search.search(np.array([state]), self._wanted, reach):
                    return
                yield from graph.walk(situation, graph.search.path())
            if not situation.episode_steps:
                return

    def _keep_up(self) -> None:
        """Grow with the graph."""
        if self._size < (size := len(self._graph.depth)):
            self._size = size
            self._table = grown(self._table, size, self._in_new_states)
            self._wanted = grown(self._wanted, size, self._in_new_states > 0)
            self._owed, self._is_wanted = self._table.reshape(-1).data, self._wanted.data
