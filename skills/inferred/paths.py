"""Skills in a deterministic arena: one path to each target, all from one forward sweep."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from ...contracts.arrays import Ints
from ...contracts.limits import check_memory
from .reachable import Arena


@dataclass(frozen=True)
class Paths:
    choices: Ints
    """`[H, m]`: s·k + a, the state that each path is in at each step and what it does there."""
    n_actions: int
    ends: sparse.csr_array
    """`[m, n]`: where each path ends."""

    def action(self, row: int, step: int, place: int) -> int | None:
        """`None` off the path."""
        expected, action = divmod(int(self.choices[step, row]), self.n_actions)
        return action if expected == place else None


def plan_paths(arena: Arena, targets: Ints) -> Paths:
    """Paths of exactly H steps from the first state. Where they can wait, they arrive first."""
    arrivals, k = _arrivals(arena), arena.n_actions
    choices, places = np.empty((arena.horizon, len(targets)), np.int32), targets
    for step in reversed(range(arena.horizon)):
        choices[step] = arrivals[step, places]
        places = choices[step] // k
    rows = np.arange(len(targets))
    ends = sparse.csr_array((np.ones(len(rows)), (rows, targets)), (len(rows), arena.n_states))
    return Paths(choices, k, ends)


def _arrivals(arena: Arena) -> Ints:
    """`[H, n]`: a choice s·k + a at each step that leads to each state; by waiting if possible."""
    check_memory(8 * arena.horizon * arena.n_states, "the skills' paths", "shorten the horizon")
    k, successors = arena.n_actions, arena.moves.indices
    arrivals = np.zeros((arena.horizon, arena.n_states), np.int32)
    waits = successors == np.arange(len(successors)) // k
    for step, reached in enumerate(islice(arena.layers(), arena.horizon)):
        possible = np.repeat(reached & ~arena.unexplored, k)
        for choices in (np.flatnonzero(possible), np.flatnonzero(possible & waits)):
            arrivals[step, successors[choices]] = choices
    return arrivals
