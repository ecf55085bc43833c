"""A local model's rules in words."""

from collections.abc import Iterator

from ...envs.minigrid.missions import COLOURS, KINDS, STATES
from .cells import SIZES, Attribute
from .effects import KEEP, Effect, Write
from .frame import offset_name, slot_name
from .model import LocalInverseModel
from .rules import Question, Rule

_TURNS = ("", "turn right", "turn round", "turn left")
_KINDS = ("outside", *KINDS[1:], *(f"kind {kind}" for kind in range(len(KINDS), SIZES[0])))
_HUES = (*COLOURS, "colourless")


def rules_in_words(model: LocalInverseModel) -> str:
    """What each action does, one line for each leaf of its rule that changes anything."""
    lines = []
    for action, rule in enumerate(model.rules):
        leaves = list(_leaves(model, rule, ())) or ["nothing" if rule.counts else "never tried"]
        lines += [f"action {action}: {leaf}" for leaf in leaves]
    return "\n".join(lines)


def _leaves(model: LocalInverseModel, rule: Rule, conditions: tuple[str, ...]) -> Iterator[str]:
    if rule.question is not None:
        for answer, branch in rule.branches.items():
            condition = _condition(rule.question, answer, model.radius)
            yield from _leaves(model, branch, (*conditions, condition))
        return
    total = sum(rule.counts.values())
    results = [
        _effect(model.effects[index], model.radius)
        + (f" ({count / total:.0%})" if count < total else "")
        for index, count in sorted(rule.counts.items(), key=lambda entry: -entry[1])
        if index
    ]
    if results:
        yield (f"if {' and '.join(conditions)}: " if conditions else "") + " | ".join(results)


def _condition(question: Question, answer: int, radius: int) -> str:
    first, second = (slot_name(slot, radius) for slot in question[1:])
    match question.attribute:
        case Attribute.KIND:
            return f"{first} is {_KINDS[answer]}"
        case Attribute.STATE:
            return f"{first} is {STATES[answer]}"
        case Attribute.COLOUR:
            return f"{first} is {_HUES[answer]}"
        case Attribute.SAME_COLOUR if answer:
            return f"{second} is a {_KINDS[answer]} of the colour of {first}"
        case Attribute.SAME_COLOUR:
            return f"{second} has not the colour of {first}"
    one, other = divmod(answer, len(_HUES))
    return f"{first} is {_HUES[one]} and {second} is {_HUES[other]}"


def _effect(effect: Effect, radius: int) -> str:
    motion = offset_name(effect.ahead, effect.right)
    parts = [motion and f"move {motion}", _TURNS[effect.turn]]
    return ", ".join(filter(None, parts + [_write(write, radius) for write in effect.writes]))


def _write(write: Write, radius: int) -> str:
    if write.source != write.slot:
        return f"{slot_name(write.slot, radius)} ← {slot_name(write.source, radius)}"
    given = [(write.colour, COLOURS), (write.kind, _KINDS)]
    if write.kind == KINDS.index("empty"):
        del given[0]
    elif write.kind == KEEP or write.state:
        given.append((write.state, STATES))
    words = (names[value] for value, names in given if value != KEEP)
    return f"{slot_name(write.slot, radius)} ← {' '.join(words)}"
