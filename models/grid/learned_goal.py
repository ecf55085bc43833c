"""A goal learned from the states that met it and those that did not.

The hypotheses are conjunctions of *conditions*: the agent is on, holds or faces a cell of some
sort; no such cell remains; or one exists. The goal is the shortest that fits every state, as in
Haussler's greedy algorithm ("Quantifying Inductive Bias", 1988).
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from ...contracts.cells import CellPattern, Place
from .cells import CellTable
from .census import count_of, counts_table, presence
from .effects import Aftermath

_PLACES: tuple[Place, ...] = ("underfoot", "inventory", "nowhere", "anywhere", "ahead")
"""From the likeliest in a goal to the least likely."""
_LONGEST = 6
"""A longer conjunction fits by coincidence."""
_MOST_REFUTED = 500
"""Of one length, that are extended to longer hypotheses."""


class Condition(NamedTuple):
    place: Place
    sort: int

    def holds(self, state: Aftermath, cells: CellTable) -> bool:
        mask = cells.sorts.masks[self.sort]
        if self.place == "anywhere":
            return bool(state.census & mask)
        if self.place == "nowhere":
            return bool(state.census) and not state.census & mask
        return count_of(mask, getattr(state, self.place)) > 0

    def pattern(self, cells: CellTable) -> CellPattern:
        return CellPattern(self.place, cells.sorts.listed[self.sort])


Conjunction: TypeAlias = tuple[Condition, ...]


class LearnedGoal:
    def __init__(self, cells: CellTable) -> None:
        self._cells = cells
        self.met: set[Aftermath] = set()
        self.unmet: set[Aftermath] = set()
        self.n_successes = 0
        self.conditions: Conjunction = ()
        """None before the first success, or if no conjunction fits."""
        self.declared = False
        """Whether success also takes an action that ends the episode and changes nothing."""

    @property
    def patterns(self) -> tuple[CellPattern, ...]:
        return tuple(each.pattern(self._cells) for each in self.conditions)

    def holds(self, state: Aftermath) -> bool:
        conditions = self.conditions
        return bool(conditions) and all(each.holds(state, self._cells) for each in conditions)

    def succeeds(self, state: Aftermath, terminated: bool) -> bool:
        return self.holds(state) and (terminated or not self.declared)

    def add(self, states: Iterable[tuple[Aftermath, bool]]) -> bool:
        """Take states, each with whether it met the goal. Returns whether the goal changed."""
        old, refuted = self.conditions, False
        hopeless = bool(self.met) and not old
        for state, met in states:
            self.n_successes += met
            state, known = (
                state._replace(census=presence(state.census)),
                (self.unmet, self.met)[met],
            )
            if state not in known:
                known.add(state)
                refuted |= self.holds(state) != met
        if refuted and not hopeless:
            self.conditions = self._shortest()
        return self.conditions != old

    def include_achievements(self, starts: Sequence[Aftermath]) -> None:
        """Also ask that whatever every episode did away with be gone.

        Demonstrations never fail, so they do not show that an exit needs the gems collected first.
        """
        kept = {self._truths([each], self.unmet)[0] for each in self.conditions}
        for each in self._common():
            achieved = not any(each.holds(state, self._cells) for state in starts)
            truth = self._truths([each], self.unmet)[0]
            if self.conditions and each.place == "nowhere" and achieved and truth not in kept:
                self.conditions += (each,)
                kept.add(truth)

    def untried(self, removable: Sequence[int]) -> Iterator[Conjunction]:
        """The hypotheses that no state has refuted, but whose every part has been. Shortest first.

        Each asks that some of these sorts be gone. Exploration meets the others by itself.
        """
        gone = [Condition("nowhere", sort) for sort in removable]
        poses = [Condition(p, sort) for p in _PLACES[:2] for sort in self._cells.sorts.distinct()]
        truths = self._truths(gone + poses, self.unmet)
        truth = dict(zip(gone + poses, truths, strict=True))
        refuted: dict[Conjunction, int] = {(each,): truth[each] for each in poses if truth[each]}
        refuted = {(): -1} | refuted
        known = set(refuted)
        for _ in range(_LONGEST):
            longer: dict[Conjunction, int] = {}
            for short, states in islice(refuted.items(), _MOST_REFUTED):
                last = short[-1].sort if short and short[-1].place == "nowhere" else -1
                for each in (each for each in gone if each.sort > last):
                    whole = (*short, each)
                    if all(whole[:n] + whole[n + 1 :] in known for n in range(len(whole))):
                        if states & truth[each]:
                            longer[whole] = states & truth[each]
                            known.add(whole)
                        else:
                            yield whole
            refuted = longer

    def _common(self) -> list[Condition]:
        """The conditions that held at every success, likeliest first."""
        sorts, stood_on = self._cells.sorts, {state.underfoot for state in self.unmet}
        # A goal is sooner to be rid of objects, such as boxes, than of ground, such as targets.
        ranked = sorted(sorts.distinct(), key=lambda s: not stood_on.isdisjoint(sorts.cells[s]))
        every = [Condition(place, sort) for place in _PLACES for sort in ranked]
        truths = self._truths(every, self.met)
        return [c for c, t in zip(every, truths, strict=True) if t.bit_count() == len(self.met)]

    def _shortest(self) -> Conjunction:
        """Each condition in turn is completed by those that rule out most of the states left."""
        common = self._common()
        truth = dict(zip(common, self._truths(common, self.unmet), strict=True))
        fitting = []
        for first in common:
            chosen, left = [first], truth[first]
            while left and len(chosen) < _LONGEST:
                chosen.append(min(common, key=lambda each: (left & truth[each]).bit_count()))
                left &= truth[chosen[-1]]
            fitting += [] if left else [tuple(sorted(chosen, key=common.index))]
        return min(fitting, key=len, default=())

    def _truths(self, conditions: Sequence[Condition], states: set[Aftermath]) -> list[int]:
        """For each condition, a bit for each state in which it holds."""
        if not states:
            return [0] * len(conditions)
        n_ids, (*shown, censuses) = len(self._cells.cells), zip(*states, strict=True)
        counts, ids = counts_table(censuses, n_ids), np.array(shown)
        members = self._cells.sorts.members([each.sort for each in conditions], n_ids)
        somewhere, truths = members @ counts.T > 0, []
        for (place, _), member, present in zip(conditions, members, somewhere, strict=True):
            if place in Aftermath._fields:
                holds = member[ids[Aftermath._fields.index(place)]]
            else:
                holds = present if place == "anywhere" else ~present & counts.any(axis=1)
            truths.append(int.from_bytes(np.packbits(holds).tobytes()))
        return truths
