"""The settings of `discover_skills`, and the contract of a skill method."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Protocol

from ...contracts.arrays import Ints, Tree
from ...contracts.errors import InvmdpError
from ...contracts.limits import MAX_HORIZON
from ...contracts.monitor import Monitor
from ...contracts.registry import Registry
from ...contracts.settings import Bounds, Count, Positive
from ...envs.source import Source
from ...planners.exploration.frontier import Aim
from ...planners.goals.parsing import GoalLike
from ...planners.tabular.world import World
from ...skills.features import Feature, outcomes_of
from ...skills.neural.objective import OBJECTIVES
from ...skills.protocol import SkillSet
from ..abstraction.reduction import REDUCERS, learn_reduced
from ..gathering import Request
from ..settings import WorldSettings

MAX_SKILLS = 1_000_000
"""A stated limit, far above real use: priors and posteriors are vectors of this length."""
_CONFIRM_STEPS = 1_500
"""An outcome too rare to show in this many steps hardly changes what skills can tell apart."""


@dataclass(frozen=True, kw_only=True)
class SkillSettings(WorldSettings):
    method: str | None = None
    """inferred, vic or diayn. By default inferred in a discrete world, and otherwise diayn."""
    skills: Annotated[int, Bounds(least=1, most=MAX_SKILLS)] | None = None
    """How many skills. Without it, inferred skills learn their number and neural ones are 16."""
    horizon: Annotated[int, Bounds(least=1, most=MAX_HORIZON)] = 20
    """The steps that a skill lasts, or the episode limit if that is less."""
    published: bool = False
    """Neural: the algorithm as published, without the exploration bonus."""
    in_model: bool = False
    """Neural: train inside the inferred model, with its posterior as the discriminator."""
    model_steps: Count | None = None
    """Neural: the steps to simulate inside the model. They do not count as env steps."""
    num_envs: Count = 64
    """Neural: how many copies of the env to step together."""
    width: Count | None = None
    """Neural: the networks' width. By default 128 for discrete actions and 64 for continuous."""
    learning_rate: Positive = 2e-3
    """Neural: Adam's learning rate."""
    batch_size: Count = 64
    """Neural: transitions in one update."""
    updates_per_step: Positive = 0.025
    """Neural: gradient updates for each environment step."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in (None, *METHODS, *OBJECTIVES):
            choices = ", ".join([*METHODS, *OBJECTIVES])
            raise InvmdpError(f"unknown method {self.method!r}; choose from {choices}")


@dataclass(frozen=True)
class Table:
    """A learned world, and the outcome by which each of its states is told from others."""

    world: World
    outcomes: Ints


@dataclass(frozen=True)
class Discovery:
    """What a method returns."""

    skills: SkillSet
    env_steps: int
    table: Table | None = None
    """The world on whose ids the skills act, as `SkillsInTable`. Else they take observations."""


class TrainingObserver(Protocol):
    """Is shown skills while they are still in training."""

    def keep(self, found: Discovery, folder: Path) -> None:
        """Save them as a usable agent."""

    def assess(self, found: Discovery) -> dict[str, float]:
        """Points for the learning curves."""


@dataclass(frozen=True)
class SkillRequest:
    """What a method is given."""

    source: Source
    settings: SkillSettings
    feature: Feature
    monitor: Monitor
    watcher: TrainingObserver | None = None
    goal: GoalLike = None

    def learn_table(self) -> tuple[Table, int]:
        """Explore until all is covered. Gives the table and the horizon that episodes allow."""
        settings = self.settings
        confirm_steps = Aim.confirm_steps if settings.steps else _CONFIRM_STEPS
        aim = Aim(cover=True, depth=settings.horizon, confirm_steps=confirm_steps)
        request = Request(self.source, settings, self.monitor, aim)
        if settings.abstraction in REDUCERS and self.feature.given is not None:
            raise InvmdpError(
                f"ends are told apart by a {settings.abstraction} or a `feature`; leave one out"
            )
        found = learn_reduced(request, self.goal)
        if failure := (world := found.world).report.get("failure"):
            raise InvmdpError(failure)
        table = Table(world, outcomes_of(world, self.feature, found.homomorphism))
        return table, min(settings.horizon, world.step_limit or settings.horizon)


class Method(Protocol):
    """A module that discovers skills."""

    def discover(self, request: SkillRequest) -> Discovery: ...

    def restore(self, tree: Tree, table: Table | None) -> SkillSet:
        """The skills whose `to_tree` gave this."""


METHODS: Registry[Method] = Registry("method", __package__, {"inferred": ".inferred"})
_NEURAL: Registry[Method] = Registry("method", __package__, {"neural": ".neural"})


def method_named(name: str) -> Method:
    """Every neural objective is a method too."""
    return _NEURAL["neural"] if name in OBJECTIVES else METHODS[name]
