"""What all agents share: a summary of their learning, and saving."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from ..contracts.arrays import Tree
from ..storage.trees import save_tree

if TYPE_CHECKING:
    from ..planners.tabular.world import World

MODEL_FILE = "model.safetensors"


class Agent(ABC):
    kind: ClassVar[str]
    """The name under which `load` finds the class."""

    @property
    def world(self) -> "World | None":
        """The learned table of states, for the agents that keep one."""
        return None

    def save(self, folder: str | Path) -> Path:
        """Write the model into `folder`, atomically and with no pickle; `invmdp.load` reads it."""
        path = Path(folder) / MODEL_FILE
        save_tree(path, {"kind": self.kind, "agent": self.to_tree()})
        return path

    @abstractmethod
    def to_tree(self) -> Tree: ...

    @classmethod
    @abstractmethod
    def from_tree(cls, tree: Tree) -> Self: ...
