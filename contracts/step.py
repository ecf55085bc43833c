"""One step of an env, as learners and goals see it."""

from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeVar

Seen = TypeVar("Seen")


class Step(NamedTuple, Generic[Seen]):
    observation: Seen
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    success: bool | None = None
    """What the env said of success; `None` if it said nothing."""


def reported_success(info: Mapping[str, Any]) -> bool | None:
    """The env's own `is_success` or `success`, if `info` holds one."""
    flag = info.get("is_success", info.get("success"))
    return None if flag is None else bool(flag)
