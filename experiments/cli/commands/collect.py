"""`invmdp collect`: save experience."""

from dataclasses import dataclass

from ....agents.experience import CollectSettings, after_data, explore
from ....envs.data import npz
from ....envs.data.files import EXPERIENCE_FILE
from ....envs.grid_formats import observed
from ....envs.source import Source
from ....envs.transitions import Transitions
from ...runs.folders import read_summary
from ...runs.run import Run
from ..options import EnvOptions


@dataclass(frozen=True, kw_only=True)
class Options(CollectSettings, EnvOptions):
    pass


def execute(options: Options, run: Run) -> None:
    source = Source.of(options.make_env(), options.data)
    chunks: list[Transitions] = []
    try:
        explore(source, options, run, chunks.append)
    except BaseException:
        # A resumed run collects anew, and must not trade a longer file for a shorter one.
        if sum(map(len, chunks)) > read_summary(run.folder).get("env_steps", 0):
            _save(source, chunks, run)
        raise
    _save(source, chunks, run)


def _save(source: Source, chunks: list[Transitions], run: Run) -> None:
    experience, path = after_data(source, chunks), run.folder / EXPERIENCE_FILE
    npz.write(path, experience, (source.observation_space, source.action_space))
    run.report(
        {
            "observation": observed(source.observation_space),
            "env_steps": sum(map(len, chunks)),
            "transitions": len(experience),
            "episodes": experience.episode_starts().sum(),
            "terminations": experience.terminated.sum(),
            "total_reward": experience.rewards.sum(),
        }
    )
    run.say(f"The experience is in {path}")
