"""`invmdp control`: train the homomorphic actor-critic, then play episodes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np

from ....agents.control.settings import ControlSettings
from ....agents.episodes import Episode, evaluation_seeds, play
from ....contracts.errors import InvmdpError
from ....contracts.settings import Bounds, Count
from ....envs.spaces import Env
from ....envs.success import Criterion
from ...runs.run import Run
from ..options import EnvOptions

if TYPE_CHECKING:
    from ....agents.control.agent import ControlAgent

_MAX_ENVS = 1024


@dataclass(frozen=True, kw_only=True)
class Options(ControlSettings, EnvOptions):
    num_envs: Annotated[int, Bounds(least=1, most=_MAX_ENVS)] = 1
    """Copies of the env to step together."""
    episodes: Count = 10
    """How many episodes to play after learning."""
    film: bool = False
    """Also save an episode as a GIF. The env must be able to render."""


def execute(options: Options, run: Run) -> None:
    envs = [env for _ in range(options.num_envs) if (env := options.make_env()) is not None]
    filmed = options.make_rendering_env() if options.film else None
    if options.film and filmed is None:
        raise InvmdpError(f"{options.env or 'data'} draws no RGB frames; leave out --film")
    from ....agents.control.agent import train_controller
    from ...pictures.control import draw

    agent = train_controller(
        envs, data=options.data, monitor=run, **ControlSettings.within(options)
    )
    run.save_model(agent)
    run.report(agent.summary())
    seeds = evaluation_seeds(options.seed, options.episodes)
    if envs:
        _play_all(agent, envs[0], seeds, run)
    else:
        run.note("No env is given, so the model is saved and no episode is played.")
    draw(agent, run)
    if filmed is not None:
        run.film("episode", play(agent, filmed, seeds[0], film=True).frames, fps=25)


def _play_all(agent: "ControlAgent", env: Env, seeds: list[int], run: Run) -> None:
    episodes = []
    for number, seed in enumerate(seeds, 1):
        episodes.append(episode := play(agent, env, seed))
        run.log({"episode/return": episode.total_reward, "episode/steps": episode.steps})
        run.progress("play", number, len(seeds))
    returns = [episode.total_reward for episode in episodes]
    run.report(
        {"episodes": len(seeds), "mean_return": np.mean(returns), "return_std": np.std(returns)}
    )
    _report_success(episodes, run)


def _report_success(episodes: list[Episode], run: Run) -> None:
    """An env may give its flag in some episodes only; the others are then failures."""
    criteria = {episode.criterion for episode in episodes}
    if criterion := next((rule for rule in Criterion if rule in criteria), None):
        won = [episode.success and episode.criterion == criterion for episode in episodes]
        run.report({"success_rate": np.mean(won), "success_criterion": str(criterion)})
