"""The multi-step inverse model for one start and one goal: posterior, best plan and draws."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache, cached_property

import numpy as np

from ..contracts.arrays import Array, Bools, Floats, Ints
from ..contracts.errors import InvmdpError, NotExploredError
from ..models.inference.dynamics import Successors, TabularDynamics
from ..models.inference.horizon import first_action
from ..models.inference.open_loop import OpenLoopSearch
from ..models.inference.recursion.general import SUM_PRODUCT, messages
from ..models.inference.sequences import likeliest_paths, sample_paths
from ..models.inference.trellises import between, following
from .plan import Plan, no_way

_NODES_AT_ONCE = 1_000_000
"""Bounds the memory for following many sequences through a stochastic world."""


class HorizonQuery(ABC):
    """The ways from `start` that are in `goals` after exactly `horizon` steps, in a table.

    A subclass says what the evidence behind the table allows it to claim.

    Args:
        actions: What the env takes for each action index.
        ordinary_plan: Gives the plan with no horizon, or raises its error.
    """

    def __init__(
        self,
        table: TabularDynamics,
        start: int,
        goals: Bools,
        horizon: int,
        actions: range,
        ordinary_plan: Callable[[], Plan],
    ) -> None:
        self.table, self.start, self.goals, self.horizon = table, start, goals, horizon
        self.actions, self._ordinary_plan = actions, cache(ordinary_plan)

    @abstractmethod
    def shown(self, states: Ints) -> Array:
        """The table's states as `Plan.states` holds them."""

    @abstractmethod
    def _untried(self, within: bool) -> bool:
        """Whether a way of this many steps could take an action that was never tried."""

    @abstractmethod
    def _unconfirmed(self) -> bool:
        """Whether it could have an outcome that was never seen."""

    @abstractmethod
    def _probability(self, actions: Ints, path: Ints, arrival: float) -> float:
        """What a plan may claim, given its likeliest path and the table's word that it arrives."""

    def posterior(self, within: bool = False) -> Floats:
        """`[k]`: p(a | s, g, i) under uniform actions."""
        if not self.horizon and self.goals[self.start]:
            raise InvmdpError(
                "the goal is met already, so there is no first action; give a `horizon` of at "
                "least 1 to ask about the ways back to it"
            )
        found = first_action(self.table, self.start, self.goals, self.horizon, within)
        if np.isnan(found).any():
            raise self._failure("within" if within else "in exactly")
        if self._untried(within):
            raise NotExploredError(
                f"an action was never tried within {self.horizon} steps of here, so the posterior "
                "would leave out ways to the goal; learn for more `steps`"
            )
        return found

    def best_plan(self) -> Plan:
        """The actions that are likeliest to be at the goal then, taken open-loop."""
        best = OpenLoopSearch(self.table.discounted, self.start, self.goals).best(self.horizon)
        if not len(best.actions):
            raise self._failure()
        return next(self._plans(best.actions))

    def sample_plans(self, count: int, rng: np.random.Generator) -> list[Plan]:
        """Independent draws from p(a₁…aᵢ | s, g) under uniform actions."""
        distinct, drawn = np.unique(self.sample_paths(count, rng)[0], axis=0, return_inverse=True)
        plans = list(self._plans(distinct))
        return [plans[each] for each in drawn]

    def sample_paths(self, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """The same draws as action indices `[count, i]`, with their states `[count, i + 1]`."""
        paths = sample_paths(between(self.table, self.start, self.goals, self.horizon), count, rng)
        if paths is None:
            raise self._failure()
        return paths

    def _plans(self, sequences: Ints) -> Iterator[Plan]:
        def hopeful(_goal: Ints, found: Successors, left: int) -> Bools:
            return np.asarray(self._remaining[found.state] <= left)

        spread = 1 if self.table.deterministic else self.table.n_states
        size = 1 + _NODES_AT_ONCE // (spread * (self.horizon + 1))
        for first in range(0, len(sequences), size):
            batch = sequences[first : first + size]
            starts = np.full(len(batch), self.start)
            trellis = following(self.table.discounted, starts, starts, batch, hopeful)
            arrivals = np.exp(messages(trellis, SUM_PRODUCT)[0]).clip(max=1).tolist()
            for actions, path, arrival in zip(
                batch, likeliest_paths(trellis), arrivals, strict=True
            ):
                probability = self._probability(actions, path, arrival)
                taken = tuple((actions + self.actions.start).tolist())
                yield Plan(
                    taken, probability, probability == 1 and self._is_least, self.shown(path)
                )

    @cached_property
    def _remaining(self) -> Floats:
        return self.table.distances_to(self.goals)[0]

    @cached_property
    def _is_least(self) -> bool:
        return bool(self._remaining[self.start] == self.horizon) and self._ordinary_plan().shortest

    def _failure(self, how: str = "in exactly") -> InvmdpError:
        when = f" {how} {self.horizon} steps (one plan takes {len(self._ordinary_plan())})"
        return no_way(self._unconfirmed(), self.table.obstacle, when, "choose another `horizon`")
