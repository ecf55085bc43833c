"""The choices that the EX-BMDP learner leaves open."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ....contracts.errors import InvmdpError
from ....contracts.settings import Bounds, Settings

InverseObjective = Literal["acdf", "ac-state", "one-step"]
EncoderKind = Literal["auto", "linear", "neural"]
MAX_LAG = 200
"""The inverse loss is tabulated for every gap up to the lag, so the lag is bounded."""
DEFAULT_LAG = 10
"""The lag of the network's inverse loss, and of ac-state, unless one is given."""


@dataclass(frozen=True)
class ExbmdpSettings(Settings):
    """How the controlled state is learned.

    Args:
        objective: What the states must preserve: the multi-step inverse model and the latent
            dynamics (acdf), the former alone (ac-state), or the one-step inverse model.
        lag: K, the longest gap between the two frames of an inverse prediction. By default acdf
            preserves every gap, and ac-state takes 10.
        encoder: By default a table or a linear map, and a network if that fails the check.
    """

    objective: InverseObjective = "acdf"
    lag: Annotated[int, Bounds(least=1, most=MAX_LAG)] | None = None
    encoder: EncoderKind = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.objective == "one-step" and self.lag not in (None, 1):
            raise InvmdpError(f"the one-step objective has lag 1, not {self.lag}; use ac-state")

    @property
    def longest_lag(self) -> int:
        return 1 if self.objective == "one-step" else self.lag or DEFAULT_LAG

    @property
    def coarsens(self) -> bool:
        """Whether states may merge that only a longer gap, or the dynamics, would tell apart."""
        return self.objective != "acdf" or self.lag is not None
