"""Finding an episode limit that an env does not declare."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..contracts.arrays import Action
from ..contracts.explorer import Command, Explorer, Situation, until
from .recorder import Recorder
from .spaces import Env
from .uniform import Uniform


def probe_step_limit(env: Env, seed: int, budget: int) -> tuple[int | None, int]:
    """Walk one episode at random. Gives its length if it was truncated, and the steps spent."""
    recorder = Recorder(env, lambda _: 0, seed, budget)
    recorder.explore(_FirstEpisode(Uniform(env.action_space, budget)))
    return recorder.steps if recorder.last.truncated else None, recorder.steps


@dataclass(frozen=True)
class _FirstEpisode:
    explorer: Explorer[int]

    def actions(self, situation: Situation[int]) -> Iterator[Action | Command]:
        actions = self.explorer.actions(situation)
        return until(lambda: situation.steps > situation.episode_steps, actions)
