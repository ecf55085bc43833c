"""Planning from data that lacks final observations.

Such a termination leads to a terminal copy of the state that it left. It may really have led to any
observation, the goal included.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ...contracts.errors import NotExploredError, UnreachableError
from ...envs.transitions import Transitions
from ...models.inverse.transition_counts import UNLABELLED, TransitionCounts
from ..plan import Plan
from .world import World


def without_unknown_pairs(counts: TransitionCounts, data: Transitions) -> TransitionCounts:
    """The data's counts without any (s, a) that has an unknown successor, so that it is tried.

    Its other outcomes go too, since alone they would understate the risk of termination.
    """
    unknown, width = data[~data.has_successor()], counts.n_actions + 1
    actions = np.where(unknown.labelled, unknown.actions, UNLABELLED)
    pairs = unknown.observations.astype(np.int64) * width + actions
    return counts.select(~np.isin(counts.state * width + counts.action, pairs))


@contextmanager
def doubting_unreachable(world: World, start: int) -> Iterator[None]:
    """Blames a failure on the data if an unknown successor can be reached from `start`."""
    try:
        yield
    except (NotExploredError, UnreachableError) as error:
        if np.isinf(_steps_to_unknown(world, start)):
            raise
        raise NotExploredError(
            "no way to the goal is known, but the data lacks the final observations of its "
            "episodes, and the goal may be one; leave out `goal`, or save them in next_observations"
        ) from error


def doubting_shortest(plan: Plan, world: World, start: int, by_cost: bool) -> Plan:
    """The plan, not called shortest if an unknown successor may be nearer or cheaper."""
    nearer = plan.shortest and _steps_to_unknown(world, start) < (np.inf if by_cost else len(plan))
    return replace(plan, shortest=False) if nearer else plan


def _steps_to_unknown(world: World, start: int) -> float:
    return float(
        world.dynamics.distances_from(start)[0][world.terminations.terminal].min(initial=np.inf)
    )
