"""A local model's rules as planning operators: for each effect, the cells that allow it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...models.grid.cells import KIND, OUTSIDE, UNKNOWN
from ...models.grid.effects import NO_EFFECT, Effect
from ...models.grid.model import LocalInverseModel
from ...models.grid.rules import SEVERAL, Question, Rule, Test

_CACHED_MODELS = 8


class Operators(NamedTuple):
    """A *column* is a place in the model's `effect_slots`, of which the inventory is the first."""

    allowed: Bools
    """`[operator, column, id]`: an operator applies where each slot holds a cell that it allows."""
    probability: Floats
    motions: Ints
    """`[operator, 3]`: cells ahead, cells to the right, and quarter turns."""
    writes: Ints
    """`[write, 3]`: its operator, the column written, and the column of its source."""
    results: Ints
    """`[write, id]`: the cell written, by the cell in the source."""
    conversions: Ints
    """`[conversion, 3]`: its operator, the id that it replaces everywhere, and the new id."""
    destinations: Ints
    """`[operator]`: the id of the cell to which it carries the agent, `UNKNOWN` where no kind of
    cell tells that, or `OUTSIDE` if it carries it nowhere."""


def operators_of(model: LocalInverseModel) -> Operators:
    """Over every cell that the model has met, or that its effects can make of those."""
    while True:
        operators = _operators(model, model.version, len(model.cells.cells))
        if operators.results.shape[1] == len(model.cells.cells):
            return operators


@lru_cache(_CACHED_MODELS)
def _operators(model: LocalInverseModel, version: int, n_ids: int) -> Operators:
    column, ranks = model.effect_slots.index, np.array(model.cells.ranks)
    anything = np.ones((len(model.effect_slots), n_ids), bool)
    supported = np.stack([anything] * len(model.effects))
    for index, allowed in enumerate(supported):
        for slot, shapes in model.actions.shapes_touched(index).items():
            allowed[column(slot)] = [shape in shapes for shape in model.cells.shapes]
            allowed[column(slot), [OUTSIDE, UNKNOWN]] = False
    listed = [
        (allowed, count / sum(leaf.counts.values()), model.effects[index])
        for rule in model.rules
        for leaf, options in _leaves(rule, anything, model.effect_slots, ranks)
        for index, count in leaf.counts.items()
        if index != NO_EFFECT and (allowed := options & supported[index]).any(axis=1).all()
    ]
    writes, results, conversions = [], [], []
    destinations = [_destination(effect, model) for *_, effect in listed]
    for number, (allowed, _, effect) in enumerate(listed):
        conversions += [(number, *map(model.cells.id, pair)) for pair in effect.conversions]
        for write in effect.writes:
            writes.append((number, column(write.slot), column(write.source)))
            results.append(result := np.arange(n_ids))
            for old in np.flatnonzero(allowed[column(write.source)]) if write.replaced else ():
                result[old] = write.of(int(old), model.cells)
    return Operators(
        np.array([allowed for allowed, _, _ in listed], bool).reshape(-1, *anything.shape),
        np.array([probability for _, probability, _ in listed], float),
        np.array([effect[:3] for _, _, effect in listed], int).reshape(-1, 3),
        np.array(writes, int).reshape(-1, 3),
        np.array(results, int).reshape(-1, n_ids),
        np.array(conversions, int).reshape(-1, 3),
        np.array(destinations, int),
    )


def _destination(effect: Effect, model: LocalInverseModel) -> int:
    if effect.destination:
        return model.cells.id(effect.destination)
    return UNKNOWN if effect.repeats else OUTSIDE


def _leaves(
    rule: Rule, options: Bools, slots: tuple[int, ...], ranks: Ints
) -> Iterator[tuple[Rule, Bools]]:
    """Each leaf with `[column, id]` cells that lead to it, once for each way in which they do."""
    if rule.counts.keys() <= {NO_EFFECT} and rule.question is None:
        return
    if rule.question is None:
        yield rule, options
        return
    for answer, narrowed in _answers(rule.question, options, slots, ranks):
        if answer in rule.branches:
            yield from _leaves(rule.branches[answer], narrowed, slots, ranks)


def _answers(
    question: Question, options: Bools, slots: tuple[int, ...], ranks: Ints
) -> Iterator[tuple[int, Bools]]:
    """A comparison is split by the second object's value, so that a key keeps to its own door."""
    if question.test is Test.COUNT:
        yield from ((answer, options) for answer in range(SEVERAL + 2))
        return
    first, second = slots.index(question.slot), slots.index(question.other)
    values = ranks[:, question.attribute]
    looks = np.zeros(len(ranks), int) if first == second else values * len(ranks) + ranks[:, KIND]
    for look in set(looks[options[second]].tolist()):
        alike = options[second] & (looks == look)
        answers = question.test.answer(values, *divmod(look, len(ranks)))
        for answer in set(answers[options[first]].tolist()):
            narrowed = options.copy()
            narrowed[second] = alike
            narrowed[first] &= answers == answer
            yield answer, narrowed
