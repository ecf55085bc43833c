"""Sokoban, beside a compiled search that is given the rules.

The Boxoban levels are by Guez et al. (2018), at github.com/google-deepmind/boxoban-levels.
"""

import resource
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from time import process_time
from typing import Any

import gymnasium as gym
import numpy as np

from ....agents.planner.agent import PlannerAgent
from ....contracts.arrays import Ints, Observation
from ....contracts.errors import InvmdpError
from ....envs.factory import make
from ....envs.levels.sokoban import BOX, FLOOR, PLAYER, TARGET, WALL
from ....envs.single import single_env
from ....envs.spaces import Env
from ...cases import Row, Seeds
from ...oracles.sokoban import solve
from ...runs.run import Run
from ..layouts.scoring import trained
from .scoring import LEVELS, learned_and_scored, random_play, replayed, score, unseen

GENERATED = "invmdp/Sokoban-v0"
_STEPS, _PIXEL_STEPS = 5_000, 20_000
_NO_LIMIT = -1


def boxoban_sets(
    run: Run, seeds: Seeds, boxoban: str | None = None, levels: int | None = None
) -> Iterator[Row]:
    """The planner goes first on every file, so that the peak memory is not the peer's."""
    if boxoban is None:
        run.note("The boxoban case is skipped; name a folder of its levels with --boxoban.")
        return
    envs = {path.name: make(path, max_episode_steps=_NO_LIMIT) for path in _files(boxoban)}
    warm_up = make(GENERATED).reset(seed=0)[0]
    solve(warm_up)
    for seed in seeds(1):
        agent, cost = trained([GENERATED], seed, _STEPS)
        _timed_plan(agent, warm_up)
        planned = {name: _plan_all(agent, env, levels, run) for name, env in envs.items()}
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        for name, env in envs.items():
            yield {"file": name, **cost, **_beside_search(env, planned[name]), "peak MB": peak}


def _files(folder: str) -> list[Path]:
    if not (files := sorted(Path(folder).glob("*.txt"))):
        raise InvmdpError(f"{folder} has no .txt file; name a folder of Boxoban's level files")
    return files


_Timed = tuple[Sequence[Any], float]


def _timed_plan(agent: PlannerAgent, level: Ints) -> _Timed:
    agent.reset()
    began = process_time()
    try:
        actions = agent.plan(level).actions
    except InvmdpError:
        actions = ()
    return actions, process_time() - began


def _plan_all(agent: PlannerAgent, env: Env, levels: int | None, run: Run) -> list[_Timed]:
    numbers, planned = range(env.get_wrapper_attr("n_levels"))[:levels], []
    for number in numbers:
        planned.append(_timed_plan(agent, env.reset(seed=number)[0]))
        run.progress("plan", number + 1, len(numbers))
    return planned


def _beside_search(env: Env, planned: list[_Timed]) -> Row:
    solved, optimal, lengths, seconds = 0, 0, [], np.zeros((len(planned), 3))
    for number, (actions, planning) in enumerate(planned):
        level, began = env.reset(seed=number)[0], process_time()
        lengths.append(len(solve(level).actions or ()))
        searched = process_time()
        solve(level, prune=True)
        seconds[number] = planning, searched - began, process_time() - searched
        won = replayed(env, number, actions).won
        solved, optimal = solved + won, optimal + (won and len(actions) == lengths[-1])
    ours, plain, pruned = seconds.mean(axis=0)
    return {
        "solved": f"{solved}/{len(planned)}",
        "optimal": optimal,
        "mean optimal length": np.mean(lengths),
        "mean plan s": ours,
        "slowest plan s": seconds[:, 0].max(),
        "mean search s": plain,
        "ratio": ours / plain,
        "search without dead cells s": pruned,
    }


def sokoban_pixels(
    run: Run, seeds: Seeds, boxoban: str | None = None, levels: int = LEVELS
) -> Iterator[Row]:
    """Learns on generated levels. Plays those of Boxoban's first file if it is given."""
    name = GENERATED if boxoban is None else _files(boxoban)[0]
    played, build = unseen(levels) if boxoban is None else range(levels), partial(make, pixels=True)
    control = random_play(make(name), played)
    scored = partial(
        score, env=build(name), seeds=played, fewest_steps=partial(fewest_steps, make(name))
    )
    for row in learned_and_scored(partial(build, GENERATED), seeds, scored, _PIXEL_STEPS):
        yield {"levels": Path(name).name, **row, **control}


def fewest_steps(env: Env, seed: int) -> int:
    return len(solve(env.reset(seed=seed)[0], prune=True).actions or ())


def envpool_levels(run: Run, seeds: Seeds, levels: int = LEVELS) -> Iterator[Row]:
    """Learns on random levels of envpool's thousand, and plays the first that it has not met."""
    try:
        import envpool
    except ImportError:
        run.note("The envpool case is skipped; install envpool to run it.")
        return

    def pool(**keywords: int) -> Env:
        # With its default path, envpool 1.2.5 finds no levels and always plays one toy level.
        options = {"num_envs": 1, "base_path": envpool.__path__[0]} | keywords
        return single_env(envpool.make_gymnasium("Sokoban-v0", **options))

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "EnvPool seeds are fixed")
        for seed in seeds(3):
            agent, cost = trained([taught := _NotingStarts(pool(seed=seed))], seed, _STEPS)
            pools = (pool(sokoban_level_index=number) for number in count())
            fresh = (env for env in pools if _codes(env.reset()[0]).tobytes() not in taught.starts)
            env, played = _OneLevelEach([next(fresh) for _ in range(levels)]), range(levels)
            searched = partial(fewest_steps, gym.wrappers.TransformObservation(env, _codes, None))
            yield {**cost, **score(agent, env, played, searched), **random_play(env, played)}


def _codes(observation: Observation) -> Ints:
    """One layer has the player (3) and boxes (4), and the other walls (1) and targets (2)."""
    movers, fixtures = np.moveaxis(observation["grid"], -1, 0)
    ground = np.choose(fixtures, (FLOOR, WALL, TARGET))
    return np.asarray(ground + (PLAYER - FLOOR) * (movers == 3) + (BOX - FLOOR) * (movers == 4))


class _NotingStarts(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.starts = set[bytes]()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        first = self.env.reset(seed=seed, options=options)
        self.starts.add(_codes(first[0]).tobytes())
        return first


class _OneLevelEach(gym.Wrapper[Any, Any, Any, Any]):
    """The seed chooses among envs, since envpool fixes the level when an env is made."""

    def __init__(self, envs: list[Env]) -> None:
        super().__init__(envs[0])
        self._envs = envs

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self.env = self._envs[seed or 0]
        return self.env.reset()
