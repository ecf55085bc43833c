"""Testing a saved world, whose states were learned, against an env."""

from ...contracts.arrays import Observation
from ...contracts.monitor import Monitor
from ...envs.recorder import Recorder
from ...envs.spaces import Env
from ...models.inverse.change import contradicts
from ...models.inverse.transition_counts import TransitionCounts
from ..tabular.world import World
from .frontier import Aim
from .running_counts import RunningCounts, StateTable
from .tabular import PlannedExplorer

_RETESTING_STEPS = 30_000
"""As many as learning the states takes by default."""


def retest(world: World, env: Env, seed: int, monitor: Monitor) -> tuple[bool, int]:
    """Whether fresh experience contradicts the world's, and the steps that it took."""
    n = world.abstraction.n_states + 1

    def observe(observation: Observation) -> int:
        """All that the encoder does not know is one further state."""
        return world.abstraction.encode_one(observation) % n

    recorder = Recorder(env, observe, seed, _RETESTING_STEPS)
    nothing = TransitionCounts.empty(n, world.counts.n_actions)
    counts = RunningCounts(recorder, StateTable(lambda: n), nothing)
    recorder.explore(PlannedExplorer(counts, monitor, False, Aim(cover=True)))
    return contradicts(world.counts, counts(), misread=True), recorder.steps
