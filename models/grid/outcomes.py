"""p(effect, status | context, a) from a local inverse model, under one mission."""

from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Array, Floats, Ints
from ...contracts.cells import CellPattern
from ...contracts.grid import Mission
from ...contracts.hashing import new_table, probe, table_with_room, with_room
from ..inference.one_step import solve_one_step
from ..inverse.pairs import normalised
from ..inverse.protocol import InverseTable
from .cells import OUTSIDE, UNKNOWN
from .census import mask_of
from .effects import NOTHING, Effect
from .frame import CENSUS, INVENTORY, Context
from .model import LocalInverseModel
from .termination import TERMINAL

_OUTCOME_FIELDS = np.dtype(
    [
        (name, np.int32)
        for name in (
            "action", "status", "ahead", "right", "turn", "first_write", "end_write", "distant"
        )
    ]
)  # fmt: skip
CHANGED = {"ahead": 4, "inventory": 8}
"""Added to the status, in the arrays, of an outcome that changes that place."""
_CACHED_SOLUTIONS = 50_000
_CACHED_MISSIONS = 256


class Outcome(NamedTuple):
    """One thing that an action can do in a context."""

    action: int
    probability: float
    motion: tuple[int, int, int]
    """Cells ahead, cells to the right, and quarter turns."""
    writes: tuple[tuple[int, int], ...]
    """Each slot that changes, with its new cell."""
    status: int
    distant: int
    """The index of its effect, if that acts at a distance, and otherwise 0."""


class Prediction(NamedTuple):
    """What follows one action in one context. An unknown action has no outcomes."""

    outcomes: list[Outcome]
    effect: Effect
    """The likeliest."""
    completes: bool
    """Whether that effect brings about what the mission seeks."""
    effect_counts: dict[int, int]
    status_counts: dict[int, int]
    """The samples behind the prediction: its rules' leaves, which go on counting."""
    termination_probability: float

    @property
    def n_samples(self) -> int:
        return min(sum(self.effect_counts.values()), sum(self.status_counts.values()))


class OutcomeArrays(NamedTuple):
    """The outcomes of the contexts met so far, for compiled loops."""

    context_index: Ints
    """A hash table from a context to its row."""
    first: Ints
    """`[row + 1]`: where each row's outcomes begin."""
    outcomes: Array
    """Records of `_OUTCOME_FIELDS`."""
    probability: Floats
    writes: Ints
    """`[write, 2]`: slot and cell."""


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
        self.contexts: list[Context] = []
        self.rows: list[list[Prediction]] = []
        """For each context in `arrays`, a prediction for each action."""
        self.destroying: list[list[bool]] = []
        """For each, whether an action is likely to do away with an object."""
        self.most_outcomes = self.most_writes = 0
        """In any one row."""
        self._n_writes = 0
        self._by_slots: dict[tuple[int, ...], list[Prediction]] = {}
        self._distinct: dict[Hashable, Prediction] = {}
        """Most actions heed few of the slots, so many contexts share each prediction."""
        self.arrays = OutcomeArrays(
            new_table(),
            np.zeros(64, np.int64),
            np.zeros(512, _OUTCOME_FIELDS),
            np.zeros(512),
            np.zeros((64, 2), np.int32),
        )

    def predict(self, context: Context) -> list[Prediction]:
        """For each action."""
        key = *[context[slot] for slot in self.slots], context[CENSUS] & self._counted_bits
        if key not in self._by_slots:
            pooled = [self.model.counts(context, action) for action in range(self.model.n_actions)]
            # An action with one effect has the same B whatever its count.
            counts = (each if len(each) > 1 else dict.fromkeys(each, 1) for each in pooled)
            inferred = _inferred(tuple(tuple(each.items()) for each in counts))
            self._by_slots[key] = [
                self._prediction(context, action, effects)
                for action, effects in enumerate(inferred)
            ]
        return self._by_slots[key]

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
        effect_counts = model.pooled_counts(context, action)
        # A prediction refers to its two leaves, so those must be the very same.
        leaves = (id(each) if each else 0 for each in (effect_counts, likeliest[2]))
        same = (action, *leaves, *likeliest[:2], *ways)
        if (prediction := self._distinct.get(same)) is None:
            outcomes = _merged(ways)
            terminal = sum(each.probability for each in outcomes if each.status & TERMINAL)
            prediction = Prediction(outcomes, *likeliest[:2], effect_counts, likeliest[2], terminal)
            self._distinct[same] = prediction
        return prediction

    def add_row(self, key: int, context: Context) -> None:
        """Put a context's outcomes in `arrays`, under its hash."""
        predictions, row = self.predict(context), len(self.rows)
        outcomes = [outcome for prediction in predictions for outcome in prediction.outcomes]
        writes = [write for outcome in outcomes for write in outcome.writes]
        index, first, listed, probability, written = self.arrays
        begin, end = first[row], first[row] + len(outcomes)
        self.arrays = index, first, listed, probability, written = OutcomeArrays(
            table_with_room(index, row + 1),
            with_room(first, row + 2),
            with_room(listed, end),
            with_room(probability, end),
            with_room(written, self._n_writes + len(writes)),
        )
        index[probe(index, key)] = key, row
        first[row + 1] = end
        for place, outcome in enumerate(outcomes, begin):
            span = self._n_writes, self._n_writes + len(outcome.writes)
            listed[place] = (
                outcome.action,
                outcome.status + self._changes(outcome),
                *outcome.motion,
                *span,
                outcome.distant,
            )
            probability[place], self._n_writes = outcome.probability, span[1]
            if outcome.writes:
                written[span[0] : span[1]] = outcome.writes
        plain = self.model.cells.plain
        self.contexts.append((*[plain[cell] for cell in context[:CENSUS]], context[CENSUS]))
        self.rows.append(predictions)
        self.destroying.append([each.effect.destroys(context) for each in predictions])
        self.most_outcomes = max(self.most_outcomes, len(outcomes))
        self.most_writes = max(self.most_writes, len(writes))

    def samples(self, rows: Ints) -> Floats:
        """`[n, action]`: how many samples each prediction of these rows rests on."""
        distinct, which = np.unique(rows, return_inverse=True)
        counts = [[each.n_samples for each in self.rows[row]] for row in distinct.tolist()]
        return np.array(counts, float)[which]

    def _changes(self, outcome: Outcome) -> int:
        if not outcome.writes:
            return 0
        slots, ahead = dict(outcome.writes), Effect(*outcome.motion).facing(self.model.radius)
        return CHANGED["ahead"] * (ahead in slots) + CHANGED["inventory"] * (INVENTORY in slots)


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
