"""Errors that a user can act on. The command line prints them as one line, with no traceback."""

import math
import operator
from numbers import Real


class InvmdpError(ValueError):
    """Bad input or a failed run. The message names the cause and the remedy."""


class UnreachableError(InvmdpError):
    """The model knows everything that can follow this state, and the goal is not among it."""


class NotExploredError(InvmdpError):
    """The model knows no way to the goal, but one may lie in what it has not tried."""


def require_at_least(name: str, value: float | None, least: float) -> None:
    """Refuse a setting below `least`; `None` stands for a default and passes."""
    if value is not None and not value >= least:
        raise InvmdpError(f"{name} must be at least {least}, not {value}")


def require_whole(name: str, value: object, least: int | None = None) -> int:
    """The value as a plain integer of at least `least`. 1e4 and numpy's integers will do."""
    if not (isinstance(value, Real) and value % 1 == 0):
        raise InvmdpError(f"{name} must be a whole number, not {value!r}")
    whole = operator.index(math.floor(value))
    if least is not None:
        require_at_least(name, whole, least)
    return whole
