"""The effects that have been seen, and for each action the rule for which it has where."""

import numpy as np

from ...contracts.arrays import Bools
from ...contracts.errors import InvmdpError
from .cells import CellTable
from .effects import NO_EFFECT, NOTHING, Effect
from .frame import Context
from .noisy_outcomes import EffectTree
from .questions import questions_within
from .support import Support
from .transitions import LocalTransition

MAX_EFFECTS = 256
"""Stock levels have about a dozen. So many mean that the cells change in no regular way."""


class ActionRules:
    def __init__(self, n_actions: int, radius: int, cells: CellTable) -> None:
        self._radius, self._cells, costs = radius, cells, questions_within(radius, cells)
        self.trees = [EffectTree(costs, cells, self._allows) for _ in range(n_actions)]
        """Their outcomes are indices into `effects`."""
        self.effects: list[Effect] = [NOTHING]
        self.touched: list[list[int]] = [[]]
        """For each effect, the slots that it moves into or writes."""
        self._indices: dict[Effect, int] = {NOTHING: NO_EFFECT}
        self._support = Support(cells)

    @property
    def n_interactions(self) -> int:
        """How many different effects have been seen on how many different shapes."""
        return len(self._support)

    def add(self, step: LocalTransition, inferred: bool) -> bool:
        """Returns whether its effect was not known on such cells before."""
        # Under missions, counts mostly tell levels apart, and leave a larger level's rules unknown.
        self._cells.sorts.counting |= step.mission_met is None or bool(step.effect.conversions)
        index = self._index_of(step.effect)
        self.trees[step.action].add(step.context, index)
        demonstrated = inferred and bool(step.effect.writes)
        return self._support.add(index, self.touched[index], step.context, demonstrated)

    def expected(self, context: Context, action: int) -> list[Effect]:
        return [self.effects[index] for index in self.counts(context, action)]

    def usual(self, context: Context, action: int) -> list[Effect]:
        """The commonest in this context's leaf."""
        counts = self.pooled_counts(context, action)
        return [self.effects[n] for n, count in counts.items() if count == max(counts.values())]

    def yielding(self) -> Bools:
        """`[cell]`: whether some effect has moved into, or changed, a cell of its shape."""
        seen = (self._support.shapes(index) for index in range(len(self.effects)))
        return np.isin(self._cells.shapes, [s for each in seen for group in each for s in group])

    def pooled_counts(self, context: Context, action: int) -> dict[int, int]:
        """How often each effect followed `action` in the contexts that its rule pools with this."""
        return self.trees[action].counts(context)

    def counts(self, context: Context, action: int) -> dict[int, int]:
        """The pooled counts of the effects that are predicted here.

        A rule may pool too much, so an effect is not predicted on objects that it has never been
        seen to touch. If that is the usual effect the action is unknown, and there are no counts;
        in place of a rarer one, nothing happens.
        """
        pooled = self.pooled_counts(context, action)
        if (shared := self.trees[action].shared_counts(context, pooled)) is not None:
            return shared
        counts: dict[int, int] = {}
        for index, count in pooled.items():
            if index != NO_EFFECT and not self._allows(index, context):
                if 2 * count > sum(pooled.values()):
                    return {}
                index = NO_EFFECT
            counts[index] = counts.get(index, 0) + count
        return counts

    def _allows(self, index: int, context: Context) -> bool:
        return self._support.holds(index, self.touched[index], context)

    def shapes_touched(self, index: int) -> dict[int, set[int]]:
        """For each slot that an effect touches, the shapes on which it has been seen."""
        seen = self._support.shapes(index)
        return {slot: {each[n] for each in seen} for n, slot in enumerate(self.touched[index])}

    def _index_of(self, effect: Effect) -> int:
        if effect not in self._indices:
            if len(self.effects) == MAX_EFFECTS:
                raise InvmdpError(
                    f"the cells around the agent changed in more than {MAX_EFFECTS} ways, which is "
                    "past what the local model describes; pin a `layout`"
                )
            self._indices[effect] = len(self.effects)
            self.effects.append(effect)
            self.touched.append(effect.touched(self._radius))
        return self._indices[effect]
