"""The contract by which an abstraction joins the learning loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ..contracts.arrays import Ints, Observation, Tree
from ..contracts.monitor import Monitor
from ..contracts.registry import Registry
from ..envs.arrays.finding import Found
from ..envs.source import Source
from ..models.abstraction.protocol import Abstraction
from ..models.inverse.transition_counts import TransitionCounts
from ..planners.exploration.frontier import Aim
from .settings import WorldSettings


@dataclass(frozen=True)
class Request:
    source: Source
    settings: WorldSettings
    monitor: Monitor
    aim: Aim = field(default_factory=Aim)
    is_goal: Callable[[Observation], bool] | None = None
    """The goal that exploration may stop at, where it is not the task's own."""
    demonstrations: Sequence[Sequence[Observation]] = ()
    """Successful episodes, for a model that learns its goal from them."""
    found: Found = field(default_factory=Found)
    """The grid format that reads the observations, if one was looked for."""


@dataclass(frozen=True)
class Gathered:
    abstraction: Abstraction
    counts: TransitionCounts
    """The experience, over the abstraction's states and actions."""
    env_steps: int
    step_limit: int | None = None
    """The episode length, if experience showed one."""
    report: Tree = field(default_factory=dict)
    """JSON values for the run's summary. A text under "failure" makes a command fail."""
    history_dependent: frozenset[int] = frozenset()
    """The pairs s·k + a whose outcomes were seen to depend on history."""
    alike: Ints | None = None
    """Labels of the states that may share their tries, as `Tries.of` takes them."""
    obstacle: str | None = None
    """Why more steps would not help, and what would, if that is known."""
    histories_tested: bool = True
    state_doubt: float = 0.0
    """Both as in `Confidence`."""


class Gatherer(Protocol):
    """A module that collects experience and learns what its states are."""

    def gather(self, request: Request) -> Gathered: ...

    def restore(self, tree: Tree) -> Abstraction:
        """The abstraction whose `to_tree` gave this."""


GATHERERS: Registry[Gatherer] = Registry(
    "abstraction",
    __package__,
    {"identity": ".identity", "exbmdp": ".exbmdp", "dhpg": ".abstraction.dhpg"},
)
