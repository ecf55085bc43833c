"""The settings of `train_controller`, apart from it so that the help text need not import torch."""

from dataclasses import dataclass

from ...models.abstraction.dhpg.settings import DHPGSettings
from ..settings import LearningSettings

DEFAULT_STEPS = 20_000


@dataclass(frozen=True, kw_only=True)
class ControlSettings(LearningSettings, DHPGSettings):
    def __post_init__(self) -> None:
        LearningSettings.__post_init__(self)
        DHPGSettings.__post_init__(self)
