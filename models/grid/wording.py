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
from .termination import SUCCESS

_TURNS = ("", "turn right", "turn round", "turn left")
_CONDITIONS = {
    "underfoot": "the agent is on %s",
    "inventory": "the agent holds %s",
    "ahead": "the agent faces %s",
    "nowhere": "no %s remains",
    "anywhere": "some %s exists",
}


def rules_in_words(model: LocalInverseModel) -> str:
    """What each action does, one line for each leaf of its rule that changes anything.

    The steps that are a success follow, where no mission and no learned goal says what that is.
    """
    lines = []
    for action, rule in enumerate(model.rules):
        leaves = [(when, _results(model, counts)) for when, counts in _leaves(model, rule)]
        told = [_sentence(when, results) for when, results in leaves if results]
        lines += [f"action {action}: {each}" for each in told or [_idle(rule)]]
    return "\n".join(lines + [f"success: {each}" for each in successes_in_words(model)])


def successes_in_words(model: LocalInverseModel) -> list[str]:
    """The leaves of the termination rules that are mostly a success, of no mission or goal."""
    return [
        _sentence(when, _effect(effect, model.cells, model.radius) or "nothing changes")
        for (effect, completes, _), tree in model.terminations.trees.items()
        if effect is not None and not completes
        for when, counts in _leaves(model, tree.rule)
        if 2 * sum(n for status, n in counts.items() if status & SUCCESS) > sum(counts.values())
    ]


def goal_in_words(goal: LearnedGoal, cells: CellTable) -> str:
    parts = (
        _CONDITIONS[place] % _sort(cells.sorts.listed[n], cells) for place, n in goal.conditions
    )
    return " and ".join(parts) + ", and then an action ends the episode" * goal.declared


def _leaves(
    model: LocalInverseModel, rule: Rule, conditions: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], dict[int, int]]]:
    if (question := rule.question) is None:
        yield conditions, rule.counts
        return
    for answer, branch in rule.branches.items():
        if question.test == Test.EXTRA:
            condition = f"the {'action' if question.slot == model.n_slots else 'task'} is {answer}"
        else:
            condition = _condition(question, answer, model.cells, model.radius)
        yield from _leaves(model, branch, (*conditions, condition))


def _sentence(conditions: tuple[str, ...], result: str) -> str:
    return f"if {' and '.join(conditions)}: {result}" if conditions else result


def _idle(rule: Rule) -> str:
    return "nothing" if rule.counts else "never tried"


def _results(model: LocalInverseModel, counts: dict[int, int]) -> str:
    total = sum(counts.values())
    return " | ".join(
        _effect(model.effects[index], model.cells, model.radius)
        + (f" ({count / total:.0%})" if count < total else "")
        for index, count in sorted(counts.items(), key=lambda entry: -entry[1])
        if index != NO_EFFECT
    )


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
    return ", ".join(filter(None, [*parts, "and again" * effect.repeats]))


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
