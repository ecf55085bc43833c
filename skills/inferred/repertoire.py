"""Skills that maximise I(Z; S_H | S₀) under inferred dynamics, planned for each start on demand."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from ...contracts.arrays import Array, Floats, Ints, Tree
from ...contracts.errors import NotExploredError
from ...models.inference.dynamics import TabularDynamics
from ...models.inference.recursion.skill_posterior import skill_posterior
from ..information import even_shares
from .paths import Paths, plan_paths
from .policies import Policies, max_policies, plan_policies
from .reachable import ReachableMDP

_CACHED_STARTS = (8, 512)
"""The least and the most starts whose skills are kept."""
_NEGLIGIBLE = 1e-3
"""A skill with less than this part of an even share is dropped from a learned prior."""
_CACHED_ENTRIES = 2**25
"""Within those limits, the states times steps that are kept: about 128 MiB of paths."""
_TARGETS_A_SKILL, _SPARE_TARGETS = 4, 128
"""Equally likely skills are offered more targets than they need, so that they can choose."""


@dataclass(frozen=True)
class Repertoire:
    """The skills from one start."""

    mdp: ReachableMDP
    plans: Paths | Policies
    rows: Ints
    """`[n_skills]`: each skill's plan. Skills may share one, and unused skills have −1."""
    goals: Ints
    """`[n_skills]`: the outcome that each skill heads for."""
    prior: Floats


class InferredSkills:
    """Skills in a table, for any start in it.

    Args:
        count: The number of equally likely skills. Without it the prior is learned: skill z heads
            for outcome z from every start, and those that add nothing there get no probability.
        outcomes: `[d]`: labels from 0, to measure information on a feature of the state.
    """

    def __init__(
        self,
        dynamics: TabularDynamics,
        horizon: int,
        count: int | None = None,
        outcomes: Ints | None = None,
    ) -> None:
        self.dynamics, self.horizon, self.count = dynamics, horizon, count
        self.outcomes = np.arange(dynamics.n_states) if outcomes is None else outcomes
        self.uniform = count is not None
        self.n_skills = count or int(self.outcomes.max()) + 1
        cached = lru_cache(
            int(np.clip(_CACHED_ENTRIES // (dynamics.n_states * horizon), *_CACHED_STARTS))
        )
        self.repertoire = cached(self._plan)
        self._distances = cached(self._distances_to)

    def prior(self, start: Array | int) -> Floats:
        return self.repertoire(int(start)).prior.copy()

    def action(self, start: Array | int, state: Array | int, skill: int, step: int) -> int:
        found = self.repertoire(int(start))
        row, index = found.rows[skill], found.mdp.indices.get(int(state))
        if row >= 0 and index is not None and found.mdp.depth[index] <= step:
            planned = found.plans.action(row, step, index)
            if planned is not None:
                return int(found.mdp.actions[index, planned])
        return self._approach(int(state), int(found.goals[skill]))

    def ends(self, start: int) -> sparse.csr_array:
        """`[n_skills, d]`: p(s_H | s₀, z). The rows of unused skills are empty."""
        found = self.repertoire(start)
        used = sparse.diags_array((found.rows >= 0).astype(float)) @ found.plans.ends[found.rows]
        return found.mdp.in_table(sparse.csr_array(used), self.dynamics.n_states)

    def posterior(self, start: Array | int, end: Array | int) -> Floats:
        return skill_posterior(self.ends(int(start)), self.prior(start), self.outcomes, int(end))

    def _plan(self, start: int) -> Repertoire:
        terminal = self.dynamics.terminal[self.dynamics.one_id(start)]
        mdp = ReachableMDP.around(self.dynamics, start, self.horizon, self.outcomes, terminal)
        if not len(mdp.targets):
            raise NotExploredError(
                f"no way of {self.horizon} steps is known from this state; allow more `steps`"
            )
        targets, plans, weights = _plan_targets(mdp, self.count)
        goals = self.outcomes[mdp.states[targets]]
        if self.count is not None:
            rows = np.repeat(np.arange(len(goals)), np.rint(weights * self.count).astype(int))
            return Repertoire(mdp, plans, rows, goals[rows], np.full(self.count, 1 / self.count))
        kept = np.flatnonzero(weights * len(weights) > _NEGLIGIBLE)
        rows, prior = np.full(self.n_skills, -1), np.zeros(self.n_skills)
        rows[goals[kept]], prior[goals[kept]] = kept, weights[kept] / weights[kept].sum()
        return Repertoire(mdp, plans, rows, np.arange(self.n_skills), prior)

    def _approach(self, state: int, outcome: int) -> int:
        """Where no plan applies, the known action that leaves the least distance to the outcome."""
        after = self.dynamics.successors(np.array([state]))
        if not after.known.any():
            raise NotExploredError("no action is known in this state; allow more `steps`")
        remaining = after.probability * self._distances(outcome)[after.state]
        expected = np.bincount(after.action, remaining, self.dynamics.n_actions)
        return int(np.where(after.known[0], expected, np.inf).argmin())

    def _distances_to(self, outcome: int) -> Floats:
        distances = self.dynamics.distances_to(self.outcomes == outcome)[0]
        return np.minimum(distances, self.dynamics.n_states)

    def to_tree(self) -> Tree:
        return {"horizon": self.horizon, "count": self.count}


def _plan_targets(mdp: ReachableMDP, count: int | None) -> tuple[Ints, Paths | Policies, Floats]:
    """The states that skills head for, a plan for each, and each plan's weight."""
    if mdp.deterministic:
        targets = mdp.spread_targets(count or mdp.n_states)
        skills = count or len(targets)
        return targets, plan_paths(mdp, targets), even_shares(skills, len(targets)) / skills
    spare = max_policies(mdp)
    if count is not None:
        spare = min(spare, _TARGETS_A_SKILL * count + _SPARE_TARGETS)
    targets = mdp.spread_targets(max(spare, count or 0))
    return targets, *plan_policies(mdp, targets, count)
