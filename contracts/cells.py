"""A gridworld's state as cells with attributes, and patterns that describe such states."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import index
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .arrays import Bools, Ints
from .errors import InvmdpError

Cell: TypeAlias = tuple[int, ...]
"""A value for each attribute. The first attribute is the cell's kind."""
Place: TypeAlias = Literal["underfoot", "ahead", "inventory", "anywhere"]

UNSEEN = -2
"""Every attribute of a cell that the observation does not show."""
HEADINGS = ((0, 1), (1, 0), (0, -1), (-1, 0))
"""The (row, column) step straight ahead, for each heading: right, down, left and up."""


@dataclass(frozen=True)
class Attribute:
    name: str
    value_names: Mapping[int, str] = field(default_factory=dict)
    comparable: bool = False
    """Whether it is a label, such as colour, that rules may compare between two objects."""

    def word(self, value: int) -> str:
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
    """Whether the cells are a window that moves and turns with the agent, who faces up in it."""
    compass: int | None = None
    """Such an agent's heading in the world, if the observation tells it."""

    def key(self) -> bytes:
        """Equal for equal states."""
        return np.concatenate([self.cells.ravel(), self.pose, self.inventory], dtype=int).tobytes()


@dataclass(frozen=True)
class CellPattern:
    """Holds where a cell with these attributes is in `place`."""

    place: Place
    attributes: tuple[tuple[int, int], ...] = ()
    """Pairs of an attribute's index and the value that it must have."""
    position: tuple[int, int] | None = None
    """The row and column at which the agent must stand, if that matters."""

    def __post_init__(self) -> None:
        if self.place not in (places := get_args(Place)):
            raise InvmdpError(f"unknown place {self.place!r}; choose from {', '.join(places)}")
        try:
            pairs = tuple((index(attribute), index(value)) for attribute, value in self.attributes)
        except (TypeError, ValueError) as error:
            raise InvmdpError(
                f"a pattern takes pairs of an attribute's index and its value, as whole numbers, "
                f"not {self.attributes!r}"
            ) from error
        object.__setattr__(self, "attributes", pairs)
        if self.position is not None:
            object.__setattr__(self, "position", tuple(map(index, self.position)))

    def fits(self, cells: Ints) -> Bools:
        """Which of `cells`, shaped `[..., attribute]`, have the attributes."""
        fitting = np.ones(cells.shape[:-1], bool)
        for attribute, value in self.attributes:
            if attribute >= cells.shape[-1]:
                raise InvmdpError(f"the cells have no attribute {attribute}; they count from 0")
            fitting &= cells[..., attribute] == value
        return fitting

    def holds(self, state: GridState) -> bool:
        row, column, heading = state.pose
        if self.position not in (None, (row, column)):
            return False
        cells = np.array(state.inventory) if self.place == "inventory" else state.cells
        if self.place == "ahead":
            row, column = row + HEADINGS[heading][0], column + HEADINGS[heading][1]
        if self.place in ("underfoot", "ahead"):
            cells = cells[max(row, 0) : row + 1, max(column, 0) : column + 1]
        return bool(self.fits(cells).any())
