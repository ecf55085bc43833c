"""What distinguishes one neural skill method from another."""

from collections.abc import Callable
from dataclasses import dataclass

from ...contracts.arrays import Floats
from ...contracts.registry import Registry

FAINT_ENTROPY = 0.002
"""An entropy weight that settles ties and keeps a Gaussian policy from collapsing."""


@dataclass(frozen=True)
class Objective:
    """Maximise Σ_t w_t log q(z | s_t) / p(z), or the same given s₀."""

    step_weights: Floats
    """`[H]`: w_t for the state after each step. The discriminator learns on the same mixture."""
    given_start: bool
    """Whether the discriminator and the policy see s₀."""
    learns_prior: bool
    entropy: float = FAINT_ENTROPY
    """The weight of the policy's entropy."""
    random_actions: float = 0.04
    """The share of uniformly random discrete actions at first. It falls to none."""
    remembered_episodes: int = 40
    """The discriminator learns on this many of each skill's latest episodes."""


OBJECTIVES: Registry[Callable[[int, bool], Objective]] = Registry(
    "objective", __package__, {"vic": ".vic:objective", "diayn": ".diayn:objective"}
)
"""Each takes the horizon, and whether to keep to the published algorithm."""
