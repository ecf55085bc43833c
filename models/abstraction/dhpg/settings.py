"""DHPG's settings. This file imports no torch, so that the help text stays quick."""

from dataclasses import dataclass
from typing import Literal, get_args

from ....contracts.errors import InvmdpError, require_at_least

Gradient = Literal["both", "abstract", "none"]
Precision = Literal["float32", "bfloat16"]

_LEAST = {"batch": 2, "lookahead": 1, "warm_up": 1, "replay": 2, "width": 2, "abstract_size": 1}
_MOST = {"batch": 65_536, "lookahead": 1000, "width": 4096, "abstract_size": 1024}


@dataclass(frozen=True, kw_only=True)
class DHPGSettings:
    """The homomorphic actor-critic."""

    gradient: Gradient = "both"
    """What the actor climbs. both: Q + Q̄. abstract: Q̄ alone. none: Q alone, with no abstraction
    learned, which is the control."""
    width: int | None = None
    """Units in each of the two hidden layers. By default 64, or 256 with more than eight features
    and actions in all."""
    abstract_size: int | None = None
    """The length of f's vectors. By default twice that of the features, from 8 to 32."""
    batch: int = 128
    """Transitions in an update."""
    rate: float = 2e-3
    """The critics' learning rate. The other networks use half of it."""
    discount: float = 0.99
    """γ, of the return."""
    metric_discount: float = 0.7
    """The weight of the successors' distance in the lax bisimulation metric."""
    lookahead: int = 3
    """Steps of real reward in a critic's target."""
    warm_up: int = 400
    """Random steps before the first update."""
    updates_per_step: float = 1.0
    """Updates for each environment step after the warm-up."""
    replay: int | None = None
    """Transitions kept. By default the whole run, up to a million of them or 2 GiB."""
    noise: float = 0.3
    """The spread of the exploration noise, as a share of half an action's range."""
    bursts: float = 0.25
    """The share of steps in which a held random action replaces the actor's."""
    curiosity: float = 0.3
    """A penalty on familiar states while rewards are all but constant; dense ones turn it off."""
    precision: Precision = "float32"
    """bfloat16 is faster for wide networks, on processors that have it."""

    def __post_init__(self) -> None:
        for name, choices in (("gradient", Gradient), ("precision", Precision)):
            wanted = " or ".join(get_args(choices))
            self._require(name, getattr(self, name) in get_args(choices), wanted)
        for name, least in _LEAST.items():
            require_at_least(name, getattr(self, name), least)
        for name, most in _MOST.items():
            self._require(name, (getattr(self, name) or 0) <= most, f"at most {most:,}")
        for name in ("discount", "metric_discount"):
            self._require(name, 0 <= getattr(self, name) < 1, "at least 0 and below 1")
        for name in ("noise", "bursts", "curiosity"):
            self._require(name, 0 <= getattr(self, name) <= 1, "between 0 and 1")
        self._require("rate", 0 < self.rate <= 1, "above 0 and at most 1")
        self._require("updates_per_step", 0 < self.updates_per_step <= 1000, "in (0, 1000]")

    def _require(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise InvmdpError(f"{name} must be {wanted}, not {getattr(self, name)!r}")
