"""Objects that move by themselves. They say nothing about the action, so effects leave them out."""

from collections import defaultdict

from .cells import CODES, VACANT
from .effects import Effect, writes_between
from .frame import LOAD

_SLOTS = 8
"""An action's own effects stay in a few slots. Drift shows in many, under every action."""
_KINDS = CODES[:, 0].tobytes()


class Drift:
    def __init__(self, n_actions: int) -> None:
        self.kinds: set[int] = set()
        """The kinds of object that drift."""
        self._n_actions = n_actions
        self._sightings: dict[int, set[tuple[int, int]]] = defaultdict(set)

    def notice(self, context: bytes, action: int, effect: Effect) -> bool:
        """Take note of a step. Returns whether it shows that a further kind drifts."""
        known = len(self.kinds)
        for write in effect.writes:
            if context[write.slot] != VACANT:
                sightings = self._sightings[kind := _KINDS[context[write.slot]]]
                sightings.add((action, write.slot))
                actions, slots = map(set, zip(*sightings, strict=True))
                if len(actions) == self._n_actions and len(slots) >= _SLOTS:
                    self.kinds.add(kind)
        return len(self.kinds) > known

    def left_out_of(self, context: bytes, effect: Effect) -> Effect:
        """The effect, less the cells that a drifting object entered or left."""
        if not self.kinds:
            return effect
        after = bytearray(context)
        for write in effect.writes:
            old, new = context[write.slot], write.of(context[write.source])
            if write.slot == LOAD or self.kinds.isdisjoint((_KINDS[old], _KINDS[new])):
                after[write.slot] = new
        return effect._replace(writes=writes_between(context, bytes(after)))
