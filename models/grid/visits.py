"""How often an action has been tried in contexts like a given one.

A rule cannot tell what it lacks: a door that never opened is "certain" to stay shut. So tries are
counted through *views*, small sets of slots that always include the load, whatever the rules ask.
A try counts once an episode, so that repeated tries come in different surroundings.
"""

from typing import NamedTuple

import numpy as np

from .cells import ANSWERS, SHAPES, Attribute
from .frame import LOAD

_SHAPES = np.frombuffer(SHAPES, np.uint8)
_COLOURLESS = [(2 * _SHAPES + (same > 0)).tobytes() for same in ANSWERS[Attribute.SAME_COLOUR].T]
"""`[load][object]`: the object's kind and state, and whether it has the load's colour."""


class View(NamedTuple):
    slots: tuple[int, ...]
    coloured: bool
    """Whether it tells colours apart, or only whether they are the load's."""

    def of(self, context: bytes) -> bytes:
        seen = bytes([context[slot] for slot in self.slots])
        return seen if self.coloured else seen.translate(_COLOURLESS[context[LOAD]])


class Tries:
    """One action's tries."""

    def __init__(self) -> None:
        self._tries: list[tuple[bytes, int]] = []
        self._episodes: dict[View, dict[bytes, set[int]]] = {}

    def add(self, context: bytes, episode: int) -> None:
        self._tries.append((context, episode))
        for view, episodes in self._episodes.items():
            episodes.setdefault(view.of(context), set()).add(episode)

    def watch(self, own: set[int], shared: set[int]) -> None:
        """View the slots that this action involves jointly, and those of any action one by one."""
        pairs = [(LOAD, slot) for slot in sorted((own | shared) - {LOAD})]
        views = [View(tuple(sorted(own | {LOAD})), False)]
        views += [View(pair, coloured) for coloured in (False, True) for pair in pairs]
        self._episodes = {view: self._episodes.get(view) or self._count(view) for view in views}

    def _count(self, view: View) -> dict[bytes, set[int]]:
        episodes: dict[bytes, set[int]] = {}
        for context, episode in self._tries:
            episodes.setdefault(view.of(context), set()).add(episode)
        return episodes

    def episodes(self, context: bytes, coloured: bool) -> list[set[int]]:
        """For each view, the episodes in which a context that looks the same was tried."""
        return [
            episodes.get(view.of(context), set())
            for view, episodes in self._episodes.items()
            if coloured or not view.coloured
        ]
