"""The linear relaxation, with an error bound on every row.

It solves the linear equations of `relaxed_equations` from several starts, and averages the rows of
J that they give by inverse variance (Hutter and Hansen, section 5, https://arxiv.org/abs/2206.01192).
"""

from dataclasses import dataclass, field

import numpy as np

from ....contracts.arrays import Bools, Floats
from .inputs import GivenModel, Inputs
from .polytope import SMALLEST
from .records import Solution
from .relaxed_equations import rows_from_start

_MAX_STARTS = 6
"""A row of J that so many starts leave open is given up, since each start costs an SVD an end."""


@dataclass(frozen=True, eq=False)
class RelaxedSolution(Solution):
    """What the linear equations say. The rows of a state that they leave open are NaN."""

    error_bounds: Floats = field(repr=False)
    """[s]: three standard errors of p(· | s, ·); infinite where the equations leave it open."""
    determined: Bools = field(repr=False)
    """[s]: whether the error bound is as small as the input's precision allows one to ask."""
    consistent: bool
    """False if the equations have no solution: then no MDP has these inverse models."""

    @property
    def can_tell(self) -> bool:
        return self.consistent and bool(self.determined.all())


def relaxed_pairs(inputs: Inputs) -> list[tuple[GivenModel, GivenModel]]:
    """The (i − 1)- and i-step models of a kind that the relaxation can use, richest first."""
    by_horizon = {model.horizon: model for model in inputs.models}
    pairs = []
    for model in inputs.longer:
        before = by_horizon.get(model.horizon - 1)
        if before is not None and model.first_only:
            pairs.append((before.first_actions(inputs.n_actions), model))
        elif before is not None and not before.first_only:
            pairs.append((before, model))
    return sorted(pairs, key=lambda pair: -pair[1].probability.shape[1])


def solve_relaxation(inputs: Inputs, wanted: Bools) -> RelaxedSolution:
    """Solve for one start after another, until each of the `wanted` states is determined."""
    live, accuracy = inputs.live, inputs.precision.unique_error
    bounds, total, consistent = np.where(live, np.inf, 0.0), np.zeros(inputs.support.shape), True
    for before, model in relaxed_pairs(inputs) if inputs.policy is not None else ():
        attempts, middles = np.zeros(len(live), dtype=np.int64), inputs.reach(before.horizon)
        for start in np.flatnonzero((before.defined >= middles).all(1)):
            seen = middles[start].copy()
            seen[start] |= model.horizon == 2
            if not (seen & wanted & (bounds > accuracy) & (attempts < _MAX_STARTS)).any():
                continue
            attempts += seen
            rows = rows_from_start(inputs, before, model, int(start), middles[start])
            if rows is not None:
                consistent &= rows.consistent
                bounds[rows.states] = np.minimum(bounds[rows.states], rows.error_bounds)
                total[rows.states] += rows.chain / rows.error_bounds[:, None] ** 2
    chain = total / np.maximum(total.sum(1, keepdims=True), SMALLEST)
    world = Solution.from_joint(inputs.one_step.probability * chain[:, None])
    return RelaxedSolution(world.transition, world.policy, bounds, bounds <= accuracy, consistent)
