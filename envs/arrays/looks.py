"""The symbols as which the agent is drawn, and what each says of its heading and inventory."""

import numpy as np

from ...contracts.arrays import Tree
from ...contracts.cells import Cell
from .legend import Legend
from .trees import frozen


class Looks:
    def __init__(self, legend: Legend) -> None:
        self._legend = legend
        self.headings: dict[int, int] = {}
        """Of every look, in the order in which they came up."""
        self.walked: set[int] = set()
        """Those whose heading a move has shown."""
        self._held: dict[int, Cell] = {}
        self._on_floor: dict[tuple[int, Cell], int] = {}
        """By heading and what is held."""
        self._drawn: dict[tuple[int, Cell, Cell], int] = {}

    def held(self, look: int) -> Cell | None:
        """`None` for a look that has not been seen on the floor: what is underfoot explains it."""
        return self._held.get(look)

    def may_hold(self, look: int, held: Cell) -> bool:
        return self._held.get(look, held) == held

    def may_face(self, look: int, heading: int) -> bool:
        return look not in self.walked or self.headings.get(look) == heading

    def seen_on_floor(self, look: int, heading: int, held: Cell, gained: Cell | None) -> bool:
        """A new look that the heading does not explain is a new inventory. Returns if it is new."""
        if new := look not in self._held:
            free = [
                each for each in (held, gained) if each and (heading, each) not in self._on_floor
            ]
            self._held[look] = (
                free[0] if free else self._legend.named(f"look {len(self._held) + 1}")
            )
        self._on_floor.setdefault((heading, self._held[look]), look)
        return new

    def seen_over(self, look: int, heading: int, held: Cell, underfoot: Cell) -> None:
        self._drawn[heading, held, underfoot] = look

    def drawn(self, heading: int, held: Cell, underfoot: Cell) -> int:
        """The look of such an agent, or the nearest that has been seen."""
        floor = self._legend.floor
        keys = [(heading, held, underfoot), (heading, floor, underfoot), (heading, held, floor)]
        facing = [look for look, each in self.headings.items() if each == heading]
        return [*(self._drawn[k] for k in keys if k in self._drawn), *facing, *self.headings][0]

    def nearest(self, symbol: int) -> tuple[float, int]:
        """The known look that a symbol differs least from, after the number of differences."""
        plain = self._legend.symbols.plain
        return min(
            (float(np.abs(plain[n] - plain[symbol]).clip(0, 1).sum()), n) for n in self.headings
        )

    def to_tree(self) -> Tree:
        tables = self.headings, self._held, self._on_floor, self._drawn
        return {"tables": [list(table.items()) for table in tables], "walked": sorted(self.walked)}

    def load(self, tree: Tree) -> None:
        self.headings, self._held, self._on_floor, self._drawn = map(dict, frozen(tree["tables"]))
        self.walked = set(tree["walked"])
