"""Finding an episode limit that an env does not declare."""

from .recorder import Recorder, walk_uniformly
from .spaces import Env


def probe_step_limit(env: Env, seed: int, budget: int) -> tuple[int | None, int]:
    """Walk one episode at random. Gives its length if it was truncated, and the steps spent."""
    recorder = Recorder(env, lambda _: 0, seed, budget)
    recorder.reset()
    while not (recorder.ended or recorder.spent):
        walk_uniformly(recorder, 1)
    return recorder.steps if recorder.transitions().truncated[-1] else None, recorder.steps
