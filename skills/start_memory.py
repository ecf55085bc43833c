"""Where a skill began, for callers of `act` who do not say."""

import numpy as np

from ..contracts.arrays import Array
from ..planners.tabular.world import World


class StartMemory:
    """Remembers each skill's start: the state in which it was last asked for step 0.

    Callers also tabulate a policy, asking for step 0 in every state. So a state in which no episode
    ever began counts as the start only while the later calls follow a possible path from it.
    Otherwise the commonest start is used.
    """

    def __init__(self, world: World | None) -> None:
        self._world = world
        self._latest: dict[int, tuple[Array, Array, int]] = {}

    def began(self, skill: int, state: Array, step: int) -> Array:
        """Record this call, and give the state in which the skill began."""
        start = state if step == 0 else self._recall(skill, state, step)
        self._latest[skill] = (start, state, step)
        return start

    def _recall(self, skill: int, state: Array, step: int) -> Array:
        world, latest = self._world, self._latest.get(skill)
        if world is None:
            return state if latest is None else latest[0]
        if latest is not None:
            start, before, then = latest
            if world.starts[start] or (step == then and state == before):
                return start
            if step == then + 1 and state in world.dynamics.successors(before[None]).state:
                return start
        return np.asarray(world.starts.argmax())
