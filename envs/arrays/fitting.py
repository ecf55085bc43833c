"""Fitting a grid format to a walk: how to cut a frame, which thing is the agent, and the rest."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.errors import InvmdpError
from ...contracts.grid import Reading
from ..spaces import Space
from .cutting import Cut, in_colour, with_planes
from .following import Follower
from .grid import ArrayGrid
from .inventory import Inventory
from .legend import Legend
from .lighting import Lighting
from .locating import Sight
from .motion import UP, Motion
from .symbols import Symbols, TooManySymbolsError
from .tracks import ABSENT, LEAST_EVIDENCE, Track, find_agent
from .walk import Walk

_ACCOMPANIED = 0.7
"""Things that the agent pushes, or that move by themselves, are beside it less often than this."""
_AGAINST_COMPACTNESS = 3 * LEAST_EVIDENCE
"""A cut that is not the most compact needs this much, which gives that one time to show it."""
_NEARLY, _FEW_SLIDES = 0.8, 5
"""The most compact cut is taken, of those in which the agent keeps its look on nearly as many
moves as in any."""


class Fit(NamedTuple):
    grid: ArrayGrid
    settled: bool
    """Whether a longer walk would show no more about how the agent moves."""
    layouts_differ: bool
    """Whether episodes begin with other cells, not just with the agent in another place."""


class _Sighting(NamedTuple):
    """The walk under one cut, with the agent found."""

    symbols: Symbols
    frames: list[Ints]
    entries: Floats
    track: Track
    evidence: float


class Fitter:
    """Fits walks under one of the cuts, of which the most compact comes first."""

    def __init__(self, space: Space, n_actions: int, cuts: Sequence[Cut]) -> None:
        self._space, self._n_actions, self._cuts = space, n_actions, cuts

    def __call__(self, walk: Walk) -> Fit | None:
        """`None` if no thing's motion tells the action."""
        sightings = [
            each
            for rank, cut in enumerate(self._cuts)
            if (each := _sight(cut, walk)) and not (rank and each.evidence < _AGAINST_COMPACTNESS)
        ]
        # Under tiles that are too large, the agent's look changes with its place within one.
        slides = [int(each.track.slides(walk).sum()) for each in sightings]
        enough = _NEARLY * max(slides, default=0) - _FEW_SLIDES
        chosen = (each for each, n in zip(sightings, slides, strict=True) if n >= enough)
        return next((self._fit(each, walk) for each in chosen), None)

    def _fit(self, sighting: _Sighting, walk: Walk) -> Fit:
        symbols, frames, entries, track, _ = sighting
        cut, example = symbols.cut, walk.frames[0]
        looks = Counter(track.looks[walk.starts or slice(None)].tolist())
        looks.update(dict.fromkeys(track.looks.tolist(), 0))
        del looks[ABSENT]
        # A frame in which the agent was not found may hold a look that the track lacks.
        located = np.flatnonzero(track.places[:, 0] != ABSENT).tolist()
        things = {n: set(frames[n].ravel().tolist()) - set(looks) for n in located}
        layouts = [things[n] for n in walk.starts if n in things]
        bits = np.isin(symbols.patches, (0, 1)).all()
        channels = cut.channel_names(example, "channel" if bits else "layer")
        entered = _entered(frames, track, walk)
        floor = int(np.bincount(entered[entered != ABSENT]).argmax())
        legend = Legend.fit(symbols, floor, channels, layouts)
        for symbol in sorted(set().union(*things.values())):
            legend.add(symbol)
        motion, settled = Motion.fit(track, entries, walk, self._n_actions)
        pose = (motion.entry, *(track.position or ()))
        names = {n: name for n, name in enumerate(cut.entry_names(example)) if n not in pose}
        inventory = Inventory.fit(legend, names, entries, walk, entered == floor)
        follower = Follower(legend, motion, inventory, track.position)
        # The looks whose headings no move has shown get theirs as they are followed.
        headings = dict(motion.headings) if motion.entry is None else {}
        for look, _ in looks.most_common():
            if look in headings or not headings:
                follower.looks.headings[look] = headings.get(look, UP)
        follower.looks.walked.update(follower.looks.headings if settled else ())
        _follow(follower, list(map(Sight, frames, map(tuple, entries.tolist()))), track, walk)
        return Fit(
            ArrayGrid(self._space, follower), settled, _layouts_differ(frames, track, walk, floor)
        )


def _sight(cut: Cut, walk: Walk) -> _Sighting | None:
    cut = with_planes(cut, walk.frames)
    shape, image = cut.apart(walk.frames[0])[0].shape[2:], cut.image(walk.frames[0])
    pixels = cut.tile != (1, 1) or in_colour(image)
    symbols = Symbols(cut, shape, (255 if image.max() > 1 else 1) if pixels else 0)
    try:
        read = list(map(symbols.read, walk.frames))
    except TooManySymbolsError:
        return None
    frames = [frame for frame, _ in read]
    entries = np.array([values for _, values in read], float)
    if pixels and (light := Lighting.fit(frames, walk, np.array(symbols.plain))):
        raw, symbols = symbols, Symbols(cut, shape, symbols.white, light[0])
        for symbol in light[1]:
            symbols.number(raw.patches[symbol], raw.plain[symbol])
        numbers = np.array(list(map(symbols.number, raw.patches)))
        frames = [numbers[frame] for frame in frames]
    found = find_agent(frames, entries, walk)
    if found is None or (pixels and _is_fragment(frames, found[0], walk)):
        return None
    return _Sighting(symbols, frames, entries, *found)


def _is_fragment(frames: Sequence[Ints], track: Track, walk: Walk) -> bool:
    """Whether it is part of a larger tile: it moves in strides, or with the tiles around it."""
    shown, moves = track.moves(walk)
    steps, moved = np.c_[walk.before, walk.after][shown], moves.any(axis=1)
    # As a sprite turns, one of its parts may be taken for another.
    if (slides := track.slides(walk)).any():
        moved = slides
    accompanied = []
    for before, after in steps[moved]:
        changed = np.argwhere(_differences(frames, track, before, after))
        accompanied.append((np.abs(changed - track.places[after]).max(axis=1) <= 1).any())
    return bool(np.gcd.reduce(moves[moved]).max() > 1 or np.mean(accompanied) > _ACCOMPANIED)


def _entered(frames: Sequence[Ints], track: Track, walk: Walk) -> Ints:
    """`[step]`: the symbol onto which the agent moved, or `ABSENT`."""
    (shown, moves), entered = track.moves(walk), np.full(len(walk.steps), ABSENT)
    for step in np.flatnonzero(shown)[moves.any(axis=1)]:
        entered[step] = frames[walk.before[step]][tuple(track.places[walk.after[step]])]
    return entered


def _differences(frames: Sequence[Ints], track: Track, one: int, other: int) -> Bools:
    """`[row, column]`: where two frames of one size differ, and the agent is drawn in neither."""
    old, new = frames[one], frames[other]
    return np.asarray((old != new) & (old != track.looks[one]) & (new != track.looks[other]))


def _layouts_differ(frames: Sequence[Ints], track: Track, walk: Walk, floor: int) -> bool:
    """Where no starts are known, any frames will do, but for the symbols that steps change."""
    starts, changing = walk.starts or range(len(frames)), set[int]()
    if not walk.starts:
        for before, after in zip(walk.before.tolist(), walk.after.tolist(), strict=True):
            changed = _differences(frames, track, before, after)
            changing.update(frames[before][changed].tolist(), frames[after][changed].tolist())
        changing.discard(floor)
    for one, other in pairwise(starts):
        if frames[one].shape != frames[other].shape:
            return True
        differing = _differences(frames, track, one, other)
        pairs = np.c_[frames[one][differing], frames[other][differing]]
        if not np.isin(pairs, list(changing)).any(axis=1).all():
            return True
    return False


def _follow(follower: Follower, sights: Sequence[Sight], track: Track, walk: Walk) -> None:
    """Let it learn from the walk what it otherwise learns as it goes."""
    reading: Reading | None = None
    steps = np.c_[walk.before, walk.steps.actions, walk.after, walk.steps.episode_starts()]
    for before, action, after, begins in steps.tolist():
        # A look whose heading is only guessed would pass that guess on.
        if begins or reading is None:
            known = track.position or track.looks[before] in follower.looks.headings
            reading = follower(None, 0, sights[before]) if known else None
        if reading is not None:
            with suppress(InvmdpError):
                reading = follower(reading, action, sights[after])
