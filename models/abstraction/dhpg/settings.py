"""DHPG's settings. This file imports no torch, so that the help text stays quick."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ....contracts.settings import Bounds, Count, Discount, Settings, Share

Gradient = Literal["both", "abstract", "none"]
Precision = Literal["float32", "bfloat16"]


@dataclass(frozen=True, kw_only=True)
class DHPGSettings(Settings):
    """The homomorphic actor-critic."""

    gradient: Gradient = "both"
    """What the actor climbs. both: Q + Q̄. abstract: Q̄ alone. none: Q alone, with no abstraction
    learned, which is the control."""
    width: Annotated[int, Bounds(least=2, most=4096)] | None = None
    """Units in each of the two hidden layers. By default 64, or 256 with more than eight features
    and actions in all."""
    abstract_size: Annotated[int, Bounds(least=1, most=1024)] | None = None
    """The length of f's vectors. By default twice that of the features, from 8 to 32."""
    batch: Annotated[int, Bounds(least=2, most=65_536)] = 128
    """Transitions in an update."""
    rate: Annotated[float, Bounds(above=0, most=1)] = 2e-3
    """The critics' learning rate. The other networks use half of it."""
    discount: Discount = 0.99
    """γ, of the return."""
    metric_discount: Discount = 0.7
    """The weight of the successors' distance in the lax bisimulation metric."""
    lookahead: Annotated[int, Bounds(least=1, most=1000)] = 3
    """Steps of real reward in a critic's target."""
    warm_up: Count = 400
    """Random steps before the first update."""
    updates_per_step: Annotated[float, Bounds(above=0, most=1000)] = 1.0
    """Updates for each environment step after the warm-up."""
    replay: Annotated[int, Bounds(least=2)] | None = None
    """Transitions kept. By default the whole run, up to a million of them or 2 GiB."""
    noise: Share = 0.3
    """The spread of the exploration noise, as a share of half an action's range."""
    bursts: Share = 0.25
    """The share of steps in which a held random action replaces the actor's."""
    curiosity: Share = 0.3
    """A penalty on familiar states while rewards are all but constant; dense ones turn it off."""
    precision: Precision = "float32"
    """bfloat16 is faster for wide networks, on processors that have it."""
