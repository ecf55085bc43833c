"""The choices that the EX-BMDP learner leaves open."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from ....contracts.errors import InvmdpError

Objective = Literal["acdf", "ac-state", "one-step"]
Encoder = Literal["auto", "linear", "neural"]
MAX_LAG = 200
DEFAULT_LAG = 10


@dataclass(frozen=True)
class ExbmdpSettings:
    """How the controlled state is learned.

    Args:
        objective: What the states must preserve: the multi-step inverse model and the latent
            dynamics (acdf), the former alone (ac-state), or the one-step inverse model.
        lag: K, the longest gap between the two frames of an inverse prediction. By default acdf
            preserves every gap, and ac-state takes 10.
        encoder: By default a table or a linear map, and a network if that fails the check.
    """

    objective: Objective = "acdf"
    lag: int | None = None
    encoder: Encoder = "auto"

    def __post_init__(self) -> None:
        for name, choices in (("objective", get_args(Objective)), ("encoder", get_args(Encoder))):
            if (value := getattr(self, name)) not in choices:
                raise InvmdpError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
        if not (self.lag is None or (isinstance(self.lag, Integral) and 1 <= self.lag <= MAX_LAG)):
            raise InvmdpError(f"lag must be a whole number from 1 to {MAX_LAG}, not {self.lag!r}")
        if self.objective == "one-step" and self.lag not in (None, 1):
            raise InvmdpError(f"the one-step objective has lag 1, not {self.lag}; use ac-state")

    @property
    def longest_lag(self) -> int:
        return 1 if self.objective == "one-step" else self.lag or DEFAULT_LAG

    @property
    def folds(self) -> bool:
        """Whether states may merge that only a longer gap, or the dynamics, would tell apart."""
        return self.objective != "acdf" or self.lag is not None
