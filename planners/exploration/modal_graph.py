"""The map that exploration walks by: each action's usual outcome, kept up to date step by step."""

import numpy as np

from ...contracts.arrays import Bools, Ints
from ..tabular.breadth_first import BreadthFirst

_CUTS_TO_GIVE_UP = 3
_MOST_SURPRISES = 0.35


class WalkingMap:
    """An untried action, or one that ends the episode, is an edge back to its own state."""

    def __init__(self, n_actions: int) -> None:
        self._k = n_actions
        self._expected = self._unexpected = 0
        self.tries: list[list[int]] = []
        self.wanted: Bools = np.zeros(0, bool)
        """The states to head for. A new one is wanted until the explorer says otherwise."""
        self.beside_goal: Bools = np.zeros(0, bool)
        self._edges: Ints = np.zeros((0, n_actions), np.int32)
        self._usual: dict[int, tuple[int, bool]] = {}
        self._lead: dict[int, int] = {}
        self._cuts: dict[int, int] = {}
        self.meet(0)

    @property
    def pairs_tried(self) -> int:
        return len(self._usual)

    @property
    def surprised(self) -> bool:
        """Whether an action has had two different outcomes."""
        return self._unexpected > 0

    @property
    def misleading(self) -> bool:
        """Whether the usual outcome fails so often that walking by it wastes steps."""
        return self._unexpected > _MOST_SURPRISES * (self._expected + self._unexpected)

    def meet(self, state: int) -> None:
        """Make room for a state."""
        known = len(self.tries)
        if state < known:
            return
        size = max(2 * known, state + 1, 64)
        self.tries += [[0] * self._k for _ in range(known, size)]
        loops = np.arange(known, size, dtype=np.int32)[:, None].repeat(self._k, axis=1)
        self._edges = np.concatenate([self._edges, loops])
        self.wanted = np.pad(self.wanted, (0, size - known), constant_values=True)
        self.beside_goal = np.pad(self.beside_goal, (0, size - known))
        self.search = BreadthFirst(np.arange(size + 1) * self._k, self._edges.reshape(-1))

    def learn(self, state: int, action: int, successor: int, ends: bool, times: int = 1) -> bool:
        """Count an outcome, by a running majority vote. True if it was not the usual one."""
        pair, outcome = state * self._k + action, (successor, ends)
        usual = self._usual.get(pair)
        if usual == outcome:
            self._lead[pair] += times
            self._expected += times
            return False
        self._unexpected += times * (usual is not None)
        self.meet(max(state, successor))
        self._lead[pair] = lead = self._lead.get(pair, 0) - times
        if lead < 0:
            self._usual[pair], self._lead[pair] = outcome, -lead
            self._edges[state, action] = state if ends else successor
        return True

    def cut_short(self, state: int, action: int) -> None:
        """The action truncated an episode before its time. One that mostly does is no way on."""
        pair = state * self._k + action
        self._cuts[pair] = cuts = self._cuts.get(pair, 0) + 1
        if cuts >= _CUTS_TO_GIVE_UP and 2 * cuts > self.tries[state][action]:
            self._edges[state, action] = state

    def action_to(self, state: int, successor: int) -> int:
        return int(self._edges[state].tolist().index(successor))
