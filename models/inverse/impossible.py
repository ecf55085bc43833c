"""Pairs of observations that no step was seen to join, from which a network learns B's support."""

import numpy as np
from scipy.special import digamma

from ...contracts.arrays import Array, Bools, Floats, Ints
from ...envs.codec import Codec
from ...envs.spaces import Space, channels_first, is_image
from .pairs import PairCounts

_SHARES = {
    "two moves": 0.38,
    "three moves": 0.12,
    "backwards": 0.12,
    "any": 0.12,
    "fake": 0.08,
    "half a move": 0.1,
    "standing still": 0.08,
}
"""Near misses are the hardest to tell from steps, so most of the pairs are of those kinds."""
_FAKES = 256
"""Enough that it is easier to learn what real images look like than to remember these."""
_HALVES = 1024
"""Likewise for moves of which only half is shown."""
_OVERSHOOT = 0.3
"""A fake's colours are drawn this far past their range and clipped, so some are black or white."""


def with_fake_images(rows: Array, space: Space, rng: np.random.Generator) -> Array:
    """Flat `Codec` rows, followed by some whose images are blank or noise, if they hold any."""
    images = [leaf for leaf in Codec(space).leaves if is_image(leaf.space)]
    if not images:
        return rows
    fakes = rows[rng.integers(len(rows), size=_FAKES)]
    for leaf in images:
        low, high = float(rows[:, leaf.columns].min()), float(rows[:, leaf.columns].max())
        shape = leaf.space.shape or ()
        channels = (shape[-3], 1, 1) if channels_first(shape[-3:]) else shape[2:][-1:]
        for fake in fakes:
            colour = rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, channels if rng.integers(2) else ())
            noise = max(0, rng.uniform(-1, 1)) * rng.uniform(-1, 1, shape)
            fake[leaf.columns] = low + (high - low) * (colour + noise).clip(0, 1).ravel()
    return np.concatenate([rows, fakes])


def half_moves(
    rows: Array, moves: Ints, space: Space, rng: np.random.Generator
) -> tuple[Ints, Array]:
    """The first states of some `moves` `[2, n]`, and rows that show half of what each changed.

    The changed part of an image is cut across its longer side, so what moved is lost or doubled.
    """
    images = [leaf for leaf in Codec(space).leaves if is_image(leaf.space)]
    first, last = moves[:, rng.permutation(moves.shape[1])[: _HALVES * bool(images)]]
    halves = rows[last]
    for leaf in images:
        shape = leaf.space.shape or ()
        axes = (-2, -1) if len(shape) == 2 or channels_first(shape[-3:]) else (-3, -2)
        places = np.indices(shape)[list(axes)].reshape(2, -1)
        for state, half in zip(first, halves[:, leaf.columns], strict=True):
            before = rows[state, leaf.columns]
            if len(changed := np.flatnonzero(before != half)):
                along = places[np.ptp(places[:, changed], axis=1).argmax(), changed]
                undone = changed[(2 * along > along.min() + along.max()) == rng.integers(2)]
                half[undone] = before[undone]
    partial = (halves != rows[first]).any(axis=1) & (halves != rows[last]).any(axis=1)
    return first[partial], halves[partial]


def unseen_pairs(
    pairs: PairCounts,
    moves: Ints,
    moved: Bools,
    n_rows: int,
    halved: Ints,
    rng: np.random.Generator,
) -> Ints:
    """`[2, n]`: pairs that never occurred, at most one made from each of the pairs `moves`.

    Args:
        moved: `[m]`: whether each pair's observations differ.
        n_rows: The rows after the states' are fake images, and then those of `half_moves`.
        halved: The state from which each of the latter sets out.
    """
    source, successor, d = pairs.source[moved], pairs.successor[moved], pairs.n_sources
    bounds = np.searchsorted(source, np.arange(d + 1))

    def move_on(states: Ints) -> Ints:
        ways = np.diff(bounds)[states]
        taken = bounds[states] + rng.integers(np.maximum(ways, 1))
        return np.where(ways > 0, successor.take(taken, mode="clip"), states)

    first, last, n = pairs.source[moves], pairs.successor[moves], len(moves)
    n_whole, stays = n_rows - len(halved), pairs.per_source(1.0 * ~moved) > 0
    # Where anything ever stands still, so may a state in which some action was not tried.
    restless = ~stays & ((pairs.per_source(pairs.labelled) > 0).all(axis=1) | moved.all())
    still = rng.choice(np.flatnonzero(restless), n) if restless.any() else first
    half = rng.integers(max(len(halved), 1), size=n)
    fake = rng.integers(d, n_whole, (2, n)) if n_whole > d else np.stack([first, first])
    with_fakes = [(first, fake[0]), (fake[0], last), (fake[0], fake[0]), (fake[0], fake[1])]
    kinds = {
        "two moves": (first, move_on(last)),
        "three moves": (first, move_on(move_on(last))),
        "backwards": (last, first),
        "any": (first, rng.integers(d, size=n)),
        "fake": np.choose(rng.integers(len(with_fakes), size=n), with_fakes),
        "half a move": (halved[half], n_whole + half) if len(halved) else (first, last),
        "standing still": (still, still),
    }
    kind = rng.choice(len(_SHARES), n, p=list(_SHARES.values()))
    ends = np.choose(kind, [kinds[name] for name in _SHARES])
    seen = np.isin(ends[0] * n_rows + ends[1], pairs.source * n_rows + pairs.successor)
    seen |= (ends[0] == ends[1]) & np.pad(~restless, (0, n_rows - d))[ends[0]]
    return np.asarray(ends[:, ~seen])


def novelty(pairs: PairCounts) -> Floats:
    """`[d, k]`: the probability that an action's next outcome in a state is a new one.

    As in a Chinese restaurant process it is β / (β + n) after n tries: 1 if it was never tried.
    An action's β is its further outcomes over those expected per unit of β, Σₛ Σ_{0<j<n} 1 / j.
    """
    tries, outcomes = (pairs.per_source(x) for x in (pairs.labelled, 1.0 * (pairs.labelled > 0)))
    expected = (digamma(np.maximum(tries, 1)) - digamma(1)).sum(axis=0)
    rate = np.maximum(outcomes - 1, 0).sum(axis=0) / np.maximum(expected, 1)
    return np.where(tries > 0, rate / np.maximum(rate + tries, 1), 1.0)
