"""What a saved model brought with it. The world that it is now in may have other rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from .cells import CellTable
from .frame import INVENTORY
from .induction import log_evidence
from .rules import Rule
from .transitions import LocalTransition

Case: TypeAlias = tuple[Hashable, Hashable]
"""A group of transitions that a saved rule pooled, and the outcome of one of them."""
_DECISIVE = 5.0
"""The log Bayes factor at which two sets of counts are taken to come from different worlds."""


class SavedRules:
    """Old and new evidence that disagree would pool into a probability true of neither world.

    Args:
        cases: A transition's cases under the rules as they were loaded, given its status.
    """

    def __init__(
        self,
        transitions: Sequence[LocalTransition],
        statuses: Sequence[int],
        cases: Callable[[LocalTransition, int], list[Case]],
    ) -> None:
        self._saved, self.cases = list(zip(transitions, statuses, strict=True)), cases
        self.episode = transitions[-1].episode + 1 if transitions else 0
        """The first episode that is not a saved one."""
        self._new: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
        self.overturned: set[Hashable] = set()
        """The groups whose saved transitions have been dropped."""

    @cached_property
    def _old(self) -> dict[Hashable, Counter[Hashable]]:
        counts: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
        for transition, status in self._saved:
            for group, outcome in self.cases(transition, status):
                counts[group][outcome] += 1
        return counts

    def overturn(self, cases: Iterable[Case]) -> bool:
        """Count a new transition's cases. Returns whether a further group is now contradicted."""
        known = len(self.overturned)
        for group, outcome in cases:
            if group in self._old and group not in self.overturned:
                self._new[group][outcome] += 1
                if _differ(self._old[group], self._new[group]):
                    self.overturned.add(group)
        return len(self.overturned) > known

    def kept(self, transitions: Iterable[LocalTransition]) -> list[LocalTransition]:
        """The saved transitions that no contradiction has touched, then the new of those given."""
        old = [
            transition
            for transition, status in self._saved
            if self.overturned.isdisjoint(group for group, _ in self.cases(transition, status))
        ]
        return old + [each for each in transitions if each.episode >= self.episode]


def cases_under(
    rules: Sequence[Rule], cells: CellTable, radius: int
) -> Callable[[LocalTransition, int], list[Case]]:
    """How these rules group transitions by effect and by termination."""

    def cases(each: LocalTransition, status: int) -> list[Case]:
        touched = tuple(each.context[slot] for slot in each.effect.touched(radius))
        held = cells.shapes[each.context[INVENTORY]]
        step = (each.task, each.action, each.effect, each.completes, held, touched)
        return [(rules[each.action].leaf(each.context, cells), each.effect), (step, status)]

    return cases


def _differ(old: Counter[Hashable], new: Counter[Hashable]) -> bool:
    if len(old) == 1:
        return not new.keys() <= old.keys()
    outcomes = list(old | new)
    counts = np.array([[each[outcome] for outcome in outcomes] for each in (old, new, old + new)])
    apart, also_apart, together = log_evidence(counts, np.full(len(outcomes), 1 / len(outcomes)))
    return bool(apart + also_apart - together > _DECISIVE)
