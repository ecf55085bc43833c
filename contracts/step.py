"""One step of an env, as learners and goals see it."""

import math
from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .arrays import Observation
from .errors import InvmdpError

Seen = TypeVar("Seen")
StepResult: TypeAlias = tuple[Observation, Any, Any, Any, Mapping[str, Any]]
"""What `env.step` returns: observation, reward, terminated, truncated, info."""


class Step(NamedTuple, Generic[Seen]):
    observation: Seen
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    success: bool | None = None
    """What the env said of success; `None` if it said nothing."""


def step_of(result: StepResult) -> Step[Observation]:
    """What `env.step` returned, in plain Python types. The reward must be one finite number."""
    try:
        observation, reward, terminated, truncated, info = result
    except ValueError:
        raise InvmdpError(
            f"the env's step gave {len(result)} values; follow Gymnasium, and return "
            "(observation, reward, terminated, truncated, info)"
        ) from None
    reward = float(reward) if isinstance(reward, (float, int)) else _one_number(reward)
    if not math.isfinite(reward):
        raise InvmdpError(f"the env gave the reward {reward}, which is not finite; mend it")
    success = reported_success(info) if info else None
    # This skips the named tuple's own constructor, which costs a twentieth of a step.
    return tuple.__new__(Step, (observation, reward, bool(terminated), bool(truncated), success))


def reported_success(info: Mapping[str, Any]) -> bool | None:
    """The env's own `is_success` or `success`, if `info` holds one."""
    flag = info.get("is_success", info.get("success"))
    return None if flag is None else bool(flag)


def _one_number(reward: Any) -> float:
    try:
        return float(reward.item())
    except (AttributeError, ValueError, TypeError, RuntimeError):
        numbers = np.asarray(reward)
    if numbers.dtype.kind not in "biuf":
        raise InvmdpError(f"the env gave the reward {reward!r}, which is not a number; mend it")
    if numbers.size != 1:
        raise InvmdpError(
            f"the env's reward is a vector of {numbers.size} numbers; wrap the env so that it "
            "gives one, with `gymnasium.wrappers.TransformReward` for instance"
        )
    return float(numbers.item())
