"""Exploration by walking the shortest known way to the nearest action still to be tried."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...envs.recorder import Recorder
from ...models.inverse.terminations import successful_rows
from ...models.inverse.transition_counts import TransitionCounts
from .modal_graph import WalkingMap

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
    """Plans as if each action always had its usual outcome, and plans again when it does not."""

    def __init__(
        self, recorder: Recorder[int], n_actions: int, aim: Aim, earlier: TransitionCounts
    ) -> None:
        self._recorder, self._aim = recorder, aim
        self.map = WalkingMap(n_actions)
        self.narrowed = False
        """Whether states were left out because no shorter way could lead through them."""
        self._starts: set[int] = set()
        self._needed = 1
        self._recall(earlier)

    def run(self, tries: int, until: int, check: Callable[[], None]) -> bool:
        """Try each action `tries` times; false if step `until` came first. Calls `check` often."""
        recorder, idle_resets, self._needed = self._recorder, 0, tries
        self._refresh_wanted()
        carry_on = not recorder.ended and recorder.steps < LARGE_WORLD_STEPS
        while idle_resets < _RESET_PATIENCE + 10 * len(self._starts):
            if recorder.steps >= until:
                return False
            if not carry_on:
                self._begin_episode()
            self.map.meet(recorder.current)
            while not recorder.ended and recorder.steps < until and self._advance(until):
                check()
            # A start with nothing left to try proves little: another start may have something.
            idle_resets, carry_on = 0 if recorder.episode_steps else idle_resets + 1, False
        return True

    def _begin_episode(self) -> None:
        start = self._recorder.reset()
        self.map.meet(start)
        self._starts.add(start)
        if self._recorder.steps >= LARGE_WORLD_STEPS and not self.map.surprised:
            self._narrow(start)

    def _narrow(self, start: int) -> None:
        """Want only states within the aim's depth, through which a shorter way could lead."""
        self._refresh_wanted()
        self.map.search.search(np.array([start]))
        distance = self.map.search.distances()
        bound = np.inf if self._aim.depth is None else self._aim.depth
        if not self._aim.cover:
            bound = distance[self.map.beside_goal].min(initial=bound)
        if np.isfinite(bound):
            self.map.wanted &= distance < bound
            self.narrowed = True

    def _advance(self, until: int) -> bool:
        """Try one action, or walk towards one; false if none is within this episode's reach."""
        recorder, known, state = self._recorder, self.map, self._recorder.current
        if known.wanted[state]:
            tries = known.tries[state]
            self._step(state, tries.index(min(tries)))
            return True
        limit = recorder.step_limit
        reach = None if limit is None else limit - recorder.episode_steps - 1
        if not known.search.search(np.array([state]), known.wanted, reach):
            return False
        for expected in known.search.path()[1:].tolist():
            state = self._step(state, known.action_to(state, expected))
            if state != expected or recorder.ended or recorder.steps >= until:
                break
        return True

    def _step(self, state: int, action: int) -> int:
        recorder, known = self._recorder, self.map
        successor, reward, terminated, truncated = recorder.step(action)
        if known.learn(state, action, successor, terminated):
            self._mark_goal(state, successor, terminated and reward > 0)
        tries = known.tries[state]
        tries[action] += 1
        if tries[action] == self._needed and min(tries) >= self._needed:
            known.wanted[state] = False
        if truncated and recorder.episode_steps != recorder.step_limit:
            known.cut_short(state, action)
        return successor

    def _mark_goal(self, state: int, successor: int, rewarded: bool) -> None:
        if rewarded if self._aim.goal is None else self._aim.goal(successor):
            self.map.beside_goal[state] = True

    def _refresh_wanted(self) -> None:
        self.map.wanted[:] = np.fromiter(map(min, self.map.tries), np.int64) < self._needed

    def _recall(self, tally: TransitionCounts) -> None:
        """Earlier experience counts as one try, so that confirming puts it to the test."""
        won = successful_rows(tally)
        columns = (tally.state, tally.action, tally.successor, tally.terminated, won, tally.count)
        for state, action, successor, terminated, success, count in zip(
            *(column[tally.action >= 0].tolist() for column in columns), strict=True
        ):
            self.map.learn(state, action, successor, terminated, int(count))
            self._mark_goal(state, successor, success)
            self.map.tries[state][action] = 1
