"""What the agent knows of a layout at one moment of an episode."""

from dataclasses import dataclass
from typing import NamedTuple

from ...contracts.arrays import Ints
from ...contracts.grid import Mission
from .frame import Context, Frame


class View(NamedTuple):
    """One observation that leaves something out, as cell ids."""

    cells: Ints
    """`[row, column]`, with `UNKNOWN` where nothing is seen."""
    pose: tuple[int, int, int]
    inventory: int
    egocentric: bool
    compass: int | None


@dataclass(frozen=True, eq=False)
class Memory:
    """What a percept keeps of its episode, in its own frame. It plays no part in equality."""

    start_scene: bytes
    """Each cell as it was when it was first seen."""
    start_pose: int
    view: View | None = None
    """The latest, if the scene is a map that views have added up to."""
    visible: Ints | None = None
    """Where in the scene that view's cells lie."""
    earlier: tuple[bytes, int] | None = None
    """The scene and pose one step before, with what has only been revealed since."""
    located: bool = True
    """Whether the latest step's motion is sure enough to learn from."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory)

    def __hash__(self) -> int:
        return 0


class Percept(NamedTuple):
    scene: bytes
    pose: int
    frame: Frame
    mission: Mission
    memory: Memory

    def context(self) -> Context:
        return self.frame.context(self.scene, self.pose)

    @property
    def egocentric(self) -> bool:
        """Whether this is a map in the start's frame, which grows as more is seen."""
        return self.memory.view is not None and self.memory.view.egocentric

    @property
    def size(self) -> tuple[int, int]:
        """The layout's rows and columns, or zeros if they are not known."""
        return (0, 0) if self.egocentric else (self.frame.rows, self.frame.columns)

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
