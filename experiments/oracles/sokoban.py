"""A compiled breadth-first search that is given Sokoban's rules.

A state is one integer: a bit for each floor cell that holds a box, and below those the player.
"""

from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...contracts.compiled import compiled, inlined
from ...contracts.errors import InvmdpError
from ...envs.levels import sokoban as codes
from ...envs.textmap import MOVES

_PLAYER_BITS = 6
_MOST_FLOOR = 64 - _PLAYER_BITS
_FIRST_BITS = 14
"""The hash set starts with 2¹⁴ slots, and is never more than half full."""


class Solution(NamedTuple):
    actions: list[int] | None
    """A shortest solution, or `None` if there is none."""
    n_states: int


def solve(level: Ints, prune: bool = False) -> Solution:
    """Search a level of codes whose outermost cells are walls.

    Args:
        prune: Push no box onto a cell from which it could reach no target even if it were alone.
    """
    floor = np.argwhere(level != codes.WALL)
    if len(floor) > _MOST_FLOOR:
        raise InvmdpError(f"the search packs at most {_MOST_FLOOR} floor cells, not {len(floor)}")
    numbers, held = np.full(level.shape, -1), level[tuple(floor.T)]
    numbers[tuple(floor.T)] = np.arange(len(floor))
    around = floor[:, None] + np.array(MOVES[:4])
    beside = numbers[around[..., 0], around[..., 1]]
    targets = np.isin(held, (codes.TARGET, codes.BOX_ON_TARGET, codes.PLAYER_ON_TARGET))
    bits = np.int64(1) << np.arange(_PLAYER_BITS, _PLAYER_BITS + len(floor))
    start = bits[np.isin(held, (codes.BOX, codes.BOX_ON_TARGET))].sum() + held.argmax()
    allowed = _live(beside, targets) if prune else np.ones(len(floor), bool)
    actions, n_states = _search(start, bits[targets].sum(), beside, bits, allowed)
    return Solution(actions[::-1].tolist() if len(actions) else None, n_states)


def _live(beside: Ints, targets: Bools) -> Bools:
    live, room_behind = targets, np.roll(beside, 2, axis=1) >= 0
    while ((wider := live | (room_behind & (beside >= 0) & live[beside]).any(1)) != live).any():
        live = wider
    return live


@inlined
def _add(slots: Ints, n_bits: int, state: int) -> bool:
    """Gives whether the state is new."""
    slot = np.int64((np.uint64(state) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - n_bits))
    while slots[slot] != 0:
        if slots[slot] == state:
            return False
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot] = state
    return True


@compiled
def _search(start: int, solved: int, beside: Ints, bits: Ints, allowed: Bools) -> tuple[Ints, int]:
    """The actions from last to first, or none, and the number of states."""
    n_bits, head, n_states = _FIRST_BITS, 0, 1
    slots = np.zeros(1 << n_bits, np.int64)
    queue, origins = np.empty(len(slots) // 2, np.int64), np.empty(len(slots) // 2, np.int64)
    queue[0] = start
    _add(slots, n_bits, start)
    while head < n_states:
        if n_states + 4 > len(queue):
            n_bits += 1
            slots = np.zeros(1 << n_bits, np.int64)
            for state in queue[:n_states]:
                _add(slots, n_bits, state)
            queue, origins = np.concatenate((queue, queue)), np.concatenate((origins, origins))
        head, n_states = _expand(
            slots, n_bits, queue, origins, head, n_states, solved, beside, bits, allowed
        )
        if head < 0:
            return _actions_to(n_states - 1, origins), n_states
    return np.empty(0, np.int64), n_states


@compiled
def _expand(
    slots: Ints,
    n_bits: int,
    queue: Ints,
    origins: Ints,
    head: int,
    n_states: int,
    solved: int,
    beside: Ints,
    bits: Ints,
    allowed: Bools,
) -> tuple[int, int]:
    """Go on until the queue is empty or full. The head is −1 if the last state solves the level."""
    while head < n_states and n_states + 4 <= len(queue):
        player = queue[head] & ((1 << _PLAYER_BITS) - 1)
        for action in range(4):
            boxes, ahead = queue[head] - player, beside[player, action]
            if ahead < 0:
                continue
            if boxes & bits[ahead]:
                beyond = beside[ahead, action]
                if beyond < 0 or boxes & bits[beyond] or not allowed[beyond]:
                    continue
                boxes ^= bits[ahead] | bits[beyond]
            if _add(slots, n_bits, boxes | ahead):
                queue[n_states], origins[n_states] = boxes | ahead, 4 * head + action
                n_states += 1
                if boxes == solved:
                    return -1, n_states
        head += 1
    return head, n_states


@compiled
def _actions_to(state: int, origins: Ints) -> Ints:
    actions = []
    while state:
        state, action = divmod(origins[state], 4)
        actions.append(action)
    return np.array(actions, np.int64)
