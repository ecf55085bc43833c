"""The choices that the EX-BMDP learner leaves open."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ....contracts.errors import InvmdpError
from ....contracts.settings import Bounds, Settings

InverseObjective = Literal["auto", "acdf", "ac-state", "one-step"]
EncoderKind = Literal["auto", "linear", "neural"]
MAX_LAG = 200
"""The inverse loss is tabulated for every gap up to the lag, so the lag is bounded."""
MAX_STATES = 1500
"""Merging compares clusters in pairs, so its work grows with the square of this."""
DEFAULT_LAG = 10
"""The lag of acdf's network and of ac-state, unless one is given."""


@dataclass(frozen=True)
class ExbmdpSettings(Settings):
    """How the controlled state is learned.

    Args:
        objective: By default, states are grown until a multi-step inverse network finds nothing
            that they omit. The published objectives are the multi-step inverse model with the
            latent dynamics (acdf), the former alone (ac-state), and the one-step inverse model.
        lag: K, the longest gap between the two frames of an inverse prediction.
        encoder: By default a table or a linear map, and a network if that leaves something out.
        codes: The size of the bottleneck through which a published objective trains a network.
    """

    objective: InverseObjective = "auto"
    lag: Annotated[int, Bounds(least=1, most=MAX_LAG)] | None = None
    encoder: EncoderKind = "auto"
    codes: Annotated[int, Bounds(least=2, most=MAX_STATES)] = 128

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
        return not self.keeps_dynamics or self.lag is not None

    @property
    def keeps_dynamics(self) -> bool:
        return self.objective in ("auto", "acdf")

    @property
    def has_bottleneck(self) -> bool:
        """Whether the states are a network's codes, unless a table will do."""
        return self.objective != "auto" and self.encoder != "linear"
