"""Finite MDP homomorphisms: merge the states, and the actions, that behave alike."""

from .checks import Defects, check, value_loss
from .estimated import Tolerance, estimated_image
from .exact import minimal_image
from .intervals import Evidence
from .maps import Homomorphism
from .mdp import FiniteMDP
from .metric import lax_metric, merge_within
from .quotient import from_maps
from .values import optimal_policy, optimal_values, policy_values

__all__ = [
    "Defects",
    "Evidence",
    "FiniteMDP",
    "Homomorphism",
    "Tolerance",
    "check",
    "estimated_image",
    "from_maps",
    "lax_metric",
    "merge_within",
    "minimal_image",
    "optimal_policy",
    "optimal_values",
    "policy_values",
    "value_loss",
]
