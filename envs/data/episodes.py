"""Keeping the jumps between episodes out of recorded moves."""

import numpy as np

from ...contracts.arrays import Array, Bools
from ...contracts.errors import InvmdpError
from ..transitions import Transitions


def paired(rows: Transitions, step_limit: int | None) -> Transitions:
    """D4RL's layout: a row's successor is the next row, so an episode's last one is not saved.

    A row that ran out of time is dropped. One that terminated keeps its reward and its ending,
    with its own observation for a successor: the next row's would be a false edge to a start.
    """
    cut = rows.truncated | _out_of_time(rows.terminated, step_limit)
    cut[-1] = True
    if not (kept := rows.terminated | ~cut).any():
        raise InvmdpError("no row has a successor; save next_observations too")
    moves = _only(rows, kept)
    moves.next_observations[:] = rows.observations[np.flatnonzero(kept) + ~moves.terminated]
    return moves


def _out_of_time(terminated: Bools, step_limit: int | None) -> Bools:
    """Where the env's time limit fell, for a file that does not mark it."""
    if step_limit is None:
        return np.zeros_like(terminated)
    rows = np.arange(len(terminated))
    began = np.maximum.accumulate(np.where(np.roll(terminated, 1), rows, 0))
    return np.asarray((rows - began) % step_limit == step_limit - 1)


def without_resets(rows: Transitions) -> Transitions:
    """Drop the rows that may be resets, if every ending's successor begins the next row.

    A plain loop over a vector env records so. Under same-step autoreset an ending's successor is
    the next start, and under next-step autoreset the row after an ending is the reset itself.
    """
    ended = rows.terminated | rows.truncated
    ends = np.flatnonzero(ended[:-1])
    following = rows[ends + 1]
    if not len(ends) or not np.array_equal(rows.next_observations[ends], following.observations):
        return rows
    kept = ~rows.truncated | rows.terminated
    # A reset earns nothing, ends nothing, and does not always set out from the first start.
    restarts = (following.observations == rows.observations[0]).all()
    if not (restarts or following.rewards.any() or ended[ends + 1].any()):
        kept[ends + 1] = rows.terminated[ends] & _are_starts(rows, ends[rows.terminated[ends]] + 1)
    return _only(rows, kept) if kept.any() else rows


def _are_starts(rows: Transitions, after: Array) -> bool:
    """Whether some other row sets out from one of these rows' observations, so it is not final."""
    flat = np.ascontiguousarray(rows.observations).reshape(len(rows), -1)
    keys = flat.view(f"V{flat[0].nbytes}").ravel()
    others = np.ones(len(rows), bool)
    others[after] = False
    return bool(np.isin(keys[after], keys[others]).any())


def _only(rows: Transitions, kept: Bools) -> Transitions:
    """A copy in which each episode is cut before a dropped row."""
    moves = rows[kept]
    moves.truncated[:] |= np.append(~kept[1:], False)[kept] & ~moves.terminated
    return moves
