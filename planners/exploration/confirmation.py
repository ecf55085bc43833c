"""Trying again what a plan's claims would rest on, often enough and after different histories."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from ...contracts.arrays import Array, Bools, Ints
from ...contracts.explorer import RESET, Command, Situation, up_to
from ...models.inverse.evidence import CONFIRMING_TRIES, Tries
from ...models.inverse.transition_counts import UNLABELLED, TransitionCounts
from .frontier import Frontier, reset_patience
from .modal_graph import FAR, ModalGraph, grown
from .running_counts import RunningCounts, StateTable

_FIRST_PUSHES = 5
"""Every blocked move gets this many tries before any gets all, in case the steps run out."""
_MOST_ROUTES = 10
"""With many starts, the goal's route is walked as often as this many would need."""
_DIRECT_STEPS, _HISTORY_STEPS = 3, 12
"""Steps for each pair to confirm: on direct routes, and on episodes with long histories."""
_SEARCHING_STEPS = 24
"""Further such steps for each pair while no goal is found, since something hidden may bar it."""
_OVERHEAD = 1.5
"""Direct routes, histories and the walks between tries, as a factor on the tries themselves."""
_LONG_HISTORY = 1000
"""Even in a tiny world histories are up to this long, for what counts the steps."""


class GoalRoute:
    """Walks the shortest known way to the goal from a fresh reset, as a plan would."""

    def __init__(self, graph: ModalGraph, table: StateTable, counts: TransitionCounts) -> None:
        rows = counts.select(table.reaches_goal(counts) & (counts.action != UNLABELLED))
        self._graph = graph
        self._last_action = dict(
            zip(rows.state[::-1].tolist(), rows.action[::-1].tolist(), strict=True)
        )

    @property
    def known(self) -> bool:
        return bool(self._last_action)

    def steps_before_last(self) -> int:
        """Only a state nearer to a start than this can begin a shorter way."""
        return self._graph.steps_to(self._beside_goal()) if self.known else FAR

    def actions(self, situation: Situation[int]) -> Iterator[int | Command]:
        if not self.known:
            return
        yield from _fresh_episode(situation)
        if self._graph.search.search(np.array([situation.current]), self._beside_goal()):
            path = self._graph.search.path()
            yield from self._graph.walk(situation, path)
            if situation.current == path[-1] and situation.episode_steps == len(path) - 1:
                yield self._last_action[situation.current]
        if not situation.episode_steps and len(self._graph.starts) > 1:
            yield RESET

    def _beside_goal(self) -> Bools:
        mask = np.zeros(len(self._graph.depth), bool)
        mask[list(self._last_action)] = True
        return mask


class Confirmation:
    """Re-tests a world in which everything was tried once, the weightiest claims first.

    1. The route to the goal, from a fresh reset.
    2. The moves that seem blocked, each many times in a row.
    3. The direct route to each state, since the explorer's own walk may have set a hidden latch.
    4. The blocked moves again, after long walks that between them take every action everywhere.
    5. Every action, until it has `CONFIRMING_TRIES` tries.

    Where the steps would not suffice, 3 to 5 keep to where a shorter way to the goal could begin.

    Args:
        last_step: It ends here at the latest.
        least_step: Until here, it goes on with 4.
    """

    def __init__(
        self, graph: ModalGraph, counts: RunningCounts, least_step: int, last_step: int
    ) -> None:
        self._graph, self._least_step, self._last_step = graph, least_step, last_step
        self._route = GoalRoute(graph, counts.table, counts())
        graph.measure()
        pool = Tries.of(counts(), counts.table.alike()).pool[: len(graph.depth)]
        self._pool = grown(pool + 1, len(graph.depth), 0)
        self._tested = self._one_of_each_pool()
        stops = self._tested & ~graph.leads_on
        self._stops, self._blocked = stops, stops & graph.leads_on.any(axis=0)
        self._unreliable, self._untried = graph.unreliable_passages, graph.tries == 0
        self._depth = graph.depth[:, None].copy()
        self._cost = 1 + graph.terminates * self._depth

    def actions(self, situation: Situation[int]) -> Iterator[int | Command]:
        return up_to(self._last_step, situation, self._in_order(situation))

    def _in_order(self, situation: Situation[int]) -> Iterator[int | Command]:
        graph, route = self._graph, self._route
        for _ in range(CONFIRMING_TRIES * min(len(graph.starts), _MOST_ROUTES)):
            yield from route.actions(situation)
        # With no goal found, or steps to spare, even a test that cannot be finished is worth it.
        regardless = not route.known or self._least_step >= self._last_step
        scope = self._scope(situation)
        blocked = self._blocked
        if not (regardless or self._affords(situation, blocked)):
            blocked = blocked & scope
        for tries in (_FIRST_PUSHES, CONFIRMING_TRIES):
            yield from Frontier(graph, self._owed(blocked, tries)).actions(situation)
        pairs = self._tested if regardless and not scope.any() else scope
        size = int(pairs.sum())
        direct = self._direct_routes(situation, np.asarray(pairs.any(axis=1)))
        yield from up_to(situation.steps + _DIRECT_STEPS * size, situation, direct)
        histories = self._histories(situation, pairs)
        yield from up_to(situation.steps + _HISTORY_STEPS * size, situation, histories)
        yield from Frontier(graph, self._owed(scope, CONFIRMING_TRIES)).actions(situation)
        searching = 0 if route.known else situation.steps + _SEARCHING_STEPS * size
        histories = self._histories(situation, self._tested)
        yield from up_to(max(self._least_step, searching), situation, histories)

    def _scope(self, situation: Situation[int]) -> Bools:
        """`[n, k]`: the pairs that the steps left can confirm: all, those near a start, or none."""
        near = self._tested & (self._depth < self._route.steps_before_last())
        affordable = (pairs for pairs in (self._tested, near) if self._affords(situation, pairs))
        return next(affordable, np.zeros_like(near))

    def _one_of_each_pool(self) -> Bools:
        """`[n, k]`: the pairs that were tried, and of those that share their tries the nearest."""
        graph = self._graph
        pairs = np.flatnonzero((graph.tries > 0) & (graph.depth < FAR - 1)[:, None])
        pairs = pairs[np.argsort(graph.depth[pairs // graph.n_actions], kind="stable")]
        chosen = np.zeros(graph.tries.shape, bool)
        chosen.flat[pairs[np.unique(self._pool.flat[pairs], return_index=True)[1]]] = True
        return chosen

    def _owed(self, pairs: Bools, tries: int) -> Ints:
        so_far = np.bincount(self._pool.ravel(), self._graph.tries[: len(pairs)].ravel())
        return np.asarray(np.maximum(tries - so_far[self._pool], 0) * pairs, int)

    def _affords(self, situation: Situation[int], pairs: Bools) -> bool:
        steps = _OVERHEAD * (self._owed(pairs, CONFIRMING_TRIES) * self._cost).sum()
        return bool(situation.steps + steps <= self._last_step)

    def _direct_routes(self, situation: Situation[int], states: Bools) -> Iterator[int | Command]:
        """To the farthest of these states that no such route has passed, until none is left."""
        graph, left, idle = self._graph, states.copy(), 0
        while idle < CONFIRMING_TRIES and left.any():
            yield from _fresh_episode(situation)
            start, left = np.array([situation.current]), grown(left, len(graph.depth), False)
            graph.search.search(start, None, situation.step_limit)
            candidates = graph.search.visited[left[graph.search.visited]]
            idle = 0 if len(candidates) else idle + 1
            if idle:
                yield RESET
                continue
            graph.search.search(start, np.arange(len(left)) == candidates[-1])
            left[path := graph.search.path()] = False
            yield from graph.walk(situation, path)

    def _histories(self, situation: Situation[int], pairs: Bools) -> Iterator[int | Command]:
        """Each episode goes on with a tour of all pairs, and then with one of those that stop.

        Every other episode leaves out the actions that lead on nowhere, which can be very many.
        """
        graph, idle, size = self._graph, 0, int(pairs.sum())
        if not size:
            return
        everything = _Tour(graph, pairs & (self._cost == 1))
        tours = [_Tour(graph, pairs & part) for part in (self._blocked, self._stops)]
        if self._unreliable.any():
            # Tries in a row show if a passage keeps to one outcome within an episode. Once through,
            # the way back may be among the untried actions.
            tours = [_Tour(graph, _FIRST_PUSHES * self._unreliable + self._untried)] * 2 + tours[:1]
        for stops in cycle(tours):
            yield from _fresh_episode(situation)
            began = situation.steps
            longest = min(max(_LONG_HISTORY, size), situation.step_limit or FAR)
            length = int(longest * situation.rng.random() ** 2)
            yield from up_to(began + length, situation, everything.laps(situation))
            if situation.episode_steps == situation.steps - began:
                yield from stops.episode(situation)
            idle = 0 if situation.steps > began else idle + 1
            if idle > reset_patience(graph):
                return
            if idle:
                yield RESET


class _Tour:
    """Makes the tries `[n, k]`, lap after lap. A lap may take many episodes."""

    def __init__(self, graph: ModalGraph, tries: Array) -> None:
        self._graph, self._tries, self._idle = graph, tries, 0
        self._lap = Frontier(graph, tries)

    def episode(self, situation: Situation[int]) -> Iterator[int]:
        """As much of one lap as this episode allows."""
        if self._idle >= CONFIRMING_TRIES or not self._lap.within_reach(situation):
            self._lap, self._idle = Frontier(self._graph, self._tries), 0
        self._idle += 1
        for action in self._lap.episode(situation):
            self._idle = 0
            yield action

    def laps(self, situation: Situation[int]) -> Iterator[int]:
        """As many laps as this episode allows."""
        while True:
            before = situation.steps
            yield from self.episode(situation)
            if situation.steps == before or not situation.episode_steps:
                return


def _fresh_episode(situation: Situation[int]) -> Iterator[Command]:
    if situation.episode_steps:
        yield RESET
