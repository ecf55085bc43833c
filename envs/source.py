"""Where a learner's experience comes from: envs to step, saved data, or both."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar, cast

from ..contracts.errors import InvmdpError
from .data.files import DataLike as DataLike
from .data.files import load_with_spaces
from .factory import make
from .single import Envs, FirstLane, single_env
from .spaces import Env, Space
from .transitions import Transitions

T = TypeVar("T")
EnvLike: TypeAlias = Env | Envs | str | Path


@dataclass(frozen=True)
class Source:
    envs: tuple[Env, ...]
    data: Transitions | None
    """Checked against the spaces: `Codec` rows, and discrete actions as indices."""
    observation_space: Space
    action_space: Space

    @classmethod
    def of(
        cls,
        env: EnvLike | Sequence[EnvLike] | None,
        data: DataLike | Sequence[DataLike] | None = None,
    ) -> "Source":
        """With no env, the spaces are those that the data declares or shows."""
        given: list[EnvLike] = _as_list(env)
        envs = tuple(_as_env(each) for each in given)
        files: list[DataLike] = _as_list(data)
        if files:
            return cls(envs, *load_with_spaces(files, envs[0] if envs else None, bool(envs)))
        if not envs:
            raise InvmdpError("there is nothing to learn from; give an env or `data`")
        return cls(envs, None, envs[0].observation_space, envs[0].action_space)

    @property
    def env(self) -> Env:
        """The one env to step."""
        if not self.envs:
            raise InvmdpError("this learner must act, so data alone is not enough; give an env")
        if len(self.envs) != 1:
            raise InvmdpError(f"this learner steps exactly one env, but {len(self.envs)} are given")
        return self.envs[0]

    def budget(self, steps: int | None, default: int) -> int:
        """The env steps to spend. With data, none unless they are asked for."""
        if not self.envs:
            return 0
        if steps is None:
            return 0 if self.data is not None else default
        return steps // self.lanes

    @property
    def lanes(self) -> int:
        """The env steps that one step costs: a vector env's other lanes step along."""
        return max((e.envs.num_envs for e in self.envs if isinstance(e, FirstLane)), default=1)


def _as_env(env: EnvLike) -> Env:
    """An env object keeps its own observation."""
    return make(env) if isinstance(env, str | Path) else make(single_env(env), view="partial")


def _as_list(given: T | Sequence[T] | None) -> list[T]:
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [cast(T, given)]
