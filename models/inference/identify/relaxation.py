"""The linear relaxation of Hutter and Hansen (section 5), with an error bound on every row."""

from dataclasses import dataclass, field

import numpy as np

from ....contracts.arrays import Bools, Floats
from .evidence import Evidence, GivenModel
from .records import Solution
from .relaxed_view import view_from

_VIEWS = 6
"""From how many starts a state is looked at before it is given up."""


@dataclass(frozen=True, eq=False)
class Relaxation(Solution):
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


def relaxed_pairs(evidence: Evidence) -> list[tuple[GivenModel, GivenModel]]:
    """The (i − 1)- and i-step models of a kind that the relaxation can use, richest first."""
    by_horizon = {model.horizon: model for model in evidence.models}
    pairs = []
    for model in evidence.longer:
        before = by_horizon.get(model.horizon - 1)
        if before is not None and model.first_only:
            pairs.append((before.first_actions(evidence.n_actions), model))
        elif before is not None and not before.first_only:
            pairs.append((before, model))
    return sorted(pairs, key=lambda pair: -pair[1].probability.shape[1])


def solve_relaxation(evidence: Evidence, wanted: Bools) -> Relaxation:
    """Look at the `wanted` states from one start after another, until each is determined."""
    live, accuracy = evidence.live, evidence.precision.accuracy
    bounds, total, consistent = np.where(live, np.inf, 0.0), np.zeros(evidence.support.shape), True
    for before, model in relaxed_pairs(evidence) if evidence.policy is not None else ():
        views, middles = np.zeros(len(live), dtype=np.int64), evidence.reach(before.horizon)
        for start in np.flatnonzero((before.defined >= middles).all(1)):
            seen = middles[start].copy()
            seen[start] |= model.horizon == 2
            if not (seen & wanted & (bounds > accuracy) & (views < _VIEWS)).any():
                continue
            views += seen
            view = view_from(evidence, before, model, int(start), middles[start])
            if view is not None:
                consistent &= view.consistent
                bounds[view.states] = np.minimum(bounds[view.states], view.error_bounds)
                total[view.states] += view.chain / view.error_bounds[:, None] ** 2
    chain = total / np.maximum(total.sum(1, keepdims=True), 1e-300)
    world = Solution.from_joint(evidence.one_step.probability * chain[:, None])
    return Relaxation(world.transition, world.policy, bounds, bounds <= accuracy, consistent)
