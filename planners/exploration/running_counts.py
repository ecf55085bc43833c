"""What has been counted so far, while a table is being explored."""

from collections.abc import Callable
from dataclasses import dataclass

from ...contracts.arrays import Bools, Ints
from ...envs.recorder import Recorder
from ...envs.transitions import Transitions
from ...models.inverse.terminations import successful_rows
from ...models.inverse.transition_counts import TransitionCounts


@dataclass(frozen=True)
class StateTable:
    """What an explorer may ask about the states, whose number grows."""

    n_states: Callable[[], int]
    reaches_goal: Callable[[TransitionCounts], Bools] = successful_rows
    """Which rows of some counts meet the goal."""
    alike: Callable[[], Ints | None] = lambda: None
    """Labels of the states that may share their tries, as `Tries.of` takes them."""


class RunningCounts:
    """Counts what a recorder of state ids records from now on, on top of `known`."""

    def __init__(self, recorder: Recorder[int], table: StateTable, known: TransitionCounts) -> None:
        self.table, self._recorder, self._counts = table, recorder, known
        self._began = self._counted = recorder.steps

    @property
    def n_actions(self) -> int:
        return self._counts.n_actions

    def transitions(self) -> Transitions:
        """The steps themselves, in order."""
        return self._recorder.transitions(self._began)

    def __call__(self) -> TransitionCounts:
        """All counts. The first new row may continue an episode, and is then no start."""
        n_states, steps = self.table.n_states(), self._recorder.steps
        if (n_states, steps) != (self._counts.n_states, self._counted):
            since = max(self._counted - 1, self._began)
            recent, overlap = self._recorder.transitions(since), self._counted - since
            new = TransitionCounts.of(recent[overlap:], n_states, self.n_actions)
            if overlap and recent[:2].continues()[0]:
                new.starts[recent.observations[1]] -= 1
            self._counts, self._counted = self._counts + new, steps
        return self._counts
