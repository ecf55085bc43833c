"""Cutting an observation into one patch for each cell, and the entries that lie beside the grid."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from math import prod
from operator import getitem
from typing import TypeAlias

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Observation
from ..codec import Codec, Leaf, require_whole_entries
from ..spaces import Space

Path: TypeAlias = tuple[str | int, ...]
Sheet: TypeAlias = tuple[Path, int | None]
"""An array within the observation, and the axis of its channels if it has one."""

_MOST_CELLS, _MOST_CHANNELS, _MOST_ENTRIES = 256 * 256, 256, 64
_LEAST_CELLS = 6
_PICTURE_CHANNELS = (1, 3, 4)
_BRIGHT = 128
_LARGEST_TILE, _LEAST_TILES = 128, 3
"""In pixels, and along each side of a picture."""
_LEAST_REPEATS = 4
"""Patches must come up this often on average. Noise and smooth pictures do not repeat."""
_SHORTLIST = 4
"""So many of the most compact tilings, and of the plain square ones, are searched for an agent."""
_SAMPLE = 8
"""The frames on which tilings are compared."""


@dataclass(frozen=True)
class Cut:
    sheets: tuple[Sheet, ...]
    """Their channels are joined."""
    entries: tuple[Path, ...]
    """The other numeric parts of the observation."""
    dtype: str
    tile: tuple[int, int] = (1, 1)
    margin: tuple[int, int] = (0, 0)
    """The pixels above and left of the first tile."""
    planes: tuple[tuple[int, float], ...] = ()
    """Channels that have one value throughout the grid, each with its usual one. They count as
    entries, not as part of each cell."""

    def image(self, observation: Observation) -> Array:
        """`[y, x, channel]`, which for one sheet is a view of the observation."""
        parts = [_channels_last(np.asarray(at(observation, p)), axis) for p, axis in self.sheets]
        return np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]

    def tiles(self, image: Array) -> Array:
        """`[row, column, y, x, channel]`: a view of the image."""
        (height, width), (top, left) = self.tile, self.margin
        rows, columns = (len(image) - top) // height, (image.shape[1] - left) // width
        inside = image[top : top + rows * height, left : left + columns * width]
        return inside.reshape(rows, height, columns, width, -1).swapaxes(1, 2)

    def apart(self, observation: Observation) -> tuple[Array, tuple[float, ...]]:
        """The patches, as `tiles` gives them, and the value of each entry."""
        if (image := self.image(observation)).dtype != self.dtype or self.planes:
            if np.dtype(self.dtype).kind != "f":
                require_whole_entries(image)
            image = image.astype(self.dtype)
        values = [v for path in self.entries for v in np.ravel(at(observation, path)).tolist()]
        for channel, usual in self.planes:
            plane = image[..., channel]
            values.append(plane[0, 0].item() if (level := (plane == plane[0, 0]).all()) else usual)
            if level:
                plane[:] = usual
        return self.tiles(image), tuple(values)

    def joined(self, patches: Array, values: Sequence[float], space: Space) -> Observation:
        """The observation that `apart` takes to these. Text and margins are left blank."""
        rows, columns, height, width, _ = patches.shape
        image = patches.swapaxes(1, 2).reshape(rows * height, columns * width, -1)
        whole = _blank(space)
        blank = self.image(whole)
        spare = np.subtract(blank.shape[:2], np.multiply(self.tiles(blank).shape[:2], self.tile))
        image = np.pad(image, [*zip(self.margin, spare - self.margin, strict=True), (0, 0)])
        left, parts = list(values), {}
        for path in self.entries:
            like = np.asarray(at(whole, path))
            parts[path] = np.reshape(left[: like.size], like.shape).astype(like.dtype)[()]
            del left[: like.size]
        for (channel, usual), value in zip(self.planes, left, strict=True):
            if (image[..., channel] == usual).all():
                image[..., channel] = value
        for path, axis in self.sheets:
            like = at(whole, path)
            own, image = np.split(image, [1 if axis is None else like.shape[axis]], axis=2)
            own = own[..., 0] if axis is None else np.moveaxis(own, 2, axis)
            parts[path] = own.astype(like.dtype)
        return _with_parts(whole, parts)

    def fits(self, space: Space, patch: tuple[int, ...]) -> bool:
        """Whether it cuts this space's observations into patches of this shape."""
        try:
            return self.apart(_blank(space))[0].shape[2:] == patch
        except (LookupError, TypeError, ValueError):
            return False

    def entry_names(self, observation: Observation) -> list[str]:
        names = []
        for path in self.entries:
            size = np.size(at(observation, path))
            names += [path_name(path) + f"[{n}]" * (size > 1) for n in range(size)]
        return names + [f"channel {channel}" for channel, _ in self.planes]

    def channel_names(self, observation: Observation, word: str) -> list[str]:
        """A sheet among several goes by its key."""
        names = []
        for path, axis in self.sheets:
            key = path_name(path) if len(self.sheets) > 1 else ""
            count = 1 if axis is None else np.shape(at(observation, path))[axis]
            names += [key if key and count == 1 else f"{key} {word} {n}" for n in range(count)]
        return [name.strip() for name in names]


def at(observation: Observation, path: Path) -> Observation:
    return reduce(getitem, path, observation)


def path_name(path: Path) -> str:
    return ".".join(map(str, path))


def keys_of(patches: Array) -> list[bytes]:
    """The bytes of each patch, in reading order."""
    flat = np.ascontiguousarray(patches).reshape(prod(patches.shape[:2]), -1)
    keys: list[bytes] = flat.view(f"V{flat.strides[-1] * flat.shape[1]}").ravel().tolist()
    return keys


def plain_cuts(space: Space) -> list[Cut]:
    """Each way to take some of a space's arrays for the layers of one grid."""
    leaves = [leaf for leaf in Codec(space).leaves if not isinstance(leaf.space, spaces.Text)]
    options = [(leaf, axis, size) for leaf in leaves for axis, size in _sizes(leaf)]
    cuts = []
    for leaf, axis, size in options:
        alike = {other.path: (other, each) for other, each, same in options if same == size}
        sheets = alike | {leaf.path: (leaf, axis)}
        small = [each.path for each in leaves if prod(each.space.shape or ()) <= _MOST_ENTRIES]
        cuts.append(
            Cut(
                tuple((path, each) for path, (_, each) in sheets.items()),
                tuple(path for path in small if path not in sheets),
                np.result_type(*(np.dtype(each.space.dtype) for each, _ in sheets.values())).name,
            )
        )
    return list(dict.fromkeys(cuts))


def shared_cuts(spaces: Sequence[Space]) -> list[Cut]:
    """The plain cuts that give the cells of all these spaces the same channels."""
    first, *others = spaces
    shapes = {cut: cut.apart(_blank(first))[0].shape[2:] for cut in plain_cuts(first)}
    return [cut for cut, shape in shapes.items() if all(cut.fits(each, shape) for each in others)]


def likely_cuts(plain: Sequence[Cut], frames: Sequence[Observation]) -> list[Cut]:
    """Of these and their tilings, those that make the frames of few patches, the best first."""
    sample = frames[:_SAMPLE]
    pictures = {cut.sheets[0][0]: cut for cut in plain if in_colour(cut.image(sample[0]))}
    plain = [cut for cut in plain if pictures.get(cut.sheets[0][0], cut) == cut]
    tiled = [
        each
        for cut in plain
        if (image := cut.image(sample[0])).shape[2] in _PICTURE_CHANNELS
        for each in _tilings(cut, *image.shape[:2])
    ]
    lengths = {cut: _description_length(cut, sample) for cut in dict.fromkeys(plain + tiled)}
    ranked = sorted(filter(lengths.get, lengths), key=lengths.__getitem__)
    codes = [cut for cut in plain if cut not in pictures.values()]
    squares = [cut for cut in ranked if len(set(cut.tile)) == 1 and not any(cut.margin)]
    return [cut for cut in ranked if cut in (*codes, *ranked[:_SHORTLIST], *squares[:_SHORTLIST])]


def in_colour(image: Array) -> bool:
    """Whether the channels are red, green and blue, not three codes."""
    return image.shape[2] == 3 and bool(image.max() >= _BRIGHT or (image % 1).any())


def with_planes(cut: Cut, frames: Sequence[Observation]) -> Cut:
    if cut.tile != (1, 1):
        return cut
    images = list(map(cut.image, frames))
    level = np.all([(image == image[0, 0]).all(axis=(0, 1)) for image in images], axis=0)
    planes = tuple((n, images[0][0, 0, n].item()) for n in np.flatnonzero(level).tolist())
    return replace(cut, planes=planes)


def _description_length(cut: Cut, frames: Sequence[Observation]) -> float:
    """In bits: the distinct patches, compressed, and which lies where. 0 if that is no grid."""
    counts = Counter[bytes]()
    for frame in frames:
        if prod((patches := cut.apart(frame)[0]).shape[:2]) > _MOST_CELLS:
            return 0
        counts.update(keys_of(patches))
    n = np.array(list(counts.values()))
    if len(frames) == _SAMPLE and len(n) * _LEAST_REPEATS > n.sum():
        return 0
    margins = cut.image(frames[-1]).size - patches.size
    packed = len(zlib.compress(b"".join(counts), 1))
    return float(8 * (packed + margins) - n @ np.log2(n / n.sum()))


def _sides(length: int) -> range:
    return range(2, min(length // _LEAST_TILES, _LARGEST_TILE) + 1)


def _tilings(cut: Cut, height: int, width: int) -> Iterator[Cut]:
    """Tiles that fill the picture, and square ones with a margin after, before or around them."""
    for a, b in product(*([n for n in _sides(size) if size % n == 0] for size in (height, width))):
        if a <= 2 * b and b <= 2 * a:
            yield replace(cut, tile=(a, b))
    for side in _sides(min(height, width)):
        spare = np.array([height % side, width % side])
        for margin in (0 * spare, spare, spare // 2, (spare + side) // 2):
            yield replace(cut, tile=(side, side), margin=tuple(margin.tolist()))


def _sizes(leaf: Leaf) -> Iterator[tuple[int | None, tuple[int, ...]]]:
    """For each axis that may hold the channels, the rows and columns that are left."""
    shape = tuple(leaf.space.shape or ())
    ways = {None: shape} if len(shape) == 2 else {2: shape[:-1], 0: shape[1:]}
    for axis, size in ways.items() if len(shape) in (2, 3) else ():
        if (
            min(size) > 1
            and prod(size) >= _LEAST_CELLS
            and prod(shape) <= _MOST_CHANNELS * prod(size)
        ):
            yield axis, size


def _channels_last(array: Array, axis: int | None) -> Array:
    if array.ndim != (2 if axis is None else 3):
        raise ValueError(f"the array has {array.ndim} axes")
    return array[..., None] if axis is None else array.transpose(1, 2, 0) if axis == 0 else array


def _blank(space: Space) -> Observation:
    codec = Codec(space)
    return codec.observation(np.zeros(codec.size, codec.dtype))


def _with_parts(blank: Observation, parts: dict[Path, Array], path: Path = ()) -> Observation:
    if isinstance(blank, dict):
        return {key: _with_parts(part, parts, (*path, key)) for key, part in blank.items()}
    if isinstance(blank, tuple):
        return tuple(_with_parts(part, parts, (*path, n)) for n, part in enumerate(blank))
    return parts.get(path, blank)
