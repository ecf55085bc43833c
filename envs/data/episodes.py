"""Keeping the resets between episodes out of recorded moves.

Many recorders take a row's successor from the next row: D4RL's layout, and any plain loop over a
vector env. What that gives at an episode's end depends on when the env resets:

    same step   the last row holds the next episode's start, and the final observation is lost
    next step   the last row is right, and the row after it is the reset itself

Flagged ends are mended here. Where resets show but cannot be located, the data is refused.
"""

from collections.abc import Collection
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from ...contracts.arrays import Bools
from ...contracts.errors import InvmdpError
from ..transitions import Transitions
from .moves import Moves, mostly, terminations_lead_on

_LONGEST_USUAL_EPISODE = 200
"""Equally long walks of more steps than this may be a vector env's lanes, not single episodes."""


class Autoreset(Enum):
    SAME_STEP = auto()
    NEXT_STEP = auto()
    UNKNOWN = auto()


def paired(rows: Transitions, columns: Collection[str], step_limit: int | None) -> Transitions:
    """D4RL's layout, in which a row's successor is the next row. `columns` are those given."""
    rows = replace(rows, next_observations=np.roll(rows.observations, -1, axis=0))
    if Moves.sample(rows).look_shuffled():
        raise InvmdpError(
            "it has no next_observations, and its rows do not follow from each other; save "
            "next_observations, or keep each episode's rows together and in order"
        )
    last = np.arange(len(rows)) == len(rows) - 1
    _require_even_timeouts(rows, columns)
    rows = _with_timeouts(rows, columns, step_limit)
    rows = replace(rows, truncated=rows.truncated | (last & ~rows.terminated))
    ends = rows.terminated | rows.truncated
    # By D4RL's convention a new episode begins in the next row, unless the data shows otherwise.
    if _autoreset(rows, ends) is Autoreset.NEXT_STEP:
        mended = _mended(rows, lost=last, resets=following(ends))
    else:
        mended = _mended(rows, lost=ends, resets=np.zeros_like(ends))
    _require_no_unflagged_resets(mended, columns)
    return mended


def without_resets(
    rows: Transitions, columns: Collection[str], step_limit: int | None
) -> Transitions:
    """Rows that have their own successors, which at an episode's end may still be a reset's."""
    ended, linked = rows.terminated | rows.truncated, rows.linked()
    if _out_of_order(rows):
        if terminations_lead_on(rows) or (
            rows.truncated.any() and Moves.sample(rows).timeouts_stray()
        ):
            raise InvmdpError(
                "its rows are shuffled or interleaved, and those that end an episode seem to hold "
                "the next reset; keep each env's rows together and in order, or save each "
                "episode's final observation"
            )
        return rows
    suspect = ends_that_run_on(rows)
    if not suspect.any() and _shows_episode_ends(linked, step_limit):
        return rows
    _require_even_timeouts(rows, columns)
    timed = _with_timeouts(rows, columns, step_limit)
    suspect |= timed.truncated & ~ended
    mended = _mended(timed, *resets_at(timed, suspect))
    _require_no_unflagged_resets(mended, columns)
    return mended


def ends_that_run_on(rows: Transitions) -> Bools:
    """The episodes' last rows, if the next row mostly sets out from their successor.

    One of the two rows then holds the reset. A final observation that is the next start only now
    and then is no sign of that.
    """
    suspect, linked = np.zeros(len(rows), bool), rows.linked()
    # Some recorders restore the final observation after one kind of end only.
    for kind in (rows.terminated, rows.truncated & ~rows.terminated):
        if mostly(linked[:-1][kind[:-1]]):
            suspect |= kind
    return suspect & (not _out_of_order(rows))


def resets_at(rows: Transitions, ends: Bools) -> tuple[Bools, Bools]:
    """For ends that run on: the rows whose successor may be lost, and those that may be resets."""
    mode, nowhere = _autoreset(rows, ends), np.zeros_like(ends)
    return (
        nowhere if mode is Autoreset.NEXT_STEP else ends,
        nowhere if mode is Autoreset.SAME_STEP else following(ends),
    )


def _out_of_order(rows: Transitions) -> bool:
    going_on = ~(rows.terminated | rows.truncated)[:-1]
    return bool(going_on.any()) and not mostly(rows.linked()[:-1][going_on])


def _shows_episode_ends(linked: Bools, step_limit: int | None) -> bool:
    """Whether the chain of observations breaks between episodes, as it does if resets are out."""
    lengths = np.diff(np.flatnonzero(~linked), prepend=-1)
    lanes = np.ptp(lengths) == 0 and lengths[0] > (step_limit or _LONGEST_USUAL_EPISODE)
    return len(lengths) > 1 and not lanes


def _with_timeouts(
    rows: Transitions, columns: Collection[str], step_limit: int | None
) -> Transitions:
    """For a file that does not mark timeouts: mark where the env's time limit fell."""
    if "truncated" in columns or step_limit is None:
        return rows
    reset_rows = int(_autoreset(rows, rows.terminated) is Autoreset.NEXT_STEP)
    numbers = np.arange(len(rows))
    began = np.maximum.accumulate(np.where(following(rows.terminated), numbers + reset_rows, 0))
    timeouts = (numbers - began) % (step_limit + reset_rows) == step_limit - 1
    return replace(rows, truncated=timeouts)


def _autoreset(rows: Transitions, ends: Bools) -> Autoreset:
    """When the env was reset, judged by the rows that follow the `ends`."""
    after, ended = following(ends), rows.terminated | rows.truncated
    # A reset pays nothing and ends nothing. The last row may have been cut short.
    if not after.any() or rows.rewards[after].any() or (after & ended)[:-1].any():
        return Autoreset.SAME_STEP
    moves = Moves.sample(rows)
    rows, after, ended = moves.rows, after[: len(moves.rows)], ended[: len(moves.rows)]
    ordinary = ~after & ~ended
    start = moves.state[0]
    from_start, to_start = moves.state[after] == start, moves.successor[after] == start
    if (
        from_start[following(rows.terminated)[after]].any()
        or (from_start.all() and not to_start.all())
        or mostly(moves.also_among(after, ordinary))
    ):
        return Autoreset.SAME_STEP
    others_pay = mostly(rows.rewards[ordinary] != 0)
    return Autoreset.NEXT_STEP if to_start.any() or others_pay else Autoreset.UNKNOWN


def _mended(rows: Transitions, lost: Bools, resets: Bools) -> Transitions:
    """A copy without the `resets`, and without the successors that are `lost`.

    A terminal row keeps its reward and its termination when its successor is lost. Any other such
    row is dropped, and the episode is cut before it.
    """
    kept = ~resets & (rows.terminated | ~lost)
    if not kept.any():
        raise InvmdpError("no row has a successor; save each episode's final observation")
    if kept.all() and not lost.any():
        return rows
    mended, unknown = rows[kept], lost[kept]
    mended.truncated[:] |= np.append(~kept[1:], False)[kept] & ~mended.terminated
    mended.next_observations[unknown] = mended.observations[unknown]
    return (
        replace(mended, successor_known=mended.has_successor() & ~unknown)
        if unknown.any()
        else mended
    )


def _require_even_timeouts(rows: Transitions, columns: Collection[str]) -> None:
    """Under a time limit, only a termination can put the timeouts out of step."""
    lengths = np.diff(np.flatnonzero(rows.truncated[:-1]))
    if "terminated" not in columns and len(lengths) and np.ptp(lengths):
        raise InvmdpError(
            "it has no terminated flags, but its timeouts are unevenly spaced, so some moves are "
            "resets; add the flags (all 0 if no episode terminated)"
        )


def _require_no_unflagged_resets(rows: Transitions, columns: Collection[str]) -> None:
    if not (missing := [flag for flag in ("terminated", "truncated") if flag not in columns]):
        return
    moves = Moves.sample(rows)
    if (
        moves.scattered()
        or moves.leap()
        or moves.jump_to_a_start(rare_only="terminated" in columns)
    ):
        raise InvmdpError(
            f"it has no {' or '.join(missing)} flags, and some of its moves look like resets; "
            "add the flags (all 0 if no episode ended so)"
        )


def following(marked: Bools) -> Bools:
    """The row after each marked one."""
    return np.append(False, marked[:-1])
