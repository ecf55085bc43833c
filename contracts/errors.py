"""Errors that a user can act on. The command line prints them as one line, with no traceback."""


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
