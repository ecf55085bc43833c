"""A layout's dynamics together with a goal's automaton, so that both can be tabulated."""

from dataclasses import replace

import numpy as np

from ...contracts.arrays import Array, Ints
from ...models.inference.dynamics import Successors
from .heuristics import GoalHeuristic
from .planning import LayoutQuery


class GoalProduct:
    """Dynamics whose node is state × stages + the goal's progress before that state is read."""

    def __init__(self, query: LayoutQuery) -> None:
        self._dynamics, self.n_stages = query.dynamics, query.goal.n_stages
        self._ends_at_goal = query.ends_at_goal
        self._heuristic = GoalHeuristic(query.dynamics, query.goal, 0.0)
        self.n_actions = self._dynamics.n_actions
        self.start = self._dynamics.start * self.n_stages + query.progress

    def successors(self, states: Array) -> Successors:
        own, progress = np.divmod(states, self.n_stages)
        found = self._dynamics.successors(own)
        if self.n_stages == 1 and not self._ends_at_goal:
            return found
        progress = self._heuristic(own, progress)[0]
        # A goal that was met on the way must meet its last stage again.
        nodes = found.state * self.n_stages + progress.clip(max=self.n_stages - 1)[found.origin]
        if not self._ends_at_goal:
            return replace(found, state=nodes)
        live = progress < self.n_stages
        kept, terminal = live[found.origin], found.terminal | (self.steps_at_least(nodes) == 0)
        edges = found.origin[kept], found.action[kept], nodes[kept], found.probability[kept]
        return Successors(*edges, terminal[kept], found.known & live[:, None])

    def steps_at_least(self, nodes: Ints) -> Array:
        """A lower bound, which is 0 just where the goal is met."""
        return self._heuristic(*np.divmod(nodes, self.n_stages))[1]
