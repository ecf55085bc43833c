"""Steps with no recorded action, and the inferred transitions that the local model draws from them.

Under the labelled steps' policy they are shared out among the actions, and tell frequencies. Under
another, as in demonstrations, only a step whose effect names its action is used. Like an action
that another model supplied, it shows what can happen, but not how often.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Floats
from ..inverse.evidence import CONFIRMING_TRIES, RARE
from ..inverse.pairs import PairCounts
from ..inverse.transition_counts import UNLABELLED
from ..inverse.unlabelled import same_policy
from .causes import IDLE, Causes
from .cells import EMPTY, CellTable
from .effects import NOTHING, Effect
from .frame import AHEAD, CENSUS, INVENTORY
from .rules import Rule
from .transitions import LocalTransition

_STEPS_OF_ONE_OUTCOME, _STEPS_OF_SEVERAL = CONFIRMING_TRIES, 300
"""The most transitions for one action in one source: enough to vary what lies around, and to give
frequencies to a third of a percent. More would only slow every induction."""


class Result(NamedTuple):
    """All that can tell a step's action."""

    effect: Effect
    filled: tuple[bool, ...] = ()
    """Which of the written slots were empty: taking and dropping are one effect, a swap."""
    paid: bool | None = None
    """Given if the step changed nothing, and yet terminated or succeeded."""


def result_of(step: LocalTransition) -> Result:
    if (step.terminated or step.flagged) and step.effect == NOTHING:
        return Result(NOTHING, (), bool(step.flagged or (step.reward or 0) > 0))
    filled = [step.context[write.slot] == EMPTY for write in step.effect.writes]
    return Result(step.effect, tuple(filled))


@dataclass(frozen=True)
class Inference:
    transitions: list[LocalTransition] = field(default_factory=list)
    n_unexplained: int = 0
    """The steps in which something happened that neither these nor the labelled ones show."""
    unnamed: frozenset[Result] = frozenset()
    """What no labelled step has brought about."""


class _Alike(NamedTuple):
    """Steps that agree in their source, result, termination and any label that they came with."""

    pair: int
    action: int
    steps: list[LocalTransition]


class StepTable:
    """Labelled and other steps by source: a kind of context in which each action behaves alike.

    Contexts share a source if they share their leaf in each of the `rules`, and the shapes of the
    inventory and of the cells that effects touch.
    """

    def __init__(
        self,
        labelled: Sequence[LocalTransition],
        others: Sequence[LocalTransition],
        rules: Sequence[Rule],
        cells: CellTable,
        radius: int,
        n_actions: int,
    ) -> None:
        self._rules, self._cells, self._n_actions = rules, cells, n_actions
        effects = {step.effect for step in (*labelled, *others) if step.action != UNLABELLED}
        self._slots = sorted({INVENTORY, AHEAD}.union(*(each.touched(radius) for each in effects)))
        self._sources: dict[Hashable, int] = {}
        self._results: dict[Result, int] = {Result(NOTHING): IDLE}
        self._pairs: dict[tuple[int, int], int] = {}
        self._labelled, self._others = self._grouped(labelled), self._grouped(others)
        self._source, self._result = np.array(list(self._pairs)).T

    @property
    def n_sources(self) -> int:
        return len(self._sources)

    def infer(self) -> Inference:
        """Give the other steps their actions."""
        labelled, others = self._counted(self._labelled), self._counted(self._others)
        pairs = PairCounts(
            self.n_sources, self._source, self._result, labelled[:, :-1], others[:, UNLABELLED]
        )
        causes = Causes(pairs, others[:, :-1])
        shared = bool(pairs.labelled.any() and pairs.unlabelled.any()) and same_policy(pairs)
        amounts = self._shared(causes) if shared else defaultdict(list)
        likeliest, failures = self._likeliest(causes, shared), causes.failures_per_success
        rng, transitions = np.random.default_rng(0), []
        shown = pairs.labelled.sum(axis=1) > 0
        for key in amounts | likeliest:
            # Shares already hold an action's failures. Likeliest labels leave them out.
            groups, missing = (amounts[key], 0.0) if key in amounts else (likeliest[key], failures)
            for group, amount in _thinned(groups):
                drawn = _drawn(group.steps, amount, key[1], rng)
                shown[group.pair] |= bool(drawn)
                transitions += drawn
                if missing and not causes.idle[group.pair]:
                    transitions += map(_failed, _drawn(drawn, missing * len(drawn), key[1], rng))
        # That nothing happened needs no explaining while some action has not been tried.
        shown |= causes.idle & ~causes.tries[self._source].all(axis=1)
        results = list(self._results)
        unnamed = self._result[~shown & ~causes.causes.any(axis=1) & ~causes.idle]
        unexplained = int(others[~shown].sum())
        return Inference(transitions, unexplained, frozenset(results[each] for each in unnamed))

    def _shared(self, causes: Causes) -> dict[tuple[int, int], list[tuple[_Alike, float]]]:
        """For each source and action, its share of each group of unlabelled steps."""
        shares = causes.shares() / np.maximum(causes.pairs.unlabelled, 1)[:, None]
        amounts = defaultdict(list)
        for group in self._others:
            for action in np.flatnonzero(
                shares[group.pair] * (group.action == UNLABELLED)
            ).tolist():
                amount = shares[group.pair, action] * len(group.steps)
                amounts[self._source[group.pair], action].append((group, amount))
        return amounts

    def _likeliest(
        self, causes: Causes, shared: bool
    ) -> dict[tuple[int, int], list[tuple[_Alike, float]]]:
        """The steps that came with a label or, unless they are shared out, whose effect names one.

        Where labelled steps had other outcomes, these would bend their frequencies. One step then
        shows each outcome that is new, and the rest are left out.
        """
        recorded: dict[tuple[int, int], set[tuple[int, bool]]] = defaultdict(set)
        for pair, action, steps in self._labelled:
            recorded[self._source[pair], action].add((pair, bool(steps[0].terminated)))
        amounts = defaultdict(list)
        for group in self._others:
            pair, action, steps = group
            if action == UNLABELLED and (shared or not causes.named[pair].any()):
                continue
            key = self._source[pair], int(causes.named[pair].argmax()) if action < 0 else action
            outcome = pair, bool(steps[0].terminated)
            amount = len(steps) if recorded[key] <= {outcome} else outcome not in recorded[key]
            amounts[key].append((group, float(amount)))
        return amounts

    def _grouped(self, steps: Sequence[LocalTransition]) -> list[_Alike]:
        seen = itemgetter(*set(self._slots).union(*(rule.slots() for rule in self._rules)))
        counting = any(rule.counted() for rule in self._rules)
        sources: dict[Hashable, int] = {}
        groups: dict[tuple[int, *tuple[Hashable, ...]], list[LocalTransition]] = defaultdict(list)
        for step in steps:
            cells = seen(step.context), step.context[CENSUS] * counting
            if (source := sources.get(cells)) is None:
                source = sources[cells] = self._source_of(step)
            paid = step.reward and step.reward > 0
            ending = step.task, step.completes, step.mission_met, step.terminated, step.flagged
            groups[source, result_of(step), step.action, paid, ending].append(step)
        return [
            _Alike(self._pair_of(key[0], result_of(alike[0])), alike[0].action, alike)
            for key, alike in groups.items()
        ]

    def _source_of(self, step: LocalTransition) -> int:
        context, cells = step.context, self._cells
        leaves = (rule.leaf(context, cells) for rule in self._rules)
        shapes = (cells.relative_shape(context[slot], context[INVENTORY]) for slot in self._slots)
        key = (*shapes, *(leaf if leaf.counts else None for leaf in leaves))
        return self._sources.setdefault(key, len(self._sources))

    def _pair_of(self, source: int, result: Result) -> int:
        number = self._results.setdefault(result, len(self._results))
        return self._pairs.setdefault((source, number), len(self._pairs))

    def _counted(self, groups: list[_Alike]) -> Floats:
        """`[m, k + 1]`, with the unlabelled steps last."""
        counts = np.zeros((len(self._pairs), self._n_actions + 1))
        for pair, action, steps in groups:
            counts[pair, action] += len(steps)
        return counts


def _thinned(groups: list[tuple[_Alike, float]]) -> Iterator[tuple[_Alike, float]]:
    """One action's amounts in one source, scaled down alike, but not so far as to lose an outcome.

    A step that may have terminated is left out, or lava would look safe, unless it met the mission.
    If many are, so are the rest, which alone would give false frequencies.
    """
    total = sum(amount for _, amount in groups)
    kept = [(group, amount) for group, amount in groups if amount and _usable(group.steps[0])]
    if sum(amount for _, amount in kept) > (1 - RARE) * total:
        most = _STEPS_OF_ONE_OUTCOME if len(kept) == 1 else _STEPS_OF_SEVERAL
        whole = (amount for group, amount in kept if amount == len(group.steps))
        scale = min(max(most / total, 1 / min(whole, default=total)), 1)
        yield from ((group, amount * scale) for group, amount in kept)


def _usable(step: LocalTransition) -> bool:
    return step.terminated is not None or bool(step.completes and step.mission_met)


def _drawn(
    steps: list[LocalTransition], amount: float, action: int, rng: np.random.Generator
) -> list[LocalTransition]:
    """So many of the steps, rounded up or down at random, with this action."""
    n = ceil(amount - rng.random())
    return [steps[row]._replace(action=action) for row in np.resize(rng.permutation(len(steps)), n)]


def _failed(step: LocalTransition) -> LocalTransition:
    return step._replace(
        effect=NOTHING, completes=False, terminated=None, flagged=None, reward=None
    )
