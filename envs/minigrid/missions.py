"""Reading MiniGrid's missions as goals.

A sentence is read only if the whole of it matches a known form: a near miss could mean anything.
"""

import re
from functools import lru_cache

from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

from ...contracts.cells import Attribute, CellPattern, Place
from ...contracts.goal import InOrder, Matching
from ...contracts.grid import Mission

EMPTY = (OBJECT_TO_IDX["empty"], 0, 0)
"""The code of an empty cell, and of carrying nothing."""
_KIND, _COLOUR, _STATE = range(3)
_SCENERY = {"unseen", "empty", "wall", "floor", "goal", "lava", "agent"}
"""Kinds that no mission asks to fetch or to face."""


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
        self._colours = "|".join(map(re.escape, COLOR_TO_IDX))
        self._items = "|".join(map(re.escape, sorted(OBJECT_TO_IDX.keys() - _SCENERY - {"door"})))
        self.read = lru_cache(1024)(self._read)

    def __reduce__(self) -> tuple[object, tuple[()]]:
        return mission_reader, ()

    def _read(self, text: str) -> Mission:
        colours, items = self._colours, self._items
        task = re.sub(rf"\b(?:(?:{colours}) )?(?:{items})\b|\b(?:{colours})\b", "_", text)
        words = " ".join(text.lower().replace("gray", "grey").split()).rstrip(".!")
        if found := re.fullmatch(rf"open the ({colours}) door then the ({colours}) door", words):
            first, second = (_pattern("anywhere", "door", colour) for colour in found.groups())
            both = InOrder((Matching((first,)), Matching((first, second))))
            return Mission(text, task, both, second)
        for form, place in self._forms():
            if found := re.fullmatch(form, words):
                pattern = _pattern(place, found["kind"], found["colour"])
                return Mission(text, task, Matching((pattern,)), pattern)
        return Mission(text, task)

    def _forms(self) -> list[tuple[str, Place]]:
        colours, items = self._colours, self._items
        the = rf"(?:(?:the|an?) )?(?:(?P<colour>{colours}) )?"
        hint = (
            "use the key to open the door and then |find the opening and |avoid the lava and "
            rf"|traverse the rooms to |get the (?:{colours}) key from the (?:{colours}) room, "
            rf"unlock the (?:{colours}) door and "
        )
        return [
            (rf"(?:{hint})?(?:get to|go to|reach) {the}(?P<kind>goal)(?: square)?", "underfoot"),
            (rf"(?:pick up|(?:go |you must )?(?:get|fetch)) {the}(?P<kind>{items})", "inventory"),
            (rf"(?:open|unlock) {the}(?P<kind>door)", "anywhere"),
            (rf"go to {the}(?P<kind>{items}|door)", "ahead"),
        ]


def _pattern(place: Place, kind: str, colour: str | None) -> CellPattern:
    attributes = [(_KIND, OBJECT_TO_IDX[kind])]
    if colour is not None:
        attributes.append((_COLOUR, COLOR_TO_IDX[colour]))
    if place == "anywhere":
        attributes.append((_STATE, STATE_TO_IDX["open"]))
    return CellPattern(place, tuple(attributes))
