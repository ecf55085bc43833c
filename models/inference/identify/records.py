"""What inference returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from ....contracts.arrays import Bools, Floats
from ..dynamics import TabularDynamics


class Verdict(StrEnum):
    """Each member is also its plain string."""

    UNIQUE = "unique"
    """Proved by the rank of a linear system that every solution satisfies."""
    LOCALLY_UNIQUE = "locally unique"
    """No nearby solution gives another answer; a distant one might."""
    AMBIGUOUS = "ambiguous"
    """A second solution gives another answer."""
    INCONSISTENT = "inconsistent"
    """Proved to come from no MDP."""
    UNDECIDED = "undecided"
    """Nothing was proved."""


@dataclass(frozen=True, eq=False)
class Solution:
    """A world and the policy followed in it."""

    transition: Floats = field(repr=False)
    """[a, s, s']: p(s' | s, a). NaN where s has no successor or the policy never takes a."""
    policy: Floats = field(repr=False)
    """[s, a]: π(a | s). Zero where s has no successor."""

    @staticmethod
    def from_joint(joint: Floats) -> "Solution":
        """Split p(a, s' | s), laid out as [s, a, s']."""
        policy = joint.sum(2)
        with np.errstate(invalid="ignore"):
            transition = joint / policy[:, :, None]
        return Solution(np.ascontiguousarray(transition.transpose(1, 0, 2)), policy)

    @property
    def chain(self) -> Floats:
        """[s, s']: J = p(s' | s), with the action summed out."""
        return np.asarray(np.einsum("sa,ast->st", self.policy, np.nan_to_num(self.transition)))

    def to_dynamics(self) -> TabularDynamics:
        """The table that planners and horizon queries take. A dead end is terminal in it."""
        dynamics = TabularDynamics.given(self.transition, terminal=self.policy.sum(1) == 0)
        return dynamics.with_policy(self.policy)

    def distance(self, other: "Solution") -> float:
        """The largest difference in a transition probability or in the policy."""
        moves = np.nan_to_num(np.abs(self.transition - other.transition))
        return float(max(moves.max(), np.abs(self.policy - other.policy).max()))


@dataclass(frozen=True, eq=False)
class Answer:
    """Whether some of the given models determine one thing."""

    verdict: Verdict
    reason: str
    dimension: int | None
    """Of the set of worlds that fit those models; None if there is none or it is not known."""
    residual: float
    """The largest difference between a given probability and the fitted world's."""
    witnesses: tuple[Solution, Solution] | None = field(default=None, repr=False)
    """If ambiguous: two solutions that differ in the thing asked."""


@dataclass(frozen=True, eq=False)
class Inference(Solution):
    """The world that best fits the given inverse models, and whether it is the only one."""

    verdict: Verdict
    dimension: int | None
    """Of the solution set, at one solution; None if the set is empty or that is not known."""
    residual: float
    """The largest gap between a given probability and this world's; with counts, the mean."""
    method: str
    """`one step`, `relaxation`, `non-linear` or `likelihood`."""
    reason: str
    answers: Mapping[str, Answer] = field(repr=False)
    """The questions "i" to "vi" that the input bears on."""
    alternative: Solution | None = field(repr=False)
    """If ambiguous: a second solution."""
    determined: Bools = field(repr=False)
    """[s]: the states whose p(· | s, ·) is proved unique."""

    def to_dynamics(self) -> TabularDynamics:
        residual = np.full(len(self.policy), self.residual)
        return replace(super().to_dynamics(), unique=self.determined, residual=residual)

    @property
    def questions(self) -> dict[str, Verdict]:
        return {number: answer.verdict for number, answer in self.answers.items()}
