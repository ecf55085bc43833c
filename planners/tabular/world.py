"""A learned table of states, with all that planning in it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...contracts.arrays import Array, Bools, Floats, Observation, Tree
from ...contracts.errors import InvmdpError, NotExploredError
from ...envs.grid_formats import observed
from ...models.abstraction.protocol import UNSEEN, Abstraction
from ...models.inference.dynamics import TabularDynamics
from ...models.inverse.evidence import FAULTY_STATES, Confidence, doubt
from ...models.inverse.network import InverseNetwork
from ...models.inverse.terminations import Terminations
from ...models.inverse.transition_counts import TransitionCounts
from .shortest_path import Routes

_SETTLING_TRIES = 5
"""In a stochastic world, a likely outcome seldom stays hidden in this many tries."""


@dataclass(frozen=True)
class World:
    """A learned tabular world.

    The dynamics' first states are the abstraction's. Any after them are terminations that look
    like one of those, as `terminations.shows` says.
    """

    abstraction_name: str
    abstraction: Abstraction
    counts: TransitionCounts
    dynamics: TabularDynamics
    terminations: Terminations
    env_steps: int
    step_limit: int | None
    report: Tree
    history_dependent: Sequence[int] = ()
    """The pairs s·k + a whose outcomes were seen to depend on history."""
    limit_declared: bool = True
    """Whether the step limit is the env's own word, and not learned from where episodes ended."""
    network: InverseNetwork | None = None
    """The neural B, which also answers for observations that the table lacks."""

    def state_of(self, observation: Observation) -> int:
        """The state to act from, at this observation."""
        try:
            state = self.abstraction.encode_one(observation)
        except InvmdpError:
            raise
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise self.abstraction.codec.misfit("the observation") from error
        if state == UNSEEN:
            self.abstraction.codec.rows([observation])
            remedy = self.dynamics.obstacle or (
                "learn on the env and `layout` that the agent acts in, for more `steps` or with "
                "`exploration=uniform`"
            )
            raise NotExploredError(f"this observation is not yet explored; {remedy}")
        return state

    @property
    def unknown_successors(self) -> int:
        """How many of the data's terminations lack their final observation."""
        return int(self.report.get("unknown_successors", 0))

    @property
    def most_probability(self) -> float:
        """What any plan may claim. Even an empty one fails if its states are misread."""
        confidence = self.dynamics.confidence
        return 1 - confidence.state_doubt if confidence else 1.0

    def rows(self) -> Array:
        """`[d, *shape]`: a `Codec` row that shows each state."""
        return self.abstraction.examples()[self.terminations.shows]

    @cached_property
    def starts(self) -> Floats:
        """`[d]`: the share of episodes that began in each state."""
        counts = np.pad(self.counts.starts, (0, self.dynamics.n_states - self.counts.n_states))
        return np.asarray(counts / counts.sum())

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.dynamics, self.step_limit)

    @cached_property
    def complete(self) -> bool:
        """Whether every action is known wherever an episode can take it."""
        return not self._within_an_episode(self.dynamics.frontier)

    @cached_property
    def confirmed(self) -> bool:
        """Whether each of those actions is also confirmed to have no further outcome."""
        dynamics = self.dynamics
        return dynamics.histories_tested and not self._within_an_episode(dynamics.unconfirmed)

    def _within_an_episode(self, states: Bools) -> bool:
        depth = None if self.step_limit is None else self.step_limit - 1
        return self.routes.reaches(np.flatnonzero(self.starts), states, depth)

    @property
    def counted_confidence(self) -> Confidence:
        """The dynamics' confidence, over the counted states alone."""
        confidence = self.dynamics.confidence or Confidence(np.zeros(self.dynamics.known.shape))
        return replace(confidence, doubt=confidence.doubt[: self.counts.n_states])

    @cached_property
    def settled(self) -> bool:
        """Whether what was never seen is unlikely to exist, however long an episode might last."""
        if self.routes.reaches(np.flatnonzero(self.starts), self.dynamics.frontier):
            return False
        tries = self.counts.by_state_and_action(self.counts.count)
        return self.dynamics.deterministic or bool(tries[tries > 0].min() >= _SETTLING_TRIES)

    def summary(self) -> Tree:
        acted = self.dynamics.known.any(axis=1)
        return {
            "observation": observed(self.abstraction.codec.space),
            "env_steps": self.env_steps,
            "states": len(self.counts.seen),
            "fully_explored": self.complete,
            "confirmed": self.confirmed,
            "markov_state": not self.history_dependent,
            "deterministic": self.dynamics.deterministic,
            "uniquely_inferred": float(self.dynamics.unique[acted].mean()),
            "largest_residual": float(self.dynamics.residual.max()),
            **self.report,
        }

    def to_tree(self) -> Tree:
        return {
            "abstraction_name": self.abstraction_name,
            "abstraction": self.abstraction.to_tree(),
            "tally": self.counts.to_tree(),
            "dynamics": self.dynamics.to_tree(),
            "endings": self.terminations.to_tree(),
            "env_steps": self.env_steps,
            "step_limit": self.step_limit,
            "report": self.report,
            "history_dependent": np.array(self.history_dependent, int),
            "limit_declared": self.limit_declared,
            "network": self.network and self.network.to_tree(),
        }

    @classmethod
    def from_tree(cls, tree: Tree, abstraction: Abstraction) -> "World":
        network = tree.get("network")
        world = cls(
            tree["abstraction_name"],
            abstraction,
            TransitionCounts.from_tree(tree["tally"]),
            TabularDynamics.from_tree(tree["dynamics"]),
            Terminations.from_tree(tree["endings"]),
            tree["env_steps"],
            tree["step_limit"],
            tree["report"],
            list(map(int, tree.get("history_dependent", ()))),
            tree.get("limit_declared", True),
            InverseNetwork(abstraction.codec.space, **network) if network else None,
        )
        if world.dynamics.confidence is not None:
            return world
        # The first release saved none, but it did save the counts.
        confidence = Confidence(world.terminations.per_state(doubt(world.counts)))
        if failure := world.report.get("failure"):
            confidence = replace(confidence, obstacle=failure).doubting_states(FAULTY_STATES)
        return replace(world, dynamics=replace(world.dynamics, confidence=confidence))
