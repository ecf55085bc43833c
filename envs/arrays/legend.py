"""The cell for which each symbol stands."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...contracts.arrays import Array, Ints, Tree
from ...contracts.cells import Attribute, Cell
from .parts import ChannelSplitter, Splitter, TileSplitter
from .symbols import MOST_SYMBOLS, Symbols
from .trees import frozen

_EVERY_LAYOUT = 0.9
"""A thing that so many layouts have plays a part of its own, whatever else has its shape."""
_LEAST_RECOLOURINGS = 2
"""Of shapes that layouts draw in any colour. One could be two things that look alike."""
_LARGEST_CODE = 2**20
"""A code up to this is its own kind."""


class Colouring(NamedTuple):
    """Which symbols are one kind of thing in several colours."""

    channels: tuple[int, int] = (0, 0)
    """The range of those that hold the colour, in an array of codes."""
    recolourings: int = 0
    """How many colours beyond their first the shapes that are kinds have come in."""
    fixed: tuple[int, ...] = ()
    """A symbol of each shape whose colours are kinds of their own."""


class Legend:
    """A kind for each symbol, and for pictures and recoloured codes a comparable colour too."""

    def __init__(
        self, symbols: Symbols, floor: int, channels: Sequence[str], colouring: Colouring
    ) -> None:
        self.symbols, self._floor, self._channels = symbols, floor, channels
        self._colouring = colouring
        self._split = _splitter(symbols, floor, channels, range(*colouring.channels))
        self._fixed = {self._split(symbol).shape for symbol in colouring.fixed}
        coloured = bool(symbols.white or colouring.recolourings)
        self._names: list[dict[int, str]] = [{} for _ in range(1 + coloured)]
        self._values: list[dict[str, int]] = [{} for _ in self._names]
        kinds, *colours = self._names
        self.attributes = (
            Attribute("kind", kinds),
            *(Attribute("colour", c, True) for c in colours),
        )
        self._single_codes = not symbols.white and len(channels) == 1
        self.table: Ints = np.zeros((MOST_SYMBOLS, len(self._names)), np.int64)
        """`[symbol, attribute]`: the cells of those that have been added."""
        self.known = np.zeros(MOST_SYMBOLS, bool)
        self._symbol_of: dict[Cell, int] = {}
        self.floor = self.add(floor)

    @classmethod
    def fit(
        cls, symbols: Symbols, floor: int, channels: Sequence[str], layouts: Sequence[set[int]]
    ) -> Self:
        """From the symbols that each of some layouts begins with, apart from the agent's."""
        runs = [range(0)] if symbols.white else _colour_channels(np.array(symbols.patches))
        colourings = [
            _colouring(_splitter(symbols, floor, channels, run), run, floor, layouts)
            for run in runs
        ]
        best = max(colourings, key=lambda each: each.recolourings, default=Colouring())
        enough = best.recolourings >= _LEAST_RECOLOURINGS
        return cls(symbols, floor, channels, best if enough else Colouring())

    def add(self, symbol: int, lasting: bool = True) -> Cell:
        """Unless it is `lasting`, the symbol may yet turn out to be a look of the agent."""
        whole, shape, colour = self._split(symbol)
        shared = self._colouring.recolourings and shape not in self._fixed
        code = self.symbols.patches[symbol].ravel()[0].item()
        if self._single_codes and code % 1 == 0 and 0 <= code < _LARGEST_CODE:
            self._name(0, int(code), whole)
        self.table[symbol] = cell = self.named(shape if shared else whole, colour)
        self.known[symbol], self._symbol_of[cell] = lasting, symbol
        return cell

    def named(self, kind: str, colour: str = "") -> Cell:
        """The cell with these names, which need not be any symbol's."""
        names = (kind or "floor", colour or "colourless")[: len(self._names)]
        for attribute, name in enumerate(names):
            if name not in self._values[attribute]:
                first = _LARGEST_CODE * self._single_codes
                self._name(attribute, first + len(self._names[attribute]), name)
        return tuple(self._values[attribute][name] for attribute, name in enumerate(names))

    def _name(self, attribute: int, value: int, name: str) -> None:
        self._names[attribute][value], self._values[attribute][name] = name, value

    def words(self, cell: Cell) -> str:
        kind, *colour = (names[value] for names, value in zip(self._names, cell, strict=True))
        return " ".join([*(each for each in colour if each not in f"{kind} colourless"), kind])

    def cell_called(self, words: str) -> Cell | None:
        return next((cell for cell in self._symbol_of if self.words(cell) == words), None)

    def symbol(self, cell: Cell) -> int:
        """A cell that has not been seen in its colour is drawn in another."""
        if cell in self._symbol_of:
            return self._symbol_of[cell]
        return next((n for each, n in self._symbol_of.items() if each[0] == cell[0]), self._floor)

    def to_tree(self) -> Tree:
        return {
            "floor": self._floor,
            "channels": self._channels,
            "colouring": self._colouring,
            "names": [list(names.items()) for names in self._names],
            "added": [[n, bool(self.known[n])] for n in self._symbol_of.values()],
        }

    @classmethod
    def from_tree(cls, tree: Tree, symbols: Symbols) -> Self:
        legend = cls(
            symbols, tree["floor"], tree["channels"], Colouring(*frozen(tree["colouring"]))
        )
        for attribute, names in enumerate(tree["names"]):
            for value, name in names:
                legend._name(attribute, value, name)
        for symbol, lasting in tree["added"]:
            legend.add(symbol, lasting)
        return legend


def _splitter(symbols: Symbols, floor: int, channels: Sequence[str], colour: range) -> Splitter:
    if symbols.white:
        return TileSplitter(symbols, floor)
    return ChannelSplitter(symbols, floor, channels, colour)


def _colour_channels(patches: Array) -> list[range]:
    """Any one layer of codes, or any run of bits of which at most one is ever set."""
    values = patches.reshape(len(patches), -1)
    n = values.shape[1]
    if not np.isin(values, (0, 1)).all():
        return [range(channel, channel + 1) for channel in range(n)] if n > 1 else []
    runs = [range(first, last) for first in range(n) for last in range(n, first + 1, -1)]
    return [run for run in runs if len(run) < n and values[:, run].sum(axis=1).max() <= 1]


def _colouring(split: Splitter, run: range, floor: int, layouts: Sequence[set[int]]) -> Colouring:
    counts = Counter(symbol for layout in layouts for symbol in sorted(layout))
    usual = {symbol for symbol, count in counts.items() if count >= _EVERY_LAYOUT * len(layouts)}
    fixed = {split(symbol).shape: symbol for symbol in sorted(usual | {floor})}
    free = [shape for symbol in counts if (shape := split(symbol).shape) not in fixed]
    return Colouring((run.start, run.stop), len(free) - len(set(free)), tuple(fixed.values()))
