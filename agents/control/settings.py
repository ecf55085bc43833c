"""The settings of `train_controller`, apart from it so that the help text need not import torch."""

from dataclasses import dataclass

from ...models.abstraction.dhpg.settings import DHPGSettings
from ..settings import LearningSettings

DEFAULT_STEPS = 20_000
"""Several times what a small task such as Pendulum needs."""


@dataclass(frozen=True, kw_only=True)
class ControlSettings(LearningSettings, DHPGSettings):
    """What `train_controller` takes as keywords."""
