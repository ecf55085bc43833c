"""p(effect, status | context, a) from a local inverse model, under one mission."""

from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache
from operator import itemgetter

import numpy as np

from ...contracts.arrays import Floats
from ...contracts.cells import CellPattern
from ...contracts.grid import Mission
from ..inference.one_step import solve_one_step
from ..inverse.pairs import normalised
from ..inverse.protocol import InverseTable
from .cells import OUTSIDE, UNKNOWN
from .census import mask_of
from .effects import NOTHING, Effect
from .frame import CENSUS, INVENTORY, UNDERFOOT, Context
from .model import LocalInverseModel
from .outcome_arrays import OutcomeRows
from .predictions import Outcome, Prediction
from .rules import Rule
from .termination import TERMINAL

_CACHED_SOLUTIONS = 50_000
_CACHED_MISSIONS = 256


def inverse_table(counts: Floats) -> InverseTable:
    """B for one context, from counts `[effect, action]`.

    B[e, a] ∝ N(a, e) / N(a), which weights the samples to a π that is uniform over the known
    actions.
    """
    tries = counts.sum(axis=0)
    effects = np.flatnonzero(counts.any(axis=1))
    joint, policy = (counts / tries.clip(1))[effects], normalised((tries > 0)[None].astype(float))
    return InverseTable(np.zeros_like(effects), effects, normalised(joint), policy, joint.sum(1))


@lru_cache(_CACHED_SOLUTIONS)
def _inferred(pooled: tuple[tuple[tuple[int, int], ...], ...]) -> list[dict[int, float]]:
    """For each action p(effect | context, a), by one-step inference from its (effect, count)s."""
    n_effects = 1 + max((effect for counts in pooled for effect, _ in counts), default=0)
    table = np.zeros((n_effects, len(pooled)))
    for action, counts in enumerate(pooled):
        for effect, count in counts:
            table[effect, action] = count
    if not table.any():
        return [{} for _ in pooled]
    solved = solve_one_step(inverse_table(table), n_effects).transition.toarray()
    return [{int(effect): float(row[effect]) for effect in np.flatnonzero(row)} for row in solved]


def _merged(ways: list[Outcome]) -> list[Outcome]:
    """Each outcome once, with probabilities that sum to 1."""
    if len(ways) == 1:
        return [ways[0]._replace(probability=1.0)]
    shares: dict[Outcome, float] = defaultdict(float)
    for way in ways:
        shares[way._replace(probability=0)] += way.probability
    total = sum(shares.values())
    return [each._replace(probability=share / total) for each, share in shares.items()]


class LocalOutcomes:
    """Predictions for contexts as they come up. They hold for one version of the model."""

    def __init__(
        self, model: LocalInverseModel, task: str, sought: tuple[CellPattern, ...], sequential: bool
    ) -> None:
        self.model, self.task, self._sought, self._sequential = model, task, sought, sequential
        cells = model.cells
        facing = {effect.facing(model.radius) for effect in model.effects}
        goal = model.terminations.goal_of(task)
        conditions = goal.conditions if goal else ()
        places = [each.place for each in sought] + [each.place for each in conditions]
        further = facing if "ahead" in places else set()
        self.slots = sorted({*model.slots, *(slot for slot in further if slot is not None)})
        """Contexts that agree on these, and on the numbers of `counted`, are predicted alike."""
        sorts = [each.sort for each in conditions if each.place in ("anywhere", "nowhere")]
        counted = {cell for sort in (*sorts, *model.counted) for cell in cells.sorts.cells[sort]}
        conversions = [pair for effect in model.effects for pair in effect.conversions]
        sources = {cells.id(old) for old, new in conversions if cells.id(new) in counted}
        self.counted = sorted(counted | sources)
        self._counted_bits = mask_of(self.counted)
        self.acts_at_distance = any(effect.distant for effect in model.effects)
        self.rows, self.contexts = OutcomeRows(model.radius), list[Context]()
        self._in_slots = itemgetter(*self.slots)
        self._by_slots: dict[Hashable, list[Prediction]] = {}
        self._heeded = [itemgetter(*self._slots_of(rule, bool(further))) for rule in model.rules]
        self._by_action: dict[Hashable, Prediction] = {}
        """Most actions heed few of the slots, so many contexts share each prediction."""

    def _slots_of(self, rule: Rule, with_facing: bool) -> set[int]:
        """Those on which one action's predictions depend."""
        model, radius = self.model, self.model.radius
        effects = [
            model.effects[index] for index in set().union(*(n.counts for n in rule.leaves()))
        ]
        slots = rule.slots().union((INVENTORY, UNDERFOOT), *(e.touched(radius) for e in effects))
        slots.update(e.facing(radius) or UNDERFOOT for e in (*effects, NOTHING) if with_facing)
        for (effect, *_), tree in model.terminations.trees.items():
            slots.update(tree.rule.slots() if effect in (None, NOTHING, *effects) else ())
        return {slot for slot in slots if slot < model.n_slots}

    def predict(self, context: Context) -> list[Prediction]:
        """For each action."""
        numbers = context[CENSUS] & self._counted_bits
        if (found := self._by_slots.get(key := (self._in_slots(context), numbers))) is None:
            keys = [(n, heeded(context), numbers) for n, heeded in enumerate(self._heeded)]
            if new := [each for each in keys if each not in self._by_action]:
                inferred = self._effects(context)
                for each in new:
                    self._by_action[each] = self._prediction(context, each[0], inferred[each[0]])
            found = self._by_slots[key] = [self._by_action[each] for each in keys]
        return found

    def add_rows(self, keys: list[int], contexts: list[Context]) -> None:
        """Put the outcomes of contexts in `rows`, each under its hash."""
        self.rows.extend(keys, list(map(self.predict, contexts)))
        plain = self.model.cells.plain.__getitem__
        self.contexts += [(*map(plain, each[:CENSUS]), each[CENSUS]) for each in contexts]

    def _effects(self, context: Context) -> list[dict[int, float]]:
        pooled = [
            self.model.actions.counts(context, action) for action in range(self.model.n_actions)
        ]
        # An action with one effect has the same B whatever its count.
        counts = (each if len(each) > 1 else dict.fromkeys(each, 1) for each in pooled)
        return _inferred(tuple(tuple(each.items()) for each in counts))

    def _prediction(self, context: Context, action: int, effects: dict[int, float]) -> Prediction:
        model, terminations = self.model, self.model.terminations
        ways: list[Outcome] = []
        likeliest: tuple[Effect, bool, dict[int, int]] = NOTHING, False, {}
        for index in sorted(effects, key=effects.__getitem__):
            effect = model.effects[index]
            if any(context[slot] in (OUTSIDE, UNKNOWN) for slot in effect.touched(model.radius)):
                continue
            completes = effect.brings_about(self._sought, context, model.cells, model.radius)
            key = terminations.key(context, effect, self.task, completes, self._sequential)
            counts = terminations.counts(context, action, key, self.task)
            likeliest = effect, completes, counts
            counts = counts or {terminations.presumed(key, self.task): 1}
            writes = tuple(effect.written(context, model.cells).items())
            for status, count in counts.items():
                share = effects[index] * (count / sum(counts.values()))
                ways.append(
                    Outcome(action, share, effect[:3], writes, status, index * effect.distant)
                )
        outcomes, effect_counts = _merged(ways), model.actions.pooled_counts(context, action)
        terminal = sum(each.probability for each in outcomes if each.status & TERMINAL)
        return Prediction(outcomes, *likeliest[:2], effect_counts, likeliest[2], terminal)


class Predictor:
    """Keeps the predictions under each mission for as long as the model does not change."""

    def __init__(self, model: LocalInverseModel) -> None:
        self.model, self._version = model, (model.version, 0)
        self._outcomes = lru_cache(_CACHED_MISSIONS)(LocalOutcomes)

    def under(self, mission: Mission) -> LocalOutcomes:
        # A new cell may be of a sort that is counted.
        if self._version != (version := (self.model.version, len(self.model.cells.cells))):
            self._version = version
            self._outcomes.cache_clear()
        return self._outcomes(self.model, mission.task, mission.sought, mission.sequential)
