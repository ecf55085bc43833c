"""Stated limits, well above real use. Input past one is refused before any memory is taken."""

from numbers import Integral

from .errors import InvmdpError

MAX_STATES = 50_000_000
MAX_HORIZON = 1_000_000
MAX_BYTES = 8 * 2**30
"""The most that one file may unpack to, or that one table may take."""
LARGEST_BOUND = 1e9
"""A wider Box is unbounded: envs write that as infinity, or as the largest float."""


def check_horizon(horizon: int) -> None:
    if not isinstance(horizon, Integral):
        raise InvmdpError(f"the horizon must be an integer, not {horizon!r}")
    if not 0 <= horizon <= MAX_HORIZON:
        raise InvmdpError(f"the horizon must be between 0 and {MAX_HORIZON:,}, not {horizon:,}")


def check_states(count: int) -> None:
    if count > MAX_STATES:
        raise InvmdpError(
            f"{count:,} states are past the limit of {MAX_STATES:,}; use an `abstraction`"
        )


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > MAX_BYTES:
        raise InvmdpError(
            f"{what} would take about {n_bytes / 2**30:,.1f} GiB of memory, past the limit of "
            f"{MAX_BYTES // 2**30} GiB; {remedy}"
        )
