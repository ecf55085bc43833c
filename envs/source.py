"""Where a learner's experience comes from: envs to step, saved data, or both."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar, cast

from ..contracts.errors import InvmdpError
from .datafiles import load_transitions
from .factory import make
from .spaces import Env, Space
from .transitions import Transitions

T = TypeVar("T")
EnvLike: TypeAlias = Env | str | Path
DataLike: TypeAlias = Transitions | str | Path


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
        envs = tuple(make(each) for each in _as_list(env))
        parts = [d if isinstance(d, Transitions) else load_transitions(d) for d in _as_list(data)]
        if not envs:
            raise InvmdpError("there is nothing to learn from; give an env or --data")
        joined = Transitions.join(parts) if parts else None
        return cls(envs, joined, envs[0].observation_space, envs[0].action_space)

    @property
    def env(self) -> Env:
        """The one env to step."""
        if len(self.envs) != 1:
            raise InvmdpError(f"this learner steps exactly one env, but {len(self.envs)} are given")
        return self.envs[0]

    def budget(self, steps: int | None, default: int) -> int:
        """The env steps to spend. With data, none unless they are asked for."""
        if not self.envs:
            return 0
        return steps if steps is not None else 0 if self.data is not None else default


def _as_list(given: T | Sequence[T] | None) -> list[T]:
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [cast(T, given)]
