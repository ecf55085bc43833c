"""A homomorphism (f, g_s) onto an image, and lifting what is planned there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ....contracts.arrays import Array, Bools, Floats, Ints, Tree
from ....contracts.errors import InvmdpError, NotExploredError
from ...inference.dynamics import States
from ..protocol import UNSEEN
from .mdp import FiniteMDP


@dataclass(frozen=True)
class Homomorphism:
    """R(s, a) = R̄(f(s), g_s(a)) and P(f⁻¹(s̄') | s, a) = P̄(s̄' | f(s), g_s(a)); see `check`.

    The image is a full table, so that every planner takes it: an image state with fewer distinct
    actions than the table is wide repeats some, and `available` marks those that g reaches.
    """

    original: FiniteMDP
    image: FiniteMDP
    state_map: Ints
    """`[d]`: f(s); −1 for a state of which nothing is known."""
    action_map: Ints
    """`[d, k]`: g_s(a)."""
    action_lift: Ints
    """`[d, k̄]`: the action that does in s what ā does in f(s)."""

    @property
    def n_states(self) -> int:
        return self.image.n_states

    @property
    def available(self) -> Bools:
        """`[d̄, k̄]`: the abstract pairs onto which some pair is mapped."""
        reached, present = np.zeros(self.image.reward.shape, bool), self.state_map != UNSEEN
        reached[self.state_map[present, None], self.action_map[present]] = True
        return reached

    @property
    def representatives(self) -> Ints:
        """`[d̄]`: the first state of each image state."""
        blocks, first = np.unique(self.state_map, return_index=True)
        return np.asarray(first[blocks != UNSEEN])

    def state_of(self, state: int) -> int:
        """f(s), for a state to act from."""
        abstract = int(self.state_map[self.original.dynamics.ids(state)])
        if abstract == UNSEEN:
            raise NotExploredError("this state is not yet explored; learn for more `steps`")
        return abstract

    def goal_in_image(self, goal: States) -> Ints:
        """The image states of the goal that this image was made for. Any other is refused."""
        if not np.array_equal(self.original.dynamics.mask(goal), self.original.goal):
            made_for = "another goal" if self.original.goal.any() else "a reward"
            raise InvmdpError(
                f"this image was made for {made_for}, and merges states that this goal may tell "
                "apart; make a new one from FiniteMDP.with_goal(dynamics, goal)"
            )
        return np.flatnonzero(self.image.goal)

    def then(self, other: "Homomorphism") -> "Homomorphism":
        """This, followed by a homomorphism of its image."""
        if other.original is not self.image:
            raise InvmdpError("only a homomorphism made from this one's image can follow it")
        f = self.state_map
        return Homomorphism(
            self.original,
            other.image,
            np.where(f == UNSEEN, UNSEEN, other.state_map[f]),
            np.take_along_axis(other.action_map[f], self.action_map, axis=1),
            np.take_along_axis(self.action_lift, other.action_lift[f], axis=1),
        )

    def lift_values(self, values: ArrayLike) -> Floats:
        """V(s) = V̄(f(s)) from `[d̄]`, or Q(s, a) = Q̄(f(s), g_s(a)) from `[d̄, k̄]`."""
        lifted = self._per_state("values", values).astype(float)
        if lifted.ndim == 2:
            lifted = np.take_along_axis(lifted, self.action_map, axis=1)
        lifted[self.state_map == UNSEEN] = np.nan
        return lifted

    def lift_policy(self, policy: ArrayLike) -> Array:
        """Actions `[d̄]` → actions `[d]`, or probabilities `[d̄, k̄]` → probabilities `[d, k]`.

        The lifted policy has the value of the abstract one (Ravindran and Barto).
        """
        chosen, states = self._per_state("policy", policy), np.arange(self.original.n_states)
        if chosen.ndim == 1:
            return self.action_lift[states, self._abstract_actions(chosen)]
        lifted = np.zeros(self.action_map.shape)
        np.add.at(lifted, (states[:, None], self.action_lift), chosen)
        return lifted

    def lift_plan(self, start: int, actions: Sequence[int]) -> tuple[int, ...]:
        """The actions that do from `start`, taken open-loop, what these do from f(start).

        Raises:
            InvmdpError: A step may start in several states, which need different actions.
        """
        self.state_of(start)
        dynamics, states, lifted = self.original.dynamics, np.array([start]), []
        for step, abstract in enumerate(self._abstract_actions(np.asarray(actions)), 1):
            lifted.append(action := self._action_for_all(states, int(abstract), step))
            outcomes = dynamics.successors(states)
            states = np.unique(outcomes.state[(outcomes.action == action) & ~outcomes.terminal])
        return tuple(lifted)

    def _action_for_all(self, states: Ints, abstract: int, step: int) -> int:
        if not len(states):
            raise InvmdpError(f"step {step} of the plan follows a termination or an untried action")
        lifts = self.action_lift[states, abstract]
        serves = (self.action_map[states] == self.action_map[states, lifts][:, None]).all(axis=0)
        if serves[lifts[0]]:
            return int(lifts[0])
        if not serves.any():
            raise InvmdpError(
                f"step {step} of the plan needs different actions in the states that it may start "
                "from, so it cannot be taken open-loop; lift a policy instead"
            )
        return int(serves.argmax())

    def _per_state(self, name: str, given: ArrayLike) -> Array:
        table, (d, k) = np.asarray(given), self.image.reward.shape
        if table.shape not in ((d,), (d, k)):
            raise InvmdpError(
                f"the shape of the {name} is {table.shape}; this image needs ({d},) or ({d}, {k})"
            )
        return np.asarray(table[self.state_map])

    def _abstract_actions(self, actions: Array) -> Ints:
        wrong = ~np.isin(actions, np.arange(self.image.n_actions))
        if wrong.any():
            last = self.image.n_actions - 1
            raise InvmdpError(f"abstract actions run from 0 to {last}, not {actions[wrong][0]}")
        return actions.astype(int)

    def to_tree(self) -> Tree:
        return vars(self) | {"original": self.original.to_tree(), "image": self.image.to_tree()}

    @classmethod
    def from_tree(cls, tree: Tree) -> "Homomorphism":
        original, image = (FiniteMDP.from_tree(tree[part]) for part in ("original", "image"))
        return cls(original, image, tree["state_map"], tree["action_map"], tree["action_lift"])
