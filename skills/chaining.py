"""Reaching a goal with the skills as they are: no training, only a search over where they end."""

import heapq
from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..contracts.arrays import Array, Bools, Floats
from ..contracts.errors import InvmdpError
from .protocol import SkillSet

MAX_STARTS = 500
"""States from which skills are planned before the search gives up."""
_LIKELY = 0.5
"""The search stops at a chain whose last skill meets the goal with this probability."""


def likeliest_skill(skills: SkillSet, start: Array, goals: Array) -> int:
    """argmax_z p(z | s₀, g) over the goal rows g: the best that skills without a model can do."""
    return int(np.max([skills.posterior(start, goal) for goal in goals], 0).argmax())


def chain_skills(
    ends: Callable[[int], sparse.csr_array], start: int, distances: Floats, horizon: int
) -> list[int]:
    """Skills that lead, each by its likeliest end, from `start` to a state at distance 0.

    A best-first search on the skills used plus ⌈distance / H⌉, the fewest that can still be needed.

    Args:
        ends: Gives `[skills, d]`, the probability of each end, for a start.
        distances: `[d]`: the fewest steps to the goal.
    """
    goals: Bools = distances == 0
    if goals[start]:
        return []
    queue: list[tuple[float, float, int, list[int]]] = [(0.0, 0.0, start, [])]
    seen, best_probability, best = {start}, 0.0, []
    for _ in range(MAX_STARTS):
        if not queue or best_probability >= _LIKELY:
            break
        *_, state, chain = heapq.heappop(queue)
        table = ends(state)
        if (probabilities := table @ goals.astype(float)).max() > best_probability:
            best_probability, best = probabilities.max(), [*chain, int(probabilities.argmax())]
        likeliest = np.ravel(table.argmax(axis=1))
        for skill in np.flatnonzero(table.sum(axis=1)).tolist():
            end = int(likeliest[skill])
            if end not in seen and 0 < distances[end] < np.inf:
                seen.add(end)
                needed = len(chain) + np.ceil(distances[end] / horizon)
                heapq.heappush(queue, (needed, distances[end], end, [*chain, skill]))
    if not best:
        raise InvmdpError(
            "no chain of these skills was found to end at the goal; discover more skills, or "
            "leave out their number to get one for every end"
        )
    return best
