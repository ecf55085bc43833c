"""Replaying episodes, to tell an outcome that depends on history from one that is random."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...contracts.explorer import RESET, Command, Situation
from ...envs.transitions import Transitions
from ...models.inverse.evidence import CONFIRMING_TRIES
from ...models.inverse.markov import outcomes_of, varies

_PAIRS_REPLAYED = 3
"""One pair that depends on history is proof; a few allow for others that are only random."""
_ATTEMPTS, _RESETS = 2 * CONFIRMING_TRIES, 100 * CONFIRMING_TRIES
"""For each history. A replay may go astray, and an episode may begin elsewhere."""


@dataclass(frozen=True)
class Replay:
    """Where one action had two outcomes, repeats the episode that led to each, many times over.

    If each history keeps to its outcome, `markov.history_dependent` sees it in the steps.
    """

    experience: Transitions
    n_actions: int

    def actions(self, situation: Situation[int]) -> Iterator[int | Command]:
        for shorter, longer in islice(self._rival_histories(), _PAIRS_REPLAYED):
            if (yield from _repeated(situation, longer)):
                yield from _repeated(situation, shorter)

    def _rival_histories(self) -> Iterator[tuple[Transitions, Transitions]]:
        """Two histories after which one pair had different outcomes, the shortest first."""
        steps, row = self.experience, np.arange(len(self.experience))
        pair, outcome = steps.observations * self.n_actions + steps.actions, outcomes_of(steps)
        began = np.maximum.accumulate(np.where(steps.episode_starts(), row, 0))
        rows = np.flatnonzero(varies(pair, outcome))
        shortest: dict[int, int] = {}
        used: set[int] = set()
        for last in rows[np.argsort((row - began)[rows], kind="stable")].tolist():
            first = shortest.setdefault(int(pair[last]), last)
            if outcome[first] != outcome[last] and first not in used:
                used.add(first)
                one, other = (steps[began[end] : end + 1] for end in (first, last))
                if not np.array_equal(pair[began[first] : first], pair[began[last] : last]):
                    yield one, other


def _repeated(
    situation: Situation[int], history: Transitions
) -> Generator[int | Command, None, bool]:
    """True if the history kept to its outcome. One that does not shows that outcome is random."""
    steps = list(zip(history.observations.tolist(), history.actions.tolist(), strict=True))
    attempts = completed = 0
    for _ in range(_RESETS):
        yield RESET
        attempts += situation.current == steps[0][0]
        for taken, (state, action) in enumerate(steps):
            if situation.current != state or situation.episode_steps != taken:
                break
            yield action
        else:
            outcome = (situation.last.observation, situation.last.terminated)
            if outcome != (history.next_observations[-1], history.terminated[-1]):
                return False
            completed += 1
        if completed == CONFIRMING_TRIES or attempts == _ATTEMPTS:
            break
    return completed > 0
