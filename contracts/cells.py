"""A gridworld's state as cells with attributes, and patterns that describe such states."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from operator import index
from typing import Literal, NamedTuple, Protocol, TypeAlias, get_args

import numpy as np

from .arrays import Bools, Ints
from .errors import InvmdpError

Cell: TypeAlias = tuple[int, ...]
"""A value for each attribute. The first attribute is the cell's kind."""
Place: TypeAlias = Literal["underfoot", "ahead", "inventory", "anywhere", "nowhere"]
When: TypeAlias = Literal["always", "after a step", "on change"]
Side: TypeAlias = Literal["front", "right", "behind", "left"]

UNSEEN = -2
"""An attribute that the observation does not show. A cell out of sight has it throughout."""
NO_POSITIONS = (
    "the agent's own view does not tell rows and columns, nor the whole state; give `goal` in "
    "words or as a predicate, or use `view=full`"
)
HEADINGS = ((0, 1), (1, 0), (0, -1), (-1, 0))
"""The (row, column) step straight ahead, for each heading: right, down, left and up."""


@dataclass(frozen=True)
class Attribute:
    name: str
    value_names: Mapping[int, str] = field(default_factory=dict)
    comparable: bool = False
    """Whether it is a label, such as colour, that rules may compare between two objects."""

    def word(self, value: int) -> str:
        if value < UNSEEN:
            return f"as action {UNSEEN - 1 - value} left it"
        return self.value_names.get(value, "unseen" if value == UNSEEN else f"{self.name} {value}")


class GridState(NamedTuple):
    cells: Ints
    """`[row, column, attribute]`. The agent is not drawn in it."""
    pose: tuple[int, int, int]
    """Row, column and heading."""
    inventory: Cell
    partial: bool = False
    """Whether cells, or the inventory, may be `UNSEEN`. They are then remembered on a map."""
    egocentric: bool = False
    """Whether the cells lie relative to the agent: a window in which it faces up, or its map."""
    compass: int | None = None
    """Such an agent's heading in the world, if the observation tells it."""

    def key(self) -> bytes:
        """Equal for equal states."""
        return np.concatenate([self.cells.ravel(), self.pose, self.inventory], dtype=int).tobytes()


class Origin(NamedTuple):
    """Where an object was when the episode began: to one side of the agent, in the same room."""

    side: Side
    walls: frozenset[int]
    """The kinds that enclose a room. Those around it count as within it."""


class Past(Protocol):
    """What a pattern may ask of the episode that led to a state."""

    def happened(self, pattern: "CellPattern") -> bool:
        """Whether the latest step is one that the pattern's `when` allows."""

    def began(self, origin: Origin) -> tuple[Bools, bool]:
        """Whether what each `[row, column]` holds, and what the inventory holds, began there."""


@dataclass(frozen=True)
class CellPattern:
    """Holds where a cell with these attributes is in `place`, or "nowhere" on the grid."""

    place: Place
    attributes: tuple[tuple[int, int], ...] = ()
    """Pairs of an attribute's index and the value that it must have."""
    position: tuple[int, int] | None = None
    """The row and column at which the agent must stand, if that matters."""
    _: KW_ONLY
    unless: tuple[tuple[int, int], ...] = ()
    """Pairs of an attribute's index and a value that it must not have."""
    origin: Origin | None = None
    """Where the object must have begun, wherever it has been taken since."""
    beside: "CellPattern | None" = None
    """What a neighbour of the cell ahead must fit. Its own place is ignored."""
    diagonal: bool = False
    """Whether cells that meet at a corner are neighbours too."""
    when: When = "always"
    """With "after a step" it never holds in an episode's first state. With "on change" the latest
    step must have changed the cell ahead, or the inventory."""

    def __post_init__(self) -> None:
        for name, allowed in (("place", get_args(Place)), ("when", get_args(When))):
            if (given := getattr(self, name)) not in allowed:
                raise InvmdpError(f"unknown {name} {given!r}; choose from {', '.join(allowed)}")
        for name in ("attributes", "unless"):
            object.__setattr__(self, name, _pairs(getattr(self, name)))
        if self.position is not None:
            object.__setattr__(self, "position", tuple(map(index, self.position)))
        if self.beside is not None and self.place != "ahead":
            raise InvmdpError("only the cell ahead can be asked to lie beside another")
        if self.when == "on change" and self.place not in ("ahead", "inventory"):
            raise InvmdpError("only the cell ahead and the inventory can be asked to have changed")

    @property
    def neighbours(self) -> tuple[tuple[int, int], ...]:
        """The (row, column) steps to the cells among which `beside` is looked for."""
        return HEADINGS + (((1, 1), (1, -1), (-1, 1), (-1, -1)) if self.diagonal else ())

    def fits(self, cells: Ints) -> Bools:
        """Which of `cells`, shaped `[..., attribute]`, have the attributes."""
        fitting = np.asarray(cells[..., 0] != UNSEEN)
        for pairs, wanted in ((self.attributes, True), (self.unless, False)):
            for attribute, value in pairs:
                if attribute >= cells.shape[-1]:
                    raise InvmdpError(f"the cells have no attribute {attribute}; they count from 0")
                fitting &= (cells[..., attribute] == value) == wanted
        return fitting

    def holds(self, state: GridState, past: Past | None = None) -> bool:
        """Without its `past`, a state is taken to follow some step."""
        row, column, heading = state.pose
        if self.position is not None and state.egocentric:
            raise InvmdpError(NO_POSITIONS)
        if self.position not in (None, (row, column)):
            return False
        if self.when == "on change" and not _known(past).happened(self):
            return False
        if self.when == "after a step" and past is not None and not past.happened(self):
            return False
        if self.place == "inventory":
            held = bool(self.fits(np.array(state.inventory)))
            return held and (self.origin is None or _known(past).began(self.origin)[1])
        if self.place == "anywhere":
            return self._fits_within(np.s_[:, :], state, past)
        if self.place == "nowhere":
            seen = bool((state.cells[..., 0] != UNSEEN).all()) and not state.egocentric
            return seen and not self._fits_within(np.s_[:, :], state, past)
        if self.place == "ahead":
            row, column = row + HEADINGS[heading][0], column + HEADINGS[heading][1]
        if not self._fits_within(_window(row, column), state, past):
            return False
        return self.beside is None or any(
            self.beside._fits_within(_window(row + down, column + across), state, past)
            for down, across in self.neighbours
        )

    def _fits_within(
        self, window: tuple[slice, slice], state: GridState, past: Past | None
    ) -> bool:
        fitting = self.fits(state.cells[window])
        if self.origin is not None and (past is None or fitting.any()):
            fitting &= _known(past).began(self.origin)[0][window]
        return bool(fitting.any())


def _pairs(given: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
    try:
        return tuple((index(attribute), index(value)) for attribute, value in given)
    except (TypeError, ValueError) as error:
        raise InvmdpError(
            f"a pattern takes pairs of an attribute's index and its value, as whole numbers, "
            f"not {given!r}"
        ) from error


def _window(row: int, column: int) -> tuple[slice, slice]:
    """One cell, or none if it is off the grid."""
    return slice(max(row, 0), max(row + 1, 0)), slice(max(column, 0), max(column + 1, 0))


def _known(past: Past | None) -> Past:
    if past is None:
        raise InvmdpError(
            "this goal asks what a step changed or where an object began, which only the local "
            "model follows; use `model=local`"
        )
    return past
