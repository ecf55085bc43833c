"""Tiles for the built-in gridworlds, as shapes in a unit square, so that any size can be drawn."""

from functools import cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ...contracts.arrays import Array, Ints

_SUPERSAMPLING = 4
"""Pillow does not smooth edges, so tiles are drawn this much larger and then reduced."""


class Shape(NamedTuple):
    kind: Literal["rectangle", "ellipse", "polygon"]
    colour: str
    points: tuple[float, ...]
    """x, y, x, y, …: a polygon's corners, or else two corners of the bounding box."""


Sprite: TypeAlias = tuple[Shape, ...]
"""Later shapes cover earlier ones, so adding sprites stacks them."""


def square(colour: str, margin: float = 0.0) -> Sprite:
    return bar(colour, margin, margin, 1 - margin, 1 - margin)


def bar(colour: str, *corners: float) -> Sprite:
    return (Shape("rectangle", colour, corners),)


def disc(colour: str, radius: float, x: float = 0.5, y: float = 0.5) -> Sprite:
    return (Shape("ellipse", colour, (x - radius, y - radius, x + radius, y + radius)),)


def polygon(colour: str, *points: float) -> Sprite:
    return (Shape("polygon", colour, points),)


def arrow(colour: str, direction: int) -> Sprite:
    """Directions 0 to 3 are up, right, down and left."""
    corners = [(0.5, 0.15), (0.82, 0.8), (0.5, 0.64), (0.18, 0.8)]
    for _ in range(direction):
        corners = [(1 - y, x) for x, y in corners]
    return polygon(colour, *(number for corner in corners for number in corner))


FLOOR = square("#e2ddd0") + square("#f3efe4", 0.03)
WALL = square("#3b4052") + sum(
    (
        bar("#565d75", left, top, right, top + 0.42)
        for left, right, top in ((0.04, 0.96, 0.04), (0, 0.46, 0.54), (0.54, 1, 0.54))
    ),
    (),
)
PLAYER = disc("#1d4f9c", 0.36) + disc("#3b82e6", 0.3)
PLAYER += disc("white", 0.07, 0.39, 0.44) + disc("white", 0.07, 0.61, 0.44)
FLAG = bar("#444444", 0.26, 0.14, 0.33, 0.88) + polygon(
    "#2fa84f", 0.33, 0.14, 0.85, 0.34, 0.33, 0.54
)


def paint(codes: Ints, sprites: tuple[Sprite, ...], pixels: int) -> Array:
    """The RGB image of `[row, column]` indices into `sprites`, at so many pixels a cell."""
    rows, columns = codes.shape
    return _tiles(sprites, pixels)[codes].swapaxes(1, 2).reshape(rows * pixels, columns * pixels, 3)


@cache
def _tiles(sprites: tuple[Sprite, ...], pixels: int) -> Array:
    from PIL import Image, ImageDraw

    side, tiles = pixels * _SUPERSAMPLING, []
    for sprite in sprites:
        pen = ImageDraw.Draw(image := Image.new("RGB", (side, side)))
        for kind, colour, points in sprite:
            getattr(pen, kind)([number * (side - 1) for number in points], fill=colour)
        tiles.append(np.asarray(image.reduce(_SUPERSAMPLING)))
    return np.stack(tiles)
