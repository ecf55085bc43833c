"""Objects that move or appear by themselves. They tell no action, so effects leave them out."""

from collections import defaultdict

from .cells import EMPTY, CellTable
from .effects import Effect, writes_between
from .frame import INVENTORY, Context


class Drift:
    """An action's own effects stay in a few slots: at most the agent's row and column, if it slips.

    Drift shows under every action, and under one of them in more slots than those.
    """

    def __init__(self, n_actions: int, cells: CellTable, radius: int) -> None:
        self.kinds: set[int] = set()
        """The kinds of object that drift."""
        self._n_actions, self._cells, self._own_slots = n_actions, cells, 4 * radius + 1
        self._sightings: dict[int, dict[int, set[int]]] = defaultdict(dict)

    def notice(self, context: Context, action: int, effect: Effect) -> bool:
        """Take note of a step. Returns whether it shows that a further kind drifts."""
        known = len(self.kinds)
        for slot, new in effect.written(context, self._cells).items() if effect.writes else ():
            kind = self._cells.kind(new if context[slot] == EMPTY else context[slot])
            (slots := self._sightings[kind]).setdefault(action, set()).add(slot)
            if len(slots) == self._n_actions and max(map(len, slots.values())) > self._own_slots:
                self.kinds.add(kind)
        return len(self.kinds) > known

    def left_out_of(self, context: Context, effect: Effect) -> Effect:
        """The effect, less the cells that a drifting object entered or left."""
        if not (self.kinds and effect.writes):
            return effect
        after, cells = list(context), self._cells
        for slot, new in effect.written(context, cells).items():
            if slot == INVENTORY or self.kinds.isdisjoint(map(cells.kind, (context[slot], new))):
                after[slot] = new
        return effect._replace(writes=writes_between(context, tuple(after), cells))
