"""Trying again what a plan's claims would rest on, often enough and after different histories."""

from collections.abc import Callable, Iterator
from itertools import cycle

import numpy as np

from ...contracts.arrays import Array, Bools, Ints
from ...contracts.explorer import RESET, Command, Situation, until, up_to
from ...models.inverse.evidence import CONFIRMING_TRIES, Tries, summed
from ...models.inverse.transition_counts import UNLABELLED, TransitionCounts
from .frontier import Frontier, reset_patience
from .hidden_doors import MOST_DETOURS, Detours, Pushes
from .modal_graph import FAR, ModalGraph, grown
from .running_counts import RunningCounts, StateTable

_FIRST_PUSHES = 5
"""Every blocked move gets this many tries before any gets all, in case the steps run out."""
_MOST_ROUTES = 10
"""With many starts, the goal's route is walked as often as this many would need."""
_DIRECT_STEPS, _HISTORY_STEPS = 3, 4
"""Steps for each pair to confirm: on direct routes, and on episodes with long histories."""
_STOCHASTIC_HISTORY_STEPS = 12
"""Such episodes get more where detours, which go by a fixed map, cannot follow them."""
_FIRST_RUN = 2 * CONFIRMING_TRIES
"""The longest run of one blocked move, unless no goal is found or there are steps to spare."""
_PUSHING_STEPS, _DETOUR_STEPS = 3, 20
"""Steps on `Pushes` for each pair, and on `Detours` for each that leads on, which they confirm."""
_RANDOM_DETOURS = 0.5
"""Once a goal is found, this share is drawn at random. The last ones owed in a lap are the longest,
which leave no time for a second latch and seldom shorten a way."""
_SEARCHING_STEPS = 12
"""Further such steps for each pair while no goal is found, since something hidden may bar it."""
_STEPS_A_STATE = 2
"""An episode with this many steps for each state can pass them all before a blocked move."""
_SECOND_LATCH_STEPS = 60
"""With shorter episodes and no goal found: steps for each pair on detours after their first lap."""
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
    5. The blocked moves after a detour through each state.
    6. Every action, until it has `CONFIRMING_TRIES` tries.

    Where the steps would not suffice, 3 to 6 keep to where a shorter way to the goal could begin.

    Args:
        last_step: It ends here at the latest.
        least_step: Until here, it goes on with 2, 4 and 5.
    """

    def __init__(
        self, graph: ModalGraph, counts: RunningCounts, least_step: int, last_step: int
    ) -> None:
        self._graph, self._least_step, self._last_step = graph, least_step, last_step
        self._route = GoalRoute(graph, counts.table, counts())
        graph.measure()
        tries, size = Tries.of(counts(), counts.table.alike()), len(graph.depth)
        self._pool = grown(tries.pool[:size] + 1, size, 0)
        self._part = grown(tries.part[:size] + 1, size, 0)
        self._parts_to_a_share = grown(tries.parts_to_a_share[:size], size, 1)
        self._tested, self._spread = self._one_of_each(self._pool), self._one_of_each(self._part)
        stops = self._tested & ~graph.leads_on
        self._stops, self._blocked = stops, stops & graph.leads_on.any(axis=0)
        self._unreliable, self._untried = graph.unreliable_passages, graph.tries == 0
        self._depth = graph.depth[:, None].copy()
        self._cost = 1 + graph.terminates * self._depth
        self._detours: Detours | None = None

    def histories_tested(self, situation: Situation[int]) -> bool:
        """False where no goal is found, and a latch in some state could have gone unnoticed."""
        return not self._needs_detours(situation) or bool(self._detours and self._detours.laps)

    def _needs_detours(self, situation: Situation[int]) -> bool:
        covering_walk = _STEPS_A_STATE * self._tested.any(axis=1).sum()
        tight = (situation.step_limit or FAR) < covering_walk
        return bool(tight and not self._route.known and self._blocked.any())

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
        pairs = self._tested if regardless and not scope.any() else scope
        size, states = int(pairs.sum()), np.asarray(pairs.any(axis=1))
        further = [self._histories(situation, self._tested)]
        if blocked.any() and not graph.stochastic and self._affords(situation, blocked):
            run = min(max(CONFIRMING_TRIES, _PUSHING_STEPS * size // blocked.sum()), _FIRST_RUN)
            pushes = Pushes(graph, blocked, run)
            yield from until(lambda: pushes.laps > 0, _episodes(situation, graph, pushes.episode))
            further.append(_episodes(situation, graph, pushes.episode))
        for tries in (_FIRST_PUSHES, CONFIRMING_TRIES):
            yield from Frontier(graph, self._owed(blocked, tries)).actions(situation)
        direct = self._direct_routes(situation, states)
        yield from up_to(situation.steps + _DIRECT_STEPS * size, situation, direct)
        steps = size * (_STOCHASTIC_HISTORY_STEPS if graph.stochastic else _HISTORY_STEPS)
        yield from up_to(situation.steps + steps, situation, self._histories(situation, pairs))
        if not graph.stochastic and 0 < (pairs & blocked).sum() * states.sum() <= MOST_DETOURS:
            at_random = _RANDOM_DETOURS if route.known else 0
            self._detours = Detours(graph, states, pairs & blocked, at_random)
            further.append(self._take_detours(situation))
        end = situation.steps + _DETOUR_STEPS * int((pairs & ~self._stops).sum())
        yield from up_to(end, situation, self._take_detours(situation))
        yield from Frontier(graph, self._owed_to_confirm(scope)).actions(situation)
        searching = 0 if route.known else situation.steps + _SEARCHING_STEPS * size
        yield from up_to(max(self._least_step, searching), situation, _in_turn(situation, further))
        if (detours := self._detours) and self._needs_detours(situation):
            yield from until(lambda: detours.laps > 0, self._take_detours(situation))
            end = situation.steps + _SECOND_LATCH_STEPS * size
            yield from up_to(end, situation, self._take_detours(situation))

    def _take_detours(self, situation: Situation[int]) -> Iterator[int | Command]:
        if self._detours:
            yield from _episodes(situation, self._graph, self._detours.episode)

    def _scope(self, situation: Situation[int]) -> Bools:
        """`[n, k]`: the pairs that the steps left can confirm: all, those near a start, or none."""
        near = self._tested & (self._depth < self._route.steps_before_last())
        affordable = (pairs for pairs in (self._tested, near) if self._affords(situation, pairs))
        return next(affordable, np.zeros_like(near))

    def _one_of_each(self, groups: Ints) -> Bools:
        """`[n, k]`: the pairs that were tried, and of those in one group the nearest."""
        graph = self._graph
        pairs = np.flatnonzero((graph.tries > 0) & (graph.depth < FAR - 1)[:, None])
        pairs = pairs[np.argsort(graph.depth[pairs // graph.n_actions], kind="stable")]
        chosen = np.zeros(graph.tries.shape, bool)
        chosen.flat[pairs[np.unique(groups.flat[pairs], return_index=True)[1]]] = True
        return chosen

    def _owed(self, pairs: Bools, tries: int) -> Ints:
        so_far = summed(self._graph.tries[: len(pairs)], self._pool)
        return np.asarray(np.maximum(tries - so_far, 0) * pairs, int)

    def _owed_to_confirm(self, pairs: Bools) -> Ints:
        """Also in the other parts of their pools that lie no further from a start than they do."""
        parts = self._spread & (summed(pairs, self._pool) > 0)
        if not np.array_equal(pairs, self._tested):
            parts &= self._depth <= self._depth[pairs.any(axis=1)].max(initial=0)
        so_far = summed(self._graph.tries[: len(pairs)], self._part)
        owed = (np.ceil(CONFIRMING_TRIES / self._parts_to_a_share) - so_far) * parts
        return np.asarray(np.maximum(self._owed(pairs, CONFIRMING_TRIES), owed), int)

    def _affords(self, situation: Situation[int], pairs: Bools) -> bool:
        steps = _OVERHEAD * (self._owed_to_confirm(pairs) * self._cost).sum()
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
        graph, size = self._graph, int(pairs.sum())
        if not size:
            return
        everything = _Tour(graph, pairs & (self._cost == 1))
        tours = [_Tour(graph, pairs & part) for part in (self._blocked, self._stops)]
        if self._unreliable.any():
            # Tries in a row show if a passage keeps to one outcome within an episode. Once through,
            # the way back may be among the untried actions.
            tours = [_Tour(graph, _FIRST_PUSHES * self._unreliable + self._untried)] * 2 + tours[:1]
        turns = cycle(tours)

        def episode(situation: Situation[int]) -> Iterator[int | Command]:
            stops, began = next(turns), situation.steps
            longest = min(max(_LONG_HISTORY, size), situation.step_limit or FAR)
            length = int(longest * situation.rng.random() ** 2)
            yield from up_to(began + length, situation, everything.laps(situation))
            if situation.episode_steps == situation.steps - began:
                yield from stops.episode(situation)

        yield from _episodes(situation, graph, episode)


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


def _episodes(
    situation: Situation[int],
    graph: ModalGraph,
    episode: Callable[[Situation[int]], Iterator[int | Command]],
) -> Iterator[int | Command]:
    """One fresh episode after another, until no start offers a step. Each ends with `RESET`."""
    idle = 0
    yield from _fresh_episode(situation)
    while idle <= reset_patience(graph):
        began = situation.steps
        yield from episode(situation)
        idle = 0 if situation.steps > began else idle + 1
        yield RESET


def _in_turn(
    situation: Situation[int], explorers: list[Iterator[int | Command]]
) -> Iterator[int | Command]:
    """Whole episodes, each from the explorer that has had the fewest steps."""
    spent = dict.fromkeys(explorers, 0)
    while spent:
        explorer, began = min(spent, key=spent.__getitem__), situation.steps
        for action in explorer:
            yield action
            if action is RESET:
                spent[explorer] += situation.steps - began
                break
        else:
            del spent[explorer]


def _fresh_episode(situation: Situation[int]) -> Iterator[Command]:
    if situation.episode_steps:
        yield RESET
