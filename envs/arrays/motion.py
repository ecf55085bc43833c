"""How actions usually move and turn the agent, and what tells its heading."""

from collections import Counter, defaultdict
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from ...contracts.arrays import Array, Floats, Ints
from ...contracts.cells import HEADINGS
from .tracks import LEAST_EVIDENCE, Track, joint_counts, log_evidence
from .walk import Walk

Place: TypeAlias = tuple[int, int]

UP = 3
"""The heading of an agent whose moves do not depend on the way that it faces."""
_CONSISTENT, _ERRATIC = 0.9, 0.75
"""Shares of an action's moves that go its usual way: enough to need no heading, and too few."""


class Motion(NamedTuple):
    moves: tuple[tuple[tuple[int, int], ...], ...]
    """For each action, the cells ahead and to the right that it moves, the commonest first."""
    turns: tuple[int, ...]
    """For each action, the quarter turns to the right."""
    headings: tuple[tuple[float, int], ...] = ()
    """Each value that tells a heading, with that heading. There are none if moves are absolute."""
    entry: int | None = None
    """The entry that has those values. By default, they are the agent's looks."""

    def landings(self, pose: tuple[int, int, int], action: int) -> list[Place]:
        """Where the action may take the agent, the likeliest first. An unknown one is any."""
        (row, column, _), (down, across) = pose, HEADINGS[pose[2]]
        moves = self.moves[action] if action >= 0 else [m for each in self.moves for m in each]
        return [(row + a * down + r * across, column + a * across - r * down) for a, r in moves]

    def stays(self, action: int) -> bool:
        """Whether this is an action that neither moves nor turns."""
        return action >= 0 and not (self.moves[action] or self.turns[action])

    def turned(self, pose: tuple[int, int, int], action: int, place: Place) -> int | None:
        """The usual heading after a step to this place, unless it may have been any turn."""
        if action >= 0 and (place == pose[:2] or place in self.landings(pose, action)):
            return (pose[2] + self.turns[action]) % 4
        return None if place == pose[:2] else pose[2]

    def heading_shown(self, was: Place, place: Place, action: int) -> int | None:
        """The heading before a step, if the action only ever moves the agent one cell ahead."""
        step = place[0] - was[0], place[1] - was[1]
        ahead = action >= 0 and self.moves[action] == ((1, 0),) and step in HEADINGS
        return HEADINGS.index(step) if ahead else None

    @classmethod
    def fit(cls, track: Track, entries: Floats, walk: Walk, n_actions: int) -> tuple[Self, bool]:
        """Also whether the walk leaves no doubt about the headings."""
        (shown, moves), tags = track.moves(walk), track.tags(entries)
        before, after, actions = walk.before[shown], walk.after[shown], walk.steps.actions[shown]
        moved = moves.any(axis=1)
        given = moves[moved], actions[moved]
        gains = {n: log_evidence(*given, tag[before][moved]) for n, tag in tags.items()}
        entry = max(gains, key=gains.__getitem__)
        gain, tag = gains[entry] - log_evidence(*given), tags[entry]
        absolute, tagged = _consistency(*given), _consistency(*given, tag[before][moved])
        relative = gain >= LEAST_EVIDENCE / 2 or (gain > 0 and absolute < _ERRATIC and tagged == 1)
        told = _headings(tag[before], tag[after], actions, moves) if relative else {}
        n_shown = len(set(told.values()))
        if relative and len({heading % 2 for heading in told.values()}) == 1:
            told = _across_corridor(tag[before][~moved], tag[after][~moved], actions[~moved], told)
        facing = np.array([told.get(value, -1) if relative else UP for value in tag.tolist()])
        steps = [Counter[tuple[int, int]]() for _ in range(n_actions)]
        turns = [Counter[int]() for _ in range(n_actions)]
        for old, new, action, (row, column) in zip(
            facing[before].tolist(), facing[after].tolist(), actions, moves.tolist(), strict=True
        ):
            down, across = HEADINGS[old]
            if old >= 0 and (row or column):
                steps[action][row * down + column * across, row * across - column * down] += 1
            if min(old, new) >= 0:
                turns[action][(new - old) % 4] += 1
        motion = cls(
            tuple(tuple(move for move, _ in each.most_common()) for each in steps),
            tuple(max(each, key=each.__getitem__, default=0) for each in turns),
            tuple(told.items()),
            entry if relative else None,
        )
        if relative:
            return motion, n_shown == len(HEADINGS) and all(turns)
        ways = {move for each in motion.moves for move in each[:1]}
        return motion, len(ways) > 1 and (absolute >= _CONSISTENT or gain <= 0)


def _consistency(moves: Ints, *causes: Array) -> float:
    """The share of moves that are the commonest under their causes."""
    counts = joint_counts(moves, *causes)
    return float(counts.max(axis=1).sum() / counts.sum())


def _headings(old: Array, new: Array, actions: Ints, moves: Ints) -> dict[float, int]:
    """Forward is the action that most often moves the agent one cell and leaves its tag alone."""
    single = np.abs(moves).sum(axis=1) == 1
    forward = np.bincount(actions[single], (old == new)[single] + 1 / len(old), 1).argmax()
    votes, taken = defaultdict[float, Counter[int]](Counter), single & (actions == forward)
    for tag, move in zip(old[taken].tolist(), moves[taken].tolist(), strict=True):
        votes[tag][HEADINGS.index(tuple(move))] += 1
    return {tag: counts.most_common(1)[0][0] for tag, counts in votes.items()}


def _across_corridor(
    old: Array, new: Array, actions: Ints, told: dict[float, int]
) -> dict[float, int]:
    """Moves along one line cannot tell left from right, so the first turning action is left."""
    turning = np.isin(old, list(told)) & ~np.isin(new, list(told))
    if not turning.any():
        return told
    counts = np.bincount(actions[turning])
    left = turning & (actions == (2 * counts >= counts.max()).argmax())
    pairs = zip(old[left].tolist(), new[left].tolist(), strict=True)
    return {turned: (told[tag] - 1) % 4 for tag, turned in pairs} | told
