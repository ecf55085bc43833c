"""The objects on which each effect has been seen. A rule may pool more contexts than those."""

from collections import defaultdict

from .cells import EMPTY, CellTable
from .frame import INVENTORY, Context


class Support:
    """An effect is known on the shapes that it has touched.

    Demonstrations never show an action fail, so no rule learns from them that a door needs a key.
    An inferred change to the cells that was never made empty-handed is therefore known only with
    the inventories that it was made with.
    """

    def __init__(self, cells: CellTable) -> None:
        self._cells = cells
        self._inventories: dict[tuple[int, ...], set[int]] = defaultdict(set)
        self._demonstrated: set[tuple[int, ...]] = set()

    def __len__(self) -> int:
        return len(self._inventories)

    def add(self, effect: int, touched: list[int], context: Context, demonstrated: bool) -> bool:
        """Returns whether the effect was not known there before."""
        key = self._key(effect, touched, context)
        known = self._holds(key, context)
        if demonstrated:
            self._demonstrated.add(key)
        self._inventories[key].add(self._cells.shapes[context[INVENTORY]])
        return not known

    def holds(self, effect: int, touched: list[int], context: Context) -> bool:
        return self._holds(self._key(effect, touched, context), context)

    def shapes(self, effect: int) -> list[tuple[int, ...]]:
        """Those of the cells that the effect touched, together, on each occasion."""
        return [key[1:] for key in self._inventories if key[0] == effect]

    def _holds(self, key: tuple[int, ...], context: Context) -> bool:
        if key not in self._demonstrated:
            return key in self._inventories
        return not self._inventories[key].isdisjoint(
            (EMPTY, self._cells.shapes[context[INVENTORY]])
        )

    def _key(self, effect: int, touched: list[int], context: Context) -> tuple[int, ...]:
        return effect, *[self._cells.shapes[context[slot]] for slot in touched]
