"""A learned table of states, with all that planning in it needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...contracts.arrays import Array, Floats, Observation, Tree
from ...contracts.errors import NotExploredError
from ...models.abstraction.protocol import UNSEEN, Abstraction
from ...models.inference.dynamics import TabularDynamics
from ...models.inverse.terminations import Terminations
from ...models.inverse.transition_counts import TransitionCounts
from .shortest_path import Routes

_SETTLING_TRIES = 5


@dataclass(frozen=True)
class World:
    """A learned tabular world.

    The dynamics' first states are the abstraction's. Any after them are endings that look like
    one of those, as `endings.shows` says.
    """

    abstraction_name: str
    abstraction: Abstraction
    tally: TransitionCounts
    dynamics: TabularDynamics
    endings: Terminations
    env_steps: int
    step_limit: int | None
    report: Tree

    def state_of(self, observation: Observation) -> int:
        """The state to act from, at this observation."""
        try:
            state = self.abstraction.encode_one(observation)
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise self.abstraction.codec.misfit("the observation") from error
        if state == UNSEEN:
            self.abstraction.codec.rows([observation])
            raise NotExploredError(
                "this observation is not yet explored; learn on the env and `layout` that the "
                "agent acts in, for more `steps` or with `exploration=uniform`"
            )
        return state

    @property
    def unknown_successors(self) -> int:
        """How many of the data's terminations lack their final observation."""
        return int(self.report.get("unknown_successors", 0))

    def rows(self) -> Array:
        """`[d, *shape]`: a `Codec` row that shows each state."""
        return self.abstraction.examples()[self.endings.shows]

    @cached_property
    def starts(self) -> Floats:
        """`[d]`: the share of episodes that began in each state."""
        counts = np.pad(self.tally.starts, (0, self.dynamics.n_states - self.tally.n_states))
        return np.asarray(counts / counts.sum())

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.dynamics)

    @cached_property
    def complete(self) -> bool:
        """Whether every action is known wherever an episode can take it."""
        depth = None if self.step_limit is None else self.step_limit - 1
        return not self.routes.untried_ahead(np.flatnonzero(self.starts), depth)

    @cached_property
    def settled(self) -> bool:
        """Whether what was never seen is unlikely to exist, however long an episode might last."""
        if self.routes.untried_ahead(np.flatnonzero(self.starts)):
            return False
        tries = self.tally.by_state_and_action(self.tally.count)
        return self.dynamics.deterministic or bool(tries[tries > 0].min() >= _SETTLING_TRIES)

    def summary(self) -> Tree:
        acted = self.dynamics.known.any(axis=1)
        return {
            "env_steps": self.env_steps,
            "states": len(np.union1d(self.tally.state, self.tally.successor)),
            "fully_explored": self.complete,
            "deterministic": self.dynamics.deterministic,
            "uniquely_inferred": float(self.dynamics.unique[acted].mean()),
            "largest_residual": float(self.dynamics.residual.max()),
            **self.report,
        }

    def to_tree(self) -> Tree:
        return {
            "abstraction_name": self.abstraction_name,
            "abstraction": self.abstraction.to_tree(),
            "tally": self.tally.to_tree(),
            "dynamics": self.dynamics.to_tree(),
            "endings": self.endings.to_tree(),
            "env_steps": self.env_steps,
            "step_limit": self.step_limit,
            "report": self.report,
        }

    @classmethod
    def from_tree(cls, tree: Tree, abstraction: Abstraction) -> "World":
        parts: Tree = {
            "abstraction": abstraction,
            "tally": TransitionCounts.from_tree(tree["tally"]),
            "dynamics": TabularDynamics.from_tree(tree["dynamics"]),
            "endings": Terminations.from_tree(tree["endings"]),
        }
        return cls(**(tree | parts))
