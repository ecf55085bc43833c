"""Reading MiniGrid's missions as goals.

A sentence is read only if the whole of it is understood: a near miss could mean anything.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

from ...contracts.arrays import Bools, Ints
from ...contracts.cells import Attribute, CellPattern, Origin, Place
from ...contracts.goal import Arrivals, Delivering, Goal, InAnyOrder, InOrder, Matching
from ...contracts.grid import Mission
from .grammar import Clause, Sentence, Thing, parse

EMPTY = (OBJECT_TO_IDX["empty"], 0, 0)
"""The code of an empty cell, and of carrying nothing."""
_KIND, _COLOUR, _STATE = range(3)
_SCENERY = {"unseen", "empty", "wall", "floor", "goal", "lava", "agent"}
"""Kinds that no mission asks to fetch or to face."""
_WALLS = frozenset({OBJECT_TO_IDX["wall"], OBJECT_TO_IDX["door"]})
_HINTS = {
    "use": ("key", "door"),
    "find": ("opening",),
    "avoid": ("lava",),
    "traverse": ("rooms",),
    "unlock": ("key", "room", "door"),
}
"""The advice with which stock missions to the goal square begin: each verb's objects."""


class _UnreadableError(Exception):
    """The words are grammatical, but name something unknown or ask what cannot be done to it."""


def mission_reader() -> "MissionReader":
    """The reader for MiniGrid's vocabulary as it is now, with whatever a user has added."""
    return _reader(*(tuple(table.items()) for table in (OBJECT_TO_IDX, COLOR_TO_IDX, STATE_TO_IDX)))


@lru_cache(1)
def _reader(*_vocabulary: object) -> "MissionReader":
    return MissionReader()


class MissionReader:
    def __init__(self) -> None:
        self.attributes = tuple(
            Attribute(name, {code: word for word, code in table.items()}, name == "colour")
            for name, table in (
                ("kind", OBJECT_TO_IDX),
                ("colour", COLOR_TO_IDX),
                ("state", STATE_TO_IDX),
            )
        )
        self._items = OBJECT_TO_IDX.keys() - _SCENERY - {"door"}
        colours, items = ("|".join(map(re.escape, sorted(x))) for x in (COLOR_TO_IDX, self._items))
        self._particulars = re.compile(rf"\b(?:(?:{colours}) )?(?:{items})\b|\b(?:{colours})\b")
        self.read = lru_cache(1024)(self._read)

    def __reduce__(self) -> tuple[object, tuple[()]]:
        return mission_reader, ()

    def _read(self, text: str) -> Mission:
        unread = Mission(text, self._particulars.sub("_", text))
        sentence = parse(" ".join(text.lower().replace("gray", "grey").split()).rstrip(".!"))
        try:
            return unread if sentence is None else self._meaning(sentence, unread)
        except _UnreadableError:
            return unread

    def _meaning(self, sentence: Sentence, mission: Mission) -> Mission:
        """One clause that names no side describes a state. Anything more asks for events."""
        clause, *others = (clause for group in sentence.groups for clause in group)
        if sentence.hint and not _hint_fits(sentence.hint, clause):
            raise _UnreadableError
        if clause.verb == "open_both":
            first, second = (self._state(Clause("open", (thing,))) for thing in clause.things)
            if any(thing.side or thing.name == "door" for thing in clause.things):
                raise _UnreadableError
            both = InOrder((Matching((first,)), Matching((first, second))))
            return mission._replace(goal=both, final=second)
        if not others and len(clause.things) == 1 and not clause.things[0].side:
            return mission._replace(goal=Matching((state := self._state(clause),)), final=state)
        goal = InOrder(tuple(InAnyOrder(tuple(map(self._event, each))) for each in sentence.groups))
        task = "several clauses" if others else clause.verb.replace("_", " ") + " _"
        return Mission(mission.text, task, goal, parts=_changes_asked(goal))

    def _state(self, clause: Clause) -> CellPattern:
        """What holds once a clause about one thing is done."""
        (thing,) = clause.things
        if clause.verb == "pick_up":
            return _pattern("inventory", thing, self._items)
        if clause.verb == "open":
            door = _pattern("anywhere", thing, {"door"})
            return replace(door, attributes=(*door.attributes, (_STATE, STATE_TO_IDX["open"])))
        if _is_goal_square(thing):
            square = thing._replace(name=thing.name.removesuffix(" square"))
            return _pattern("underfoot", square, {"goal"})
        return _pattern("ahead", thing, self._items | {"door"} if clause.verb == "go_to" else set())

    def _event(self, clause: Clause) -> Goal:
        if clause.verb in ("put_next_to", "put_near"):
            held = _pattern("inventory", clause.things[0], self._items)
            other = _pattern("anywhere", clause.things[1], self._items | {"door"})
            diagonal = clause.verb == "put_near"
            return Delivering(held, replace(held, place="ahead", beside=other, diagonal=diagonal))
        state = self._state(clause)
        if state.place == "ahead":
            taken = replace(state, place="inventory", when="on change")
            return _Facing(replace(state, when="after a step"), taken)
        if state.place == "underfoot":
            return Matching((state,))
        place: Place = "ahead" if state.place == "anywhere" else state.place
        return Matching((replace(state, place=place, when="on change"),))


@dataclass(frozen=True)
class _Facing(Goal):
    """BabyAI's "go to". The step that picks an object up still faces it."""

    ahead: CellPattern
    taken: CellPattern

    def advance(self, progress: Ints, arrivals: Arrivals) -> Bools:
        return arrivals.matching(self.ahead) | arrivals.matching(self.taken)

    def landmark(self, progress: int) -> CellPattern:
        return self.ahead

    def asks(self) -> list[CellPattern]:
        return [self.ahead, self.taken]


def _colour_and_kind(thing: Thing) -> tuple[str | None, str]:
    for colour in COLOR_TO_IDX:
        if thing.name.startswith(f"{colour} "):
            return colour, thing.name.removeprefix(f"{colour} ")
    return None, thing.name


def _is_goal_square(thing: Thing) -> bool:
    return _colour_and_kind(thing)[1] in ("goal", "goal square")


def _hint_fits(hint: Clause, clause: Clause) -> bool:
    kinds = tuple(_colour_and_kind(thing)[1] for thing in hint.things if not thing.side)
    return kinds == _HINTS[hint.verb] and _is_goal_square(clause.things[0])


def _pattern(place: Place, thing: Thing, kinds: set[str]) -> CellPattern:
    """The thing must be of one of these kinds. An "object" is of any."""
    colour, kind = (None, thing.name) if thing.name in kinds else _colour_and_kind(thing)
    coloured = () if colour is None else ((_COLOUR, COLOR_TO_IDX[colour]),)
    origin = None if thing.side is None else Origin(thing.side, _WALLS)
    if kind in kinds:
        return CellPattern(place, ((_KIND, OBJECT_TO_IDX[kind]), *coloured), origin=origin)
    if kind != "object" or not kinds:
        raise _UnreadableError
    others = tuple((_KIND, code) for word, code in OBJECT_TO_IDX.items() if word not in kinds)
    return CellPattern(place, coloured, unless=others, origin=origin)


def _changes_asked(goal: Goal) -> tuple[CellPattern, ...]:
    """What the goal asks to have picked up or opened, wherever it began."""
    exits = (each for stage in range(goal.n_stages) for each in goal.exits(stage))
    asked = (
        CellPattern(
            "inventory" if each.place == "inventory" else "anywhere",
            each.attributes,
            unless=each.unless,
        )
        for each, _ in exits
        if each and (each.place == "inventory" or each.when == "on change")
    )
    return tuple(dict.fromkeys(asked))
