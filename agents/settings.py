"""Settings that the entry points take as keywords, and the commands as options."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..contracts.settings import NonNegative, Settings

ExplorationName = Literal["planned", "uniform"]


@dataclass(frozen=True, kw_only=True)
class LearningSettings(Settings):
    seed: NonNegative = 0
    """Seeds everything: on a CPU, the same seed gives the same result."""
    steps: NonNegative | None = None
    """The environment steps to spend learning, at most. A table spends them all."""
    start_from: str | None = None
    """A run folder whose model to start from."""
    trainer: dict[str, Any] = field(default_factory=dict)
    """Options for Lightning's Trainer, such as {accelerator: gpu}."""


@dataclass(frozen=True, kw_only=True)
class WorldSettings(LearningSettings):
    model: str | None = None
    """The inverse model: counts, neural or, for planning on grids, local. By default it is local
    where the observation is a grid that changes between resets, and counts elsewhere."""
    model_settings: dict[str, Any] = field(default_factory=dict)
    """The local model's own settings, such as radius."""
    abstraction: str | None = None
    """What makes states of observations: exbmdp, dhpg or homomorphism. By default, nothing."""
    abstraction_settings: dict[str, Any] = field(default_factory=dict)
    """The abstraction's own settings."""
    exploration: ExplorationName = "planned"
    """planned: head for what is untried or uncertain. uniform: take random actions."""
