"""Any goal on a table, as a set of states in the product of the table and the goal's automaton."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ...contracts.arrays import Array, Bools, Ints, Observation
from ...contracts.errors import InvmdpError
from ...contracts.goal import Goal
from ...envs.arrivals import ObservedArrivals
from ...envs.grid_formats import grid_of
from ...models.abstraction.protocol import UNSEEN
from ...models.inference.dynamics import TabularDynamics
from ..goals.kinds import TASK
from ..goals.parsing import GoalLike, GoalParser
from .shortest_path import Routes
from .task import success_states
from .world import World


class _TableArrivals(ObservedArrivals):
    """Every state of a table. A state is judged by an observation that shows it."""

    def __init__(self, world: World) -> None:
        abstraction, codec = world.abstraction, world.abstraction.codec
        super().__init__(
            lambda: map(codec.observation, abstraction.examples()),
            lambda: world.dynamics.mask(success_states(world)),
            grid_of(codec.space),
        )
        self._world = world

    def satisfying(
        self, predicate: Callable[[Observation], bool], examples: Sequence[Observation] = ()
    ) -> Bools:
        abstraction, shows = self._world.abstraction, self._world.terminations.shows
        if not examples:
            return super().satisfying(predicate)[shows]
        shown = abstraction.encode(abstraction.codec.rows(list(examples)))
        return np.isin(shows, shown[shown != UNSEEN])


class TabularGoal:
    """The product's state p·d + s is the table's s, entered with the progress p.

    For a goal of one stage the product is the table itself. `None` is the env's own task.
    """

    def __init__(self, world: World, goal: Goal | None) -> None:
        self._world, self.goal = world, goal or TASK
        self.n_stages, self._d = self.goal.n_stages, world.dynamics.n_states
        arrivals, stages = _TableArrivals(world), range(self.n_stages)
        self.advanced = np.stack([self.goal.read(np.full(self._d, p), arrivals) for p in stages])
        """`[p, s]`: the progress once s is read."""
        self.states = np.flatnonzero(self.advanced == self.n_stages)
        """The product's states in which the goal is met."""

    @cached_property
    def routes(self) -> Routes:
        return (
            self._world.routes
            if self.n_stages == 1
            else Routes(self._product(), self._world.step_limit)
        )

    def state(self, state: int, progress: int) -> int:
        return progress * self._d + state

    def in_table(self, states: Array) -> Ints:
        return np.asarray(states % self._d)

    def repeated(self, values: Array) -> Array:
        """Values `[d, k]` for every stage. Those given for each action alone stay as they are."""
        return np.tile(values, (self.n_stages, 1)) if np.ndim(values) == 2 else values

    def _product(self) -> TabularDynamics:
        dynamics, n = self._world.dynamics, self.n_stages
        stacked = sparse.vstack([dynamics.transition] * n, format="csr")
        layer = np.minimum(self.advanced, n - 1).ravel().repeat(dynamics.n_actions)
        columns = stacked.indices + self._d * layer.repeat(np.diff(stacked.indptr))
        entries = stacked.data, columns.astype(np.int32), stacked.indptr
        trust = dynamics.confidence
        return TabularDynamics(
            sparse.csr_array(entries, (stacked.shape[0], n * self._d)),
            np.tile(dynamics.terminal, n),
            np.tile(dynamics.unique, n),
            np.tile(dynamics.residual, n),
            confidence=trust and replace(trust, doubt=self.repeated(trust.doubt)),
        )


def goal_states(goal: GoalLike, world: World) -> Ints:
    """The states that meet a goal whatever came before. There are none if it was never seen."""
    target = TabularGoal(world, GoalParser(world.abstraction.codec.space)(goal))
    met = target.advanced == target.n_stages
    if (met != met[0]).any():
        raise InvmdpError(
            "this goal depends on what came before, which only a planner follows; give one that "
            "a single state meets"
        )
    return np.flatnonzero(met[0])
