"""What a step changed, in the agent's frame and in words that fit any object of any colour."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Observation
from ...contracts.errors import InvmdpError
from ...envs.minigrid.missions import HEADINGS
from .cells import CODES, SHAPES, pack
from .frame import Frame, slots_by_offset

KEEP = -1


class Write(NamedTuple):
    """`slot` takes the object that was in `source`, with any attributes given here replaced."""

    slot: int
    source: int
    kind: int = KEEP
    colour: int = KEEP
    state: int = KEEP

    def of(self, old: int) -> int:
        """The byte written, given the byte that was in `source`."""
        return _rewrites(self.kind, self.colour, self.state)[old]


class Effect(NamedTuple):
    """A motion, in cells and quarter turns to the right, and the slots that changed."""

    ahead: int = 0
    right: int = 0
    turn: int = 0
    writes: tuple[Write, ...] = ()

    def landing(self, radius: int) -> int:
        """The slot in which the agent ends."""
        return slots_by_offset(radius)[self.ahead, self.right]

    def touched(self, radius: int) -> list[int]:
        """The slots that it moves into or writes."""
        entered = [self.landing(radius)] if self.ahead or self.right else []
        return entered + [write.slot for write in self.writes]

    def shapes_touched(self, context: bytes, radius: int) -> bytes:
        """The kind and state of each object that it would touch in this context."""
        return bytes([SHAPES[context[slot]] for slot in self.touched(radius)])


NOTHING = Effect()


def effect_between(frame: Frame, before: tuple[bytes, int], after: tuple[bytes, int]) -> Effect:
    """The effect of a step from one (scene, pose) to another."""
    row, column, facing = frame.place(before[1])
    next_row, next_column, next_facing = frame.place(after[1])
    ahead, right = (
        (next_row - row) * down + (next_column - column) * across
        for down, across in (HEADINGS[facing], HEADINGS[(facing + 1) % 4])
    )
    if (distance := max(abs(ahead), abs(right))) > frame.radius:
        raise InvmdpError(
            f"one step moved the agent {distance} cells, past the local model's radius of "
            f"{frame.radius}; raise the radius in `model_settings`, or pin a `layout`"
        )
    writes: tuple[Write, ...] = ()
    if before[0] != after[0]:
        writes = writes_between(frame.context(*before), frame.context(after[0], before[1]))
    return Effect(ahead, right, (next_facing - facing) % 4, writes)


def reach_between(before: Observation, after: Observation) -> tuple[int, int]:
    """How many cells the agent moved, and how far from it the farthest cell changed."""
    origin = np.asarray(before["pose"][:2], int)
    changed = np.argwhere(np.not_equal(before["grid"], after["grid"]))[:, :2]
    moved = np.abs(after["pose"][:2] - origin).max()
    return int(moved), int(np.abs(changed - origin).max(initial=0))


def writes_between(old: bytes, new: bytes) -> tuple[Write, ...]:
    """From one context to another. An object that left one slot and entered another has moved."""
    changed = [slot for slot in range(len(old)) if old[slot] != new[slot]]
    sources = {old[slot]: slot for slot in reversed(changed)}
    return tuple(
        Write(slot, sources[new[slot]])
        if new[slot] in sources
        else _alteration(slot, old[slot], new[slot])
        for slot in changed
    )


def _alteration(slot: int, old: int, new: int) -> Write:
    """An object of another kind is new altogether; otherwise what stayed is left unsaid."""
    was, now = CODES[old].tolist(), CODES[new].tolist()
    if was[0] == now[0]:
        now = [KEEP if first == second else second for first, second in zip(was, now, strict=True)]
    return Write(slot, slot, *now)


@cache
def _rewrites(kind: int, colour: int, state: int) -> bytes:
    given = np.array([kind, colour, state])
    return pack(np.where(given == KEEP, CODES, given)).tobytes()
