"""What the agent knows of a layout at one moment of an episode."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from ...contracts.arrays import Ints
from ...contracts.cells import Place
from ...contracts.grid import Mission, Reading
from .frame import Context, Frame

Spot: TypeAlias = tuple[int, int] | None
"""Rows and columns from the agent's start, which hold as a map grows. `None` is the inventory."""


class View(NamedTuple):
    """One observation that leaves something out, as cell ids."""

    cells: Ints
    """`[row, column]`, with `UNKNOWN` where nothing is seen."""
    pose: tuple[int, int, int]
    inventory: int
    egocentric: bool
    compass: int | None


class _Incidental:
    """A part of a percept that plays no part in its equality."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Incidental)

    def __hash__(self) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class Memory(_Incidental):
    """What a percept keeps of its episode, in its own frame."""

    start_scene: bytes
    """Each cell as it was when it was first seen."""
    start_pose: int
    view: View | None = None
    """The latest, if the scene is a map that views have added up to."""
    seen_at: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    """For each place in the scene, the `clock` when it was last in view, or 0."""
    clock: int = 0
    """It is 2 at the first view, and goes up by one with each."""
    earlier: tuple[bytes, int] | None = None
    """The scene and pose one step before, with what has only been revealed since."""
    known_before: Context = ()
    """The context of that step as it was known then."""
    located: bool = True
    """Whether the latest step's motion is sure enough to learn from."""
    sound: bool = True
    """Whether every step's was, so that the map can be trusted to fit together."""
    corrected: bool = False
    """Whether the latest view shows, on a sound map, that something changed out of sight."""
    reading: Reading | None = None
    """The latest, if the format follows an episode from one observation to the next."""


@dataclass(frozen=True, eq=False)
class History(_Incidental):
    """What goals may ask of the steps so far."""

    stepped: bool = False
    changed: tuple[Place, ...] = ()
    """Which of the cell ahead and the inventory the latest step changed."""
    moved: Mapping[Spot, Spot] = field(default_factory=dict)
    """Where each object that has been moved or made began, by where it is. `None` is in no cell."""
    progress: int = 0
    """Of the mission's goal, unless one state meets that whatever came before."""


class Percept(NamedTuple):
    scene: bytes
    pose: int
    frame: Frame
    mission: Mission
    memory: Memory
    history: History = History()

    def context(self) -> Context:
        return self.frame.context(self.scene, self.pose)

    @property
    def egocentric(self) -> bool:
        """Whether this is a map in the start's frame, which grows as more is seen."""
        return self.memory.view is not None and self.memory.view.egocentric

    @property
    def remembers(self) -> bool:
        """Whether it may hold more than its observation shows."""
        return self.memory.view is not None or self.memory.reading is not None

    @property
    def size(self) -> tuple[int, int]:
        """The layout's rows and columns, or zeros if they are not known."""
        return (0, 0) if self.egocentric else (self.frame.rows, self.frame.columns)

    @property
    def elapsed(self) -> int:
        """The steps for which a map has been kept."""
        return max(self.memory.clock - 2, 0)

    @property
    def n_kinds_seen(self) -> int:
        """How many different cells a map has shown."""
        return len(set(memoryview(self.memory.start_scene).cast("i"))) if self.egocentric else 0

    @property
    def start(self) -> "Percept":
        """The episode's start in this frame, as far as it is known."""
        return self._replace(scene=self.memory.start_scene, pose=self.memory.start_pose)

    def follows(self, before: "Percept") -> bool:
        """Whether the step from `before` is known well enough to learn from."""
        return self.memory.located and self.frame is self.since(before).frame

    def since(self, before: "Percept") -> "Percept":
        """The percept one step earlier, in this one's frame. A cell revealed is then no change."""
        if self.memory.earlier is None:
            return before
        return Percept(*self.memory.earlier, self.frame, before.mission, self.memory)

    def as_known_before(self, context: Context, touched: list[int]) -> Context:
        """The last step's context without what the step revealed, but for the slots it touched.

        A rule could otherwise tell that a door opens by the room that is then seen behind it.
        """
        known = self.memory.known_before
        return (
            tuple(context[n] if n in touched else cell for n, cell in enumerate(known)) or context
        )


class Places:
    """A set of poses in one episode. They are kept as seen from the start, since a map grows."""

    def __init__(self) -> None:
        self._places: set[tuple[int, int, int]] = set()

    def add(self, percept: Percept, pose: int) -> None:
        (row, column, heading), frame = percept.frame.place(pose), percept.frame
        top, left, _ = frame.place(percept.memory.start_pose)
        self._places.add((row - top, column - left, heading))

    def poses(self, percept: Percept) -> list[int]:
        """Those that lie on this percept's map."""
        frame = percept.frame
        top, left, _ = frame.place(percept.memory.start_pose)
        return [
            frame.pose(top + row, left + column, heading)
            for row, column, heading in self._places
            if 0 <= top + row < frame.rows and 0 <= left + column < frame.columns
        ]
