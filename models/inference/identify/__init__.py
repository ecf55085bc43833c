"""What inverse models determine: the questions of Hutter and Hansen, answered on arrays.

Source: Hutter and Hansen, "Uniqueness and Complexity of Inverse MDP Models". Public arrays have
the action axes first, as in the paper. Inside the package every tensor is [state, class, end],
so that a product of steps is one matrix product.
"""

from .entry import infer_dynamics, relax, solution_set
from .exact import first_action_inverse, one_step_inverse, sequence_inverse
from .records import Answer, Inference, Solution, Verdict
from .relaxation import Relaxation
from .solutions import SolutionSet

__all__ = [
    "Answer",
    "Inference",
    "Relaxation",
    "Solution",
    "SolutionSet",
    "Verdict",
    "first_action_inverse",
    "infer_dynamics",
    "one_step_inverse",
    "relax",
    "sequence_inverse",
    "solution_set",
]
