"""A local model's rules and learned goal in words."""

from collections.abc import Iterator
from math import isqrt

from ...contracts.cells import Cell
from .cells import EMPTY, KIND, CellTable
from .effects import NO_EFFECT, START, Effect, Write
from .frame import offset_name, slot_name
from .learned_goal import LearnedGoal
from .model import LocalInverseModel
from .rules import Question, Rule, Test
from .sorts import Sort

_TURNS = ("", "turn right", "turn round", "turn left")
_CONDITIONS = {
    "underfoot": "the agent is on %s",
    "inventory": "the agent holds %s",
    "ahead": "the agent faces %s",
    "nowhere": "no %s remains",
    "anywhere": "some %s exists",
}


def rules_in_words(model: LocalInverseModel) -> str:
    """What each action does, one line for each leaf of its rule that changes anything."""
    lines = []
    for action, rule in enumerate(model.rules):
        leaves = list(_leaves(model, rule, ())) or ["nothing" if rule.counts else "never tried"]
        lines += [f"action {action}: {leaf}" for leaf in leaves]
    return "\n".join(lines)


def goal_in_words(goal: LearnedGoal, cells: CellTable) -> str:
    parts = (
        _CONDITIONS[place] % _sort(cells.sorts.listed[n], cells) for place, n in goal.conditions
    )
    return " and ".join(parts)


def _leaves(model: LocalInverseModel, rule: Rule, conditions: tuple[str, ...]) -> Iterator[str]:
    if rule.question is not None:
        for answer, branch in rule.branches.items():
            condition = _condition(rule.question, answer, model.cells, model.radius)
            yield from _leaves(model, branch, (*conditions, condition))
        return
    total = sum(rule.counts.values())
    results = [
        _effect(model.effects[index], model.cells, model.radius)
        + (f" ({count / total:.0%})" if count < total else "")
        for index, count in sorted(rule.counts.items(), key=lambda entry: -entry[1])
        if index != NO_EFFECT
    ]
    if results:
        yield (f"if {' and '.join(conditions)}: " if conditions else "") + " | ".join(results)


def _condition(question: Question, answer: int, cells: CellTable, radius: int) -> str:
    if question.test == Test.COUNT:
        number = ("an unknown number of", "no", "one", "more than one")[answer]
        return f"there is {number} {_sort(cells.sorts.listed[question.attribute], cells)}"
    first, second = slot_name(question.slot, radius), slot_name(question.other, radius)
    attribute, name = question.attribute, cells.attributes[question.attribute].name
    if question.test == Test.VALUE:
        return f"{first} is {cells.word(attribute, answer)}"
    if question.test == Test.EQUAL and answer:
        return f"{second} is a {cells.word(KIND, answer)} of the {name} of {first}"
    if question.test == Test.EQUAL:
        return f"{second} has not the {name} of {first}"
    both = (isqrt(8 * answer + 1) - 1) // 2
    other = answer - both * (both + 1) // 2
    one, two = cells.word(attribute, both - other), cells.word(attribute, other)
    return f"{first} is {one} and {second} is {two}"


def _effect(effect: Effect, cells: CellTable, radius: int) -> str:
    motion = offset_name(effect.ahead, effect.right)
    parts = [motion and f"move {motion}", _TURNS[effect.turn]]
    parts += [_write(write, cells, radius) for write in effect.writes]
    parts += [f"every {_cell(old, cells)} ← {_cell(new, cells)}" for old, new in effect.conversions]
    if effect.destination == cells.cells[START]:
        parts.append("go back to the start")
    elif effect.destination:
        parts.append(f"jump to the {'other ' * bool(motion)}{_cell(effect.destination, cells)}")
    return ", ".join(filter(None, parts))


def _write(write: Write, cells: CellTable, radius: int) -> str:
    target = slot_name(write.slot, radius)
    if write.source != write.slot:
        return f"{target} ← {slot_name(write.source, radius)}"
    return f"{target} ← {_sort(write.replaced, cells)}"


def _cell(cell: Cell, cells: CellTable) -> str:
    return _sort(tuple(enumerate(cell)), cells)


def _sort(sort: Sort, cells: CellTable) -> str:
    given = dict(sort)
    if tuple(given.values()) == cells.cells[EMPTY]:
        given = {KIND: given[KIND]}
    elif KIND in given:
        # Of a whole object, an attribute at its usual value goes without saying.
        usual = cells.cells[EMPTY]
        given = {n: v for n, v in given.items() if n in (KIND, *cells.labels) or v != usual[n]}
    *further, last = (cells.attributes[n].word(given[n]) for n in sorted(given, reverse=True))
    if KIND not in given:
        further, last = [*further, last], "cell"
    # A kind's name may tell its colour already.
    return " ".join([*(word for word in further if not last.startswith(f"{word} ")), last])
