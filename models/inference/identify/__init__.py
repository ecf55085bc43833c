"""What inverse models determine: the questions of Hutter and Hansen, answered on arrays.

Source: Hutter and Hansen, "Uniqueness and Complexity of Inverse MDP Models",
https://arxiv.org/abs/2206.01192. Public arrays have the action axes first, as in the paper. Inside
the package every tensor is [state, class, end], so that a product of steps is one matrix product. A
class is what an inverse model predicts: an action, a sequence of actions, or a first action.
"""

from .entry import infer_dynamics, relax, solution_set
from .exact import first_action_inverse, one_step_inverse, sequence_inverse
from .records import Answer, Inference, Solution, Verdict
from .relaxation import RelaxedSolution
from .solutions import SolutionSet

__all__ = [
    "Answer",
    "Inference",
    "RelaxedSolution",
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
