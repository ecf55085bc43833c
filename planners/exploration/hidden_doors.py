"""Episodes that would open a blocked move if a hidden latch or counter bars it.

Each is for a world that has been deterministic so far, and begins at a fresh reset.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.compiled import compiled
from ...contracts.explorer import Situation
from ...models.inference.recursion.breadth_first import BreadthFirst
from ...models.inverse.evidence import CONFIRMING_TRIES
from .frontier import Frontier
from .modal_graph import FAR, ModalGraph, follow

_WANDERING = 2 / 3
"""Of an episode's spare steps. The chance of passing two latches and then trying their door is
proportional to w²(1 − w), which is greatest here."""
MOST_DETOURS = 50_000_000
"""Each pair of a state and a blocked move takes a byte."""


class Pushes:
    """Repeats each blocked move `run` times in a row, and twice as often in each further lap.

    A run that would outlast an episode gets a whole one.
    """

    def __init__(self, graph: ModalGraph, blocked: Bools, run: int) -> None:
        self._graph, self._blocked, self._left, self._run = graph, blocked, blocked.copy(), run
        self.laps = 0

    def episode(self, situation: Situation[int]) -> Iterator[int]:
        graph, limit = self._graph, situation.step_limit or FAR
        if not graph.search.search(graph.starts, np.asarray(self._left.any(axis=1)), limit - 1):
            self._left, self.laps = self._blocked.copy(), self.laps + 1
            self._run = min(2 * self._run, limit)
        wanted, run, reach = np.asarray(self._left.any(axis=1)), self._run, limit - 1
        while reach >= 0 and graph.search.search(np.array([situation.current]), wanted, reach):
            path = graph.search.path()
            yield from graph.walk(situation, path)
            if situation.current != (state := path[-1]):
                return
            action = int(self._left[state].argmax())
            self._left[state, action] = False
            wanted[state] = self._left[state].any()
            for _ in range(run):
                yield action
                if not situation.episode_steps or situation.current != state:
                    return
            reach = limit - situation.episode_steps - run


class Detours:
    """Tries each blocked move after a visit to each state, wherever one episode allows both.

    An episode heads for a state, wanders over as many others as its time allows, heads for a move
    that is still owed after that state, and goes on with the nearest blocked moves.

    Args:
        at_random: The share of episodes that head for any state and move, owed or not.
    """

    def __init__(self, graph: ModalGraph, states: Bools, blocked: Bools, at_random: float) -> None:
        self._at_random = at_random
        self._graph, self._states, self._blocked = graph, states, blocked
        self._state, self._action = np.nonzero(blocked)
        self._rows = np.cumsum(states) - 1
        self._owed = np.ones((int(states.sum()), len(self._state)), bool)
        self._left = states.copy()
        n, k = graph.edges.shape
        edges = (np.ones(n * k), (graph.edges.ravel(), np.arange(n).repeat(k)))
        arrivals = sparse.csr_array(edges, (n, n))
        self._backward = BreadthFirst(arrivals.indptr, arrivals.indices)
        self.laps = 0

    def episode(self, situation: Situation[int]) -> Iterator[int]:
        graph, limit = self._graph, situation.step_limit or FAR
        if (detour := self._next_detour(situation, limit)) is None:
            if not graph.search.search(graph.starts, self._left, limit - 1):
                self._owed[:], self._left, self.laps = True, self._states.copy(), self.laps + 1
            return
        path, moves = detour
        move = situation.rng.choice(moves)
        self._owed[self._rows[path[-1]], move] = False
        passed = np.zeros(len(self._states), bool)
        passed[path] = True
        yield from graph.walk(situation, path)
        if situation.current != path[-1]:
            return
        actions, states = self._wander(situation, self._state[move], passed, limit)
        end = situation.steps + len(actions)
        yield from follow(situation, actions.tolist(), states.tolist())
        if situation.steps < end or situation.current != self._state[move]:
            return
        tries, before = self._blocked.copy(), graph.tries[self._state, self._action]
        tries[self._state[move], self._action[move]] = False
        yield int(self._action[move])
        if situation.episode_steps:
            yield from Frontier(graph, tries).episode(situation)
        rows = self._rows[passed & self._states]
        self._owed[rows] &= graph.tries[self._state, self._action] == before

    def _next_detour(self, situation: Situation[int], limit: int) -> tuple[Ints, Ints] | None:
        """The way to a random state, and the moves owed after it that the episode can reach."""
        search, start = self._graph.search, np.array([situation.current])
        search.search(start, None, limit - 1)
        depth = search.distances()
        anew = self._at_random > 0 and situation.rng.random() < self._at_random
        left = self._states.copy() if anew else self._left
        for state in situation.rng.permutation(np.flatnonzero(left & (depth < limit))):
            owed = np.ones(len(self._state), bool) if anew else self._owed[self._rows[state]]
            if owed.any():
                search.search(np.array([state]), None, limit - 1 - int(depth[state]))
                owed &= np.isfinite(search.distances()[self._state])
            if owed.any():
                search.search(start, np.arange(len(depth)) == state)
                return search.path(), np.flatnonzero(owed)
            left[state] = False
        return None

    def _wander(
        self, situation: Situation[int], end: int, passed: Bools, limit: int
    ) -> tuple[Ints, Ints]:
        """The actions and states of a way to `end` that takes a share of the spare steps."""
        graph = self._graph
        self._backward.search(np.array([end]))
        away = self._backward.distances()
        direct = float(away[situation.current])
        spare = limit - 1 - situation.episode_steps - direct
        steps = direct + int(min(_WANDERING * spare, 2 * len(self._owed)))
        noise = CONFIRMING_TRIES * situation.rng.random((max(int(steps), 0), graph.n_actions))
        return _roundabout(graph.edges, graph.tries.copy(), away, passed, situation.current, noise)


@compiled
def _roundabout(
    edges: Ints, tries: Ints, away: Floats, passed: Bools, state: int, noise: Floats
) -> tuple[Ints, Ints]:
    """Prefers states not yet passed, and then the least-tried actions. Updates both tallies.

    Args:
        away: Each state's steps from the end, which must stay within reach.
        noise: `[steps, k]`: added to the tries.
    """
    actions, states = np.empty((2, len(noise)), np.int64)
    for step in range(len(noise)):
        best, least = -1, (True, np.inf)
        for action in range(edges.shape[1]):
            successor = edges[state, action]
            if successor != state and away[successor] < len(noise) - step:
                rank = (passed[successor], tries[state, action] + noise[step, action])
                if rank < least:
                    best, least = action, rank
        if best < 0:
            return actions[:step], states[:step]
        tries[state, best] += 1
        state = edges[state, best]
        actions[step], states[step], passed[state] = best, state, True
    return actions, states
