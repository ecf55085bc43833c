"""Finite MDP homomorphisms: merging the states, and the actions, that behave alike.

A homomorphism maps states by f and each state's actions by g_s, so that R(s, a) = R̄(f(s), g_s(a))
and P(f⁻¹(s̄') | s, a) = P̄(s̄' | f(s), g_s(a)) (Ravindran and Barto). A pair is a state with an
action, a block is a class of a partition, and a block's representative is the member whose actions
name the abstract ones.
"""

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
