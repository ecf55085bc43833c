"""Before skills are discovered: which method, on which envs, for how long a horizon."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from ...contracts.errors import InvmdpError
from ...envs.factory import step_limit
from ...envs.probing import probe_step_limit
from ...envs.single import FirstLane
from ...envs.source import DataLike, EnvLike, Source
from ...envs.spaces import Env
from ...skills.features import Feature
from ...skills.neural.objective import OBJECTIVES
from .settings import SkillSettings

EnvsLike: TypeAlias = EnvLike | Callable[[], Env] | Sequence[EnvLike] | None
_MOST_PROBED = 10_000
"""Steps spent looking for an undeclared episode limit, where no budget is given."""
_PROBE_DIVISOR = 10
"""Of a given budget, the search may take one part in this many."""


def prepare(
    env: EnvsLike,
    data: DataLike | Sequence[DataLike] | None,
    asked: SkillSettings,
    saved_method: Callable[[str], str],
) -> tuple[Source, SkillSettings, int]:
    """The source, the settings with nothing left open, and the env steps that this took.

    Args:
        saved_method: Gives the method that goes on from a saved run.
    """
    source = Source.of(env() if callable(env) else env, data)
    method = asked.method or _default_method(asked, source, saved_method)
    if method in OBJECTIVES and not asked.in_model and source.data is None:
        source = Source.of(_copies(env, source, asked.num_envs))
    horizon, probed = _horizon_allowed(source, asked)
    steps = asked.steps and asked.steps - probed
    return source, replace(asked, method=method, horizon=horizon, steps=steps), probed


def _default_method(
    settings: SkillSettings, source: Source, saved_method: Callable[[str], str]
) -> str:
    if settings.published or settings.in_model:
        return "diayn"
    if settings.start_from is not None:
        return saved_method(settings.start_from)
    if settings.abstraction or settings.model or source.data is not None:
        return "inferred"
    discrete = isinstance(source.action_space, spaces.Discrete)
    return "inferred" if discrete and not Feature(source.observation_space).continuous else "diayn"


def _copies(env: EnvsLike, source: Source, count: int) -> Sequence[EnvLike]:
    """An env object is never copied: only names and functions can give more."""
    if isinstance(env, SyncVectorEnv):
        return env.envs
    if isinstance(env, AsyncVectorEnv):
        return [make() for make in env.env_fns]
    if source.lanes > 1:
        raise InvmdpError(
            "each env must be reset when its skill ends, which this vector env cannot do; "
            "give the env's id, a function that makes one, or a SyncVectorEnv"
        )
    if callable(env):
        return [*source.envs, *(env() for _ in range(count - 1))]
    return [*source.envs, *[env] * (count - 1)] if isinstance(env, str | Path) else source.envs


def _horizon_allowed(source: Source, settings: SkillSettings) -> tuple[int, int]:
    """The horizon, cut to the episode limit, and the steps spent looking for an undeclared one."""
    allowed = source.budget(settings.steps, _PROBE_DIVISOR * _MOST_PROBED) // _PROBE_DIVISOR
    budget = min(allowed, settings.horizon)
    if not source.envs or isinstance(env := source.envs[0], FirstLane):
        return settings.horizon, 0
    limit = step_limit(env)
    if limit is not None or not budget or settings.start_from is not None:
        return min(settings.horizon, limit or settings.horizon), 0
    probed_limit, steps = probe_step_limit(env, settings.seed, budget)
    return probed_limit or settings.horizon, steps
