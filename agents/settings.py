"""Settings that the entry points take as keywords, and the commands as options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from ..contracts.errors import InvmdpError, require_whole


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A record of settings that refuses unknown names with a clear message."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        names = [entry.name for entry in fields(cls)]
        if unknown := sorted(set(given) - set(names)):
            raise InvmdpError(f"unknown setting {unknown[0]!r}; choose from {', '.join(names)}")
        return cls(**given)

    @classmethod
    def within(cls, options: object) -> dict[str, Any]:
        """This class's settings, as keywords, out of a record that has more."""
        return {entry.name: getattr(options, entry.name) for entry in fields(cls)}

    def __post_init__(self) -> None:
        """Subclasses check their own values here, after calling this."""


@dataclass(frozen=True, kw_only=True)
class LearningSettings(Settings):
    seed: int = 0
    """Seeds everything: on a CPU, the same seed gives the same result."""
    steps: int | None = None
    """A ceiling on the environment steps spent learning."""
    start_from: str | None = None
    """A run folder whose model to start from."""
    trainer: dict[str, Any] = field(default_factory=dict)
    """Options for Lightning's Trainer, such as {accelerator: gpu}."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "seed", require_whole("seed", self.seed, 0))
        if self.steps is not None:
            object.__setattr__(self, "steps", require_whole("steps", self.steps, 0))


@dataclass(frozen=True, kw_only=True)
class WorldSettings(LearningSettings):
    model: str | None = None
    """The inverse model: counts, neural or, for planning on grids, local. By default it is local
    where each reset draws a new MiniGrid layout, and counts elsewhere."""
    model_settings: dict[str, Any] = field(default_factory=dict)
    """The local model's own settings, such as radius."""
    abstraction: str | None = None
    """What makes states of observations: exbmdp, dhpg or homomorphism. By default, nothing."""
    abstraction_settings: dict[str, Any] = field(default_factory=dict)
    """The abstraction's own settings."""
    exploration: str = "planned"
    """planned: head for what is untried or uncertain. uniform: take random actions."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.exploration not in ("planned", "uniform"):
            raise InvmdpError(f"exploration must be planned or uniform, not {self.exploration!r}")
