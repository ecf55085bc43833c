"""Exploration by walking the shortest known way to the nearest action still to be tried."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..contracts.arrays import Bools, Ints
from ..envs.recorder import Recorder
from ..models.inverse.tally import CONTINUES, REWARDED, Tally
from .breadth_first import BreadthFirst

LARGE_WORLD_STEPS = 200_000
"""A world that this many steps did not exhaust is explored only where a shorter way could lie."""
_RESET_PATIENCE = 100


@dataclass(frozen=True)
class Aim:
    """What exploration is for."""

    cover: bool = False
    """Go on until everything reachable is tried, even if a goal makes that needless."""
    depth: int | None = None
    """In a world too large to exhaust, leave out what lies further than this from a start."""
    goal: Callable[[int], bool] | None = None
    """Whether a state is a goal. By default, goals are the endings with a positive reward."""
    confirm_steps: int = 10_000
    """Until this many steps are spent, actions are tried again, to reveal rare outcomes."""


class FrontierExplorer:
    """Keeps the latest outcome of each action, and plans as if it always followed."""

    def __init__(self, recorder: Recorder[int], n_actions: int, aim: Aim, earlier: Tally) -> None:
        self._recorder, self._k, self._aim = recorder, n_actions, aim
        self.step_limit: int | None = None
        """The episode length, once a truncation has shown it."""
        self.surprised = False
        """Whether an action has had two different outcomes."""
        self.narrowed = False
        """Whether states were left out because no shorter way could lead through them."""
        self._outcomes: dict[int, tuple[int, bool]] = {}
        self._tries: list[list[int]] = []
        self._starts: set[int] = set()
        self._needed, self._episode_steps = 1, 0
        self._edges: Ints = np.zeros((0, n_actions), np.int32)
        self._wanted: Bools = np.zeros(0, bool)
        self._beside_goal: Bools = np.zeros(0, bool)
        self._recall(earlier)

    def run(self, tries: int, until: int, check: Callable[[], None]) -> bool:
        """Try each action `tries` times; false if step `until` came first. Calls `check` often."""
        recorder, idle_resets, self._needed = self._recorder, 0, tries
        self._refresh_wanted()
        while idle_resets < _RESET_PATIENCE + 10 * len(self._starts):
            if recorder.steps >= until:
                return False
            self._begin_episode()
            while not recorder.ended and recorder.steps < until and self._advance(until):
                check()
            # A start with nothing left to try proves little: another start may have something.
            idle_resets = 0 if self._episode_steps else idle_resets + 1
        return True

    def _begin_episode(self) -> None:
        start = self._recorder.reset()
        self._meet(start)
        self._starts.add(start)
        self._episode_steps = 0
        if self._recorder.steps >= LARGE_WORLD_STEPS:
            self._narrow(start)

    def _narrow(self, start: int) -> None:
        """Want only states within the aim's depth, through which a shorter way could lead."""
        self._refresh_wanted()
        self._search.search(np.array([start]))
        distance = self._search.distances()
        bound = np.inf if self._aim.depth is None else self._aim.depth
        if not self._aim.cover:
            bound = distance[self._beside_goal].min(initial=bound)
        if np.isfinite(bound):
            self._wanted &= distance < bound
            self.narrowed = True

    def _advance(self, until: int) -> bool:
        """Try one action, or walk towards one; false if none is within this episode's reach."""
        recorder, state = self._recorder, self._recorder.current
        reach = None if self.step_limit is None else self.step_limit - self._episode_steps - 1
        if self._wanted[state]:
            tries = self._tries[state]
            self._step(state, tries.index(min(tries)))
            return True
        if not self._search.search(np.array([state]), self._wanted, reach):
            return False
        for expected in self._search.path()[1:].tolist():
            state = self._step(state, self._edges[state].tolist().index(expected))
            if state != expected or recorder.ended or recorder.steps >= until:
                break
        return True

    def _step(self, state: int, action: int) -> int:
        successor, reward, terminated, truncated = self._recorder.step(action)
        self._episode_steps += 1
        if truncated:
            self.step_limit = max(self.step_limit or 0, self._episode_steps)
        self._learn(state, action, successor, terminated, terminated and reward > 0)
        tries = self._tries[state]
        tries[action] += 1
        if tries[action] == self._needed and min(tries) >= self._needed:
            self._wanted[state] = False
        return successor

    def _learn(self, state: int, action: int, successor: int, ends: bool, rewarded: bool) -> None:
        pair = state * self._k + action
        earlier = self._outcomes.get(pair)
        if earlier == (successor, ends):
            return
        self.surprised |= earlier is not None
        self._outcomes[pair] = (successor, ends)
        self._meet(max(state, successor))
        self._edges[state, action] = state if ends else successor
        if rewarded if self._aim.goal is None else self._aim.goal(successor):
            self._beside_goal[state] = True

    def _meet(self, state: int) -> None:
        """Make room for a state. An untried or ending action is an edge back to its own state."""
        known = len(self._tries)
        if state < known:
            return
        size = max(2 * known, state + 1, 64)
        self._tries += [[0] * self._k for _ in range(known, size)]
        loops = np.arange(known, size, dtype=np.int32)[:, None].repeat(self._k, axis=1)
        self._edges = np.concatenate([self._edges, loops])
        self._wanted = np.pad(self._wanted, (0, size - known), constant_values=True)
        self._beside_goal = np.pad(self._beside_goal, (0, size - known))
        self._search = BreadthFirst(np.arange(size + 1) * self._k, self._edges.reshape(-1))

    def _refresh_wanted(self) -> None:
        self._wanted[:] = np.fromiter(map(min, self._tries), np.int64) < self._needed

    def _recall(self, tally: Tally) -> None:
        self._meet(0)
        columns = (tally.state, tally.action, tally.successor, tally.ending, tally.count)
        order = np.argsort(tally.count)
        for state, action, successor, ending, count in zip(
            *(column[order].tolist() for column in columns), strict=True
        ):
            if action >= 0:
                self._learn(state, action, successor, ending != CONTINUES, ending == REWARDED)
                self._tries[state][action] += int(count)
