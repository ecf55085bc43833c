"""The contract of a grid observation format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Self

from .arrays import Array, Bools, Ints, Observation, Tree
from .cells import Attribute, Cell, CellPattern, GridState
from .goal import Goal


class Mission(NamedTuple):
    """What an observation says of its episode's task."""

    text: str = ""
    task: str = ""
    """The text without its particular objects. Episodes of one task terminate in the same ways."""
    goal: Goal | None = None
    """`None` if there is no text, or it cannot be read."""
    final: CellPattern | None = None
    """What the step that completes the goal brings about."""
    parts: tuple[CellPattern, ...] | None = None
    """In place of `final`, if the cells near the agent cannot show that a step completes the goal:
    the changes that it asks for along the way."""

    @property
    def sequential(self) -> bool:
        """Whether only the goal's automaton, followed from the episode's start, tells its end."""
        return self.parts is not None

    @property
    def sought(self) -> tuple[CellPattern, ...]:
        """What it asks steps to bring about, as far as the cells near the agent can show that."""
        return self.parts or (() if self.final is None else (self.final,))


class Assumption(NamedTuple):
    """Something that a reading took to be so: that `ask(*about)` is `answer`."""

    ask: Callable[..., Hashable]
    about: tuple[Hashable, ...]
    answer: Hashable

    def stands(self) -> bool:
        return self.ask(*self.about) == self.answer


class Reading(NamedTuple):
    """An observation, read in the light of the episode so far."""

    state: GridState
    trace: Any = None
    """What the format keeps for the next reading. With `None`, each observation is read alone."""
    assumptions: tuple[Assumption, ...] = ()
    """What was learned from this reading is forgotten if one of them falls."""
    sure: bool = True
    """Whether the step that led here is read well enough to learn from. With no step before it,
    whether the frame shows all that the agent may hold."""


class Grid(ABC):
    """Reads one format of observation as cells, a pose and an inventory, at any size of grid."""

    attributes: tuple[Attribute, ...]
    empty: Cell
    """A cell with nothing in it. An empty inventory holds it too."""
    goal_examples = "ROW,COLUMN"
    """The goals that can be given as text, for messages."""
    position_key: str | None = None
    """The part of a Dict observation that begins with the agent's row and column, if one does."""
    revision = 0
    """Grows whenever an `Assumption` may have fallen."""

    @classmethod
    @abstractmethod
    def of(cls, space: Any) -> Self | None:
        """The reader for this Gymnasium observation space, or `None` if it has another format."""

    @classmethod
    def adapt(cls, env: Any, layout: int | None, owned: bool, view: str | None) -> Any:
        """A wrapper that makes this env show this format, or `None` if it needs or allows none.

        Args:
            layout: The seed to which every reset is pinned.
            owned: Whether invmdp made the env, so that no one else holds it.
            view: As `invmdp.make` takes it.
        """
        return None

    @abstractmethod
    def read(self, observation: Observation) -> GridState:
        """May raise `LookupError`, `TypeError` or `ValueError` on what is no such observation."""

    def recognises(self, example: Callable[[], Observation]) -> bool:
        """Whether observations have this format, where others have spaces of the same shape."""
        return True

    def follow(self, before: Reading | None, action: int, observation: Observation) -> Reading:
        """For a format that remembers what a frame hides. `before` is `None` at an episode's start.

        It may be asked twice about one step. The action is −1 if it is not known.
        """
        return Reading(self.read(observation))

    def shows(self, reading: Reading, observation: Observation) -> bool:
        """Whether a reading that has a trace is of this observation."""
        return reading.state.key() == self.read(observation).key()

    def to_tree(self) -> Tree | None:
        """What a format that was fitted to experience has learned."""
        return None

    @abstractmethod
    def write(self, state: GridState, mission: Mission) -> Observation:
        """The observation of a state. Predicates are tested on it."""

    def describe(self, observation: Observation | None) -> str | None:
        """What an agent sees, for its summary; `None` if that cannot be told without an example."""
        return "the whole grid"

    def draw(self, state: GridState, in_view: Bools) -> Array | None:
        """An RGB picture of an agent's map, at the scale of the env's own, if there is a way."""
        return None

    def needs_map(self, env: Any) -> bool:
        """Whether this env's observations are `partial`. Then `local` is the default."""
        return False

    def draws_new_layouts(self, env: Any) -> bool:
        """Whether this env is known to draw a layout at each reset. Then `local` is the default."""
        return False

    def step_limit(self, env: Any) -> int | None:
        """The episode length, where such envs declare it outside their spec."""
        return None

    def surroundings(self, rows: Array, codec: Any) -> Ints | None:
        """A label for each `Codec` row, equal where the agent's pose, inventory and neighbours are.

        On one layout, a table's states with equal labels share the tries that confirm an outcome.
        """
        return None

    def mission(self, observation: Observation) -> Mission:
        return Mission()

    def goal(self, words: str) -> Goal | None:
        """The goal that a sentence states, or `None` if this format cannot read it."""
        return None
