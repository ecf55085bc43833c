"""Goals on a grid, and reading them from a mission's words.

A sentence is read only if the whole of it matches a known form: a near miss could mean anything.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from ...contracts.arrays import Array, Observation
from ...contracts.errors import InvmdpError

# MiniGrid's codes, which are the observation's format. Importing them would load pygame.
KINDS = ("unseen", "empty", "wall", "floor", "door", "key", "ball", "box", "goal", "lava")
COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")
STATES = ("open", "closed", "locked")
HEADINGS = ((0, 1), (1, 0), (0, -1), (-1, 0))
"""The (row, column) step straight ahead, for each direction."""

Place = Literal["underfoot", "ahead", "carried", "anywhere"]


@dataclass(frozen=True)
class Sought:
    """The goal that an object of this description is in `place`. `None` stands for any."""

    place: Place
    kind: str
    colour: str | None = None
    state: str | None = None

    def __post_init__(self) -> None:
        places = ("underfoot", "ahead", "carried", "anywhere")
        for value, names in zip(
            (self.place, self.kind, self.colour, self.state),
            (places, KINDS, (*COLOURS, None), (*STATES, None)),
            strict=True,
        ):
            if value not in names:
                raise InvmdpError(f"a goal cannot name {value!r}; choose from {names}")

    def matches(self, codes: Array) -> Array:
        """Which of the codes `[..., 3]` fit the description."""
        fits: Array = codes[..., 0] == KINDS.index(self.kind)
        if self.colour is not None:
            fits = fits & (codes[..., 1] == COLOURS.index(self.colour))
        if self.state is not None:
            fits = fits & (codes[..., 2] == STATES.index(self.state))
        return fits

    def __call__(self, observation: Observation) -> bool:
        codes = np.asarray(observation["carrying" if self.place == "carried" else "grid"])
        if self.place in ("underfoot", "ahead"):
            row, column, direction = map(int, observation["pose"])
            if self.place == "ahead":
                row, column = row + HEADINGS[direction][0], column + HEADINGS[direction][1]
            codes = codes[max(row, 0) : row + 1, max(column, 0) : column + 1]
        return bool(self.matches(codes).any())


@dataclass(frozen=True)
class Position:
    """The goal of standing on one cell."""

    row: int
    column: int

    def __call__(self, observation: Observation) -> bool:
        return (self.row, self.column) == tuple(observation["pose"][:2])


@dataclass(frozen=True)
class InOrder:
    """Goals to be met one after another. It holds where all of them do."""

    stages: tuple[Sought | Position, ...]

    def __call__(self, observation: Observation) -> bool:
        return all(stage(observation) for stage in self.stages)


GridGoal = Sought | Position | InOrder

_COLOUR = "|".join(COLOURS)
_THING = "key|ball|box|door"
_ARTICLE = rf"(?:(?:the|an?) )?(?:(?P<colour>{_COLOUR}) )?"
_PREAMBLE = (
    "use the key to open the door and then |find the opening and |avoid the lava and "
    "|traverse the rooms to "
    rf"|get the (?:{_COLOUR}) key from the (?:{_COLOUR}) room, unlock the (?:{_COLOUR}) door and "
)
_FORMS: tuple[tuple[str, Place, str | None], ...] = (
    (
        rf"(?:{_PREAMBLE})?(?:get to|go to|reach) {_ARTICLE}(?P<kind>goal)(?: square)?",
        "underfoot",
        None,
    ),
    (
        rf"(?:pick up|(?:go |you must )?(?:get|fetch)) {_ARTICLE}(?P<kind>key|ball|box)",
        "carried",
        None,
    ),
    (rf"(?:open|unlock) {_ARTICLE}(?P<kind>door)", "anywhere", "open"),
    (rf"go to {_ARTICLE}(?P<kind>{_THING})", "ahead", None),
)
_TWO_DOORS = rf"open the ({_COLOUR}) door then the ({_COLOUR}) door"
_POSITION = r"[(\[]? ?(-?\d{1,9}) ?, ?(-?\d{1,9}) ?[)\]]?"


@lru_cache(1024)
def read_mission(text: str) -> GridGoal | None:
    """The goal that `text` states, in a mission's words or as `ROW,COLUMN`; `None` if unclear."""
    words = " ".join(text.lower().replace("gray", "grey").split()).rstrip(".!")
    if found := re.fullmatch(_POSITION, words):
        return Position(int(found[1]), int(found[2]))
    if found := re.fullmatch(_TWO_DOORS, words):
        return InOrder(tuple(Sought("anywhere", "door", hue, "open") for hue in found.groups()))
    for pattern, place, state in _FORMS:
        if found := re.fullmatch(pattern, words):
            return Sought(place, found["kind"], found["colour"], state)
    return None


def goal_from_text(text: str) -> GridGoal:
    """As `read_mission`, but a sentence that it cannot read is an error."""
    goal = read_mission(text)
    if goal is None:
        raise InvmdpError(
            f"cannot read a goal from {text!r}; give `goal` as ROW,COLUMN or in words such as "
            "'get to the goal', 'pick up the red key', 'open the blue door' or 'go to the ball'"
        )
    return goal


@lru_cache(1024)
def task_of(mission: str) -> str:
    """The mission without its particular objects: episodes of one task end in the same ways."""
    return re.sub(rf"\b(?:(?:{_COLOUR}) )?(?:key|ball|box)\b|\b(?:{_COLOUR})\b", "_", mission)
