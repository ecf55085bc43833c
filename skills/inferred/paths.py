"""Skills in a deterministic world: one path to each target, all from one forward sweep."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from ...contracts.arrays import Ints
from ...contracts.limits import check_memory
from .reachable import ReachableMDP


@dataclass(frozen=True)
class Paths:
    """m open-loop paths of H steps."""

    choices: Ints
    """`[H, m]`: s·k + a, the state that each path is in at each step and what it does there."""
    n_actions: int
    ends: sparse.csr_array
    """`[m, n]`: where each path ends."""

    def action(self, row: int, step: int, index: int) -> int | None:
        """The action of path `row` at this step; `None` if the state `index` is off the path."""
        expected, action = divmod(int(self.choices[step, row]), self.n_actions)
        return action if expected == index else None


def plan_paths(mdp: ReachableMDP, targets: Ints) -> Paths:
    """Paths of exactly H steps from the first state. Where they can wait, they arrive first."""
    arrivals, k = _arrivals(mdp), mdp.n_actions
    choices, states = np.empty((mdp.horizon, len(targets)), np.int32), targets
    for step in reversed(range(mdp.horizon)):
        choices[step] = arrivals[step, states]
        states = choices[step] // k
    rows = np.arange(len(targets))
    ends = sparse.csr_array((np.ones(len(rows)), (rows, targets)), (len(rows), mdp.n_states))
    return Paths(choices, k, ends)


def _arrivals(mdp: ReachableMDP) -> Ints:
    """`[H, n]`: a choice s·k + a at each step that leads to each state; by waiting if possible."""
    check_memory(8 * mdp.horizon * mdp.n_states, "the skills' paths", "shorten the horizon")
    k, successors = mdp.n_actions, mdp.transition.indices
    arrivals = np.zeros((mdp.horizon, mdp.n_states), np.int32)
    waits = successors == np.arange(len(successors)) // k
    for step, reached in enumerate(islice(mdp.layers(), mdp.horizon)):
        possible = np.repeat(reached & ~mdp.unexplored, k)
        for choices in (np.flatnonzero(possible), np.flatnonzero(possible & waits)):
            arrivals[step, successors[choices]] = choices
    return arrivals
