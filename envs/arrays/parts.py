"""A symbol as a shape and a colour, in words."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ...contracts.arrays import Floats
from .lighting import TOLERANCE, close
from .symbols import Symbols

_SAME_HUE = 0.995
"""The cosine between two colours, seen from the floor's. Anti-aliasing keeps that direction."""
_HUES = {
    "red": (1, 0, 0),
    "orange": (1, 0.5, 0),
    "yellow": (1, 1, 0),
    "green": (0, 1, 0),
    "cyan": (0, 1, 1),
    "blue": (0, 0.2, 1),
    "purple": (0.6, 0.1, 1),
    "pink": (1, 0.2, 0.8),
}
_GREYS = {"black": 0.0, "grey": 0.4, "white": 1.0}
_LEAST_SATURATION = 0.25


class Parts(NamedTuple):
    whole: str
    """No two symbols have the same."""
    shape: str
    colour: str


class Splitter(Protocol):
    def __call__(self, symbol: int) -> Parts: ...


class ChannelSplitter:
    """Codes, in which the `colour` channels may be a colour.

    They are named by the bits that are set, or by the layers that differ from the floor's.
    """

    def __init__(self, symbols: Symbols, floor: int, names: Sequence[str], colour: range) -> None:
        self._symbols, self._floor, self._names, self._colour = symbols, floor, names, colour

    def __call__(self, symbol: int) -> Parts:
        channels = range(len(self._names))
        shape = [channel for channel in channels if channel not in self._colour]
        whole = self._words(symbol, channels) or ("floor" if symbol == self._floor else "blank")
        if not self._colour:
            return Parts(whole, whole, "")
        return Parts(
            whole, self._words(symbol, shape), self._words(symbol, self._colour) or "plain"
        )

    def _words(self, symbol: int, channels: Iterable[int]) -> str:
        values, floor = (self._symbols.patches[n].ravel().tolist() for n in (symbol, self._floor))
        if len(values) == 1:
            return f"code {_number(values[0])}"
        if {*values, *floor} <= {0, 1}:
            return " + ".join(self._names[n] for n in channels if values[n])
        differing = [n for n in channels if values[n] != floor[n]]
        return " + ".join(f"{self._names[n]} = {_number(values[n])}" for n in differing)


class TileSplitter:
    """Two tiles have one shape if they differ, wherever they do, by a multiple of one colour."""

    def __init__(self, symbols: Symbols, floor: int) -> None:
        self._symbols, self._floor = symbols, symbols.plain[floor]
        self._background = np.median(self._floor, axis=(0, 1))
        self._hues: dict[str, Floats] = {}
        self._parts = {floor: Parts("floor", "floor", "")}
        self._shapes: list[dict[str, int]] = []
        """Each one's symbols, by their colours."""

    def __call__(self, symbol: int) -> Parts:
        if symbol not in self._parts:
            tile = self._symbols.plain[symbol]
            colour = self._colour(tile)
            fits = (n for n, each in enumerate(self._shapes) if self._recolours(tile, colour, each))
            if (number := next(fits, len(self._shapes))) == len(self._shapes):
                self._shapes.append({})
            self._shapes[number][colour] = symbol
            shape = f"tile {number + 1}"
            self._parts[symbol] = Parts(f"{colour} {shape}", shape, colour)
        return self._parts[symbol]

    def _colour(self, tile: Floats) -> str:
        """That of the pixel that stands out most from the floor."""
        drawn = np.abs(tile - self._floor).max(axis=2) > TOLERANCE
        pixels = tile[drawn] if drawn.any() else tile[0]
        pixel = pixels[np.linalg.norm(pixels - self._background, axis=1).argmax()]
        hue = _unit(pixel - self._background)
        for name, known in self._hues.items():
            if hue @ known > _SAME_HUE:
                return name
        name = _colour_word(pixel)
        namesakes = sum(known.split()[0] == name for known in self._hues)
        self._hues[name := f"{name} ({namesakes + 1})" if namesakes else name] = hue
        return name

    def _recolours(self, tile: Floats, colour: str, shape: dict[str, int]) -> bool:
        other = self._symbols.plain[next(iter(shape.values()))]
        # A tile of one colour has no shape: walls, water and exits would all be alike.
        if colour in shape or close(tile, tile[:1, :1]) or close(other, other[:1, :1]):
            return False
        difference = tile - other
        pixels = difference.reshape(-1, tile.shape[2])
        axis = _unit(pixels[np.linalg.norm(pixels, axis=1).argmax()])
        return bool(close(difference, (difference @ axis).clip(0)[..., None] * axis))


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) or 1))


def _colour_word(pixel: Floats) -> str:
    rgb = np.resize(pixel, 3)
    if np.ptp(rgb) <= _LEAST_SATURATION * rgb.max():
        return min(_GREYS, key=lambda name: abs(_GREYS[name] - rgb.max()))
    pure = (rgb - rgb.min()) / np.ptp(rgb)
    return min(_HUES, key=lambda name: float(np.linalg.norm(pure - _HUES[name])))


def _number(value: float) -> str:
    return str(int(value)) if value % 1 == 0 else f"{value:.7g}"
