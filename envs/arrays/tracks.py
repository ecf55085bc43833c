"""Finding the agent: the thing whose motion has the most information about the action."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ...contracts.arrays import Array, Bools, Floats, Ints
from .walk import Walk

ABSENT = -1
LEAST_EVIDENCE = 12.0
"""In nats. Of a hundred things that move regardless of the action, one in 1,600 walks has that."""
_SEEDS = 12
"""The most restless symbols, from each of which a track is grown."""
_LEAST_COVERAGE = 0.75
"""The share of frames in which the agent must be seen."""
_DRAWN_ADVANTAGE = 0.8
"""A position beside the grid is taken only if no drawn thing has this share of its evidence."""
_GRADUAL = 0.9
"""A row or column changes by one so often. A heading jumps back in a quarter of its turns."""
_PRIOR = 0.25
"""The Dirichlet weight of each outcome. Most actions have only one or two."""


class Track(NamedTuple):
    places: Ints
    """`[frame, 2]`: a thing's row and column, or `ABSENT`."""
    looks: Ints
    """`[frame]`: its symbol, or `ABSENT`."""
    position: tuple[int, int] | None = None
    """The entries that give its row and column, if it is not drawn."""

    def moves(self, walk: Walk) -> tuple[Bools, Ints]:
        """Which steps show it both before and after, and how far it moves in each of those."""
        old, new = self.places[walk.before], self.places[walk.after]
        shown = (old[:, 0] != ABSENT) & (new[:, 0] != ABSENT)
        return shown, (new - old)[shown]

    def slides(self, walk: Walk) -> Bools:
        """Of the steps that show it, those in which it moves and keeps its look."""
        shown, moves = self.moves(walk)
        same = self.looks[walk.before] == self.looks[walk.after]
        return np.asarray(moves.any(axis=1) & same[shown])

    def tags(self, entries: Floats) -> dict[int | None, Array]:
        """`[frame]`: what may tell its heading: an entry with four values, or else its look."""
        few = [n for n, values in enumerate(entries.T) if 1 < len(np.unique(values)) <= 4]
        return {**{n: entries[:, n] for n in few}, None: self.looks}


def find_agent(frames: Sequence[Ints], entries: Floats, walk: Walk) -> tuple[Track, float] | None:
    """The best track and its evidence: the log Bayes factor that the action bears on its motion."""

    def best(tracks: Iterator[Track]) -> list[tuple[Track, float]]:
        scored = [(track, _evidence(track, entries, walk)) for track in tracks]
        ranked = sorted(scored, key=lambda each: -each[1])
        return [each for each in ranked if each[1] >= LEAST_EVIDENCE][:1]

    drawn, told = best(_drawn_tracks(frames, walk)), best(_told_tracks(frames, entries, walk))
    if drawn and told and drawn[0][1] < _DRAWN_ADVANTAGE * told[0][1]:
        drawn = []
    return next((each for each in drawn + told if not _scrolls(each[0], frames, walk)), None)


def log_evidence(outcomes: Array, *causes: Array) -> float:
    """log p(outcomes | causes), with a Dirichlet prior for each combination of causes."""
    counts = joint_counts(outcomes, *causes)
    weight = _PRIOR * counts.shape[1]
    totals = gammaln(weight) - gammaln(weight + counts.sum(axis=1))
    return float(totals.sum() + (gammaln(_PRIOR + counts) - gammaln(_PRIOR)).sum())


def joint_counts(outcomes: Array, *causes: Array) -> Floats:
    """`[combination of causes, outcome]`. Each outcome is a row."""
    outcome, cause = _numbered(outcomes), _numbered(np.column_stack([0 * outcomes[:, 0], *causes]))
    counts = np.zeros((cause.max() + 1, outcome.max() + 1))
    np.add.at(counts, (cause, outcome), 1)
    return counts


def _numbered(rows: Array) -> Ints:
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel()


def _evidence(track: Track, entries: Floats, walk: Walk) -> float:
    shown, moves = track.moves(walk)
    seen = track.places[walk.ongoing, 0] != ABSENT
    if seen.mean() < _LEAST_COVERAGE or not moves.any():
        return 0
    actions = walk.steps.actions[shown]
    tags = [tag[walk.before[shown]] for tag in track.tags(entries).values()]
    givens: list[list[Array]] = [[], *([tag] for tag in tags)]
    return max(log_evidence(moves, actions, *by) - log_evidence(moves, *by) for by in givens)


def _drawn_tracks(frames: Sequence[Ints], walk: Walk) -> Iterator[Track]:
    """Sets of symbols of which no frame has two, and which take over from one another."""
    places: list[dict[int, tuple[int, int]]] = []
    repeated: set[int] = set()
    for frame in frames:
        symbols, first, counts = np.unique(frame, return_index=True, return_counts=True)
        repeated.update(symbols[counts > 1].tolist())
        single = zip(symbols[counts == 1].tolist(), first[counts == 1].tolist(), strict=True)
        places.append({symbol: divmod(index, frame.shape[1]) for symbol, index in single})
    showing = defaultdict[int, set[int]](set)
    for number, each in enumerate(places):
        for symbol in each.keys() - repeated:
            showing[symbol].add(number)
    restless, links = _changes(places, repeated, walk)
    grown = (_grown(seed, showing, restless, links) for seed, _ in restless.most_common(_SEEDS))
    for looks in dict.fromkeys(grown):
        track = Track(np.full((len(frames), 2), ABSENT), np.full(len(frames), ABSENT))
        for look in looks:
            for number in showing[look]:
                track.places[number], track.looks[number] = places[number][look], look
        yield track


def _changes(
    places: Sequence[dict[int, tuple[int, int]]], repeated: set[int], walk: Walk
) -> tuple[Counter[int], dict[int, Counter[int]]]:
    """How often each symbol moves, comes or goes, and how often one comes as another goes."""
    restless, links = Counter[int](), defaultdict[int, Counter[int]](Counter)
    for before, after in zip(walk.before.tolist(), walk.after.tolist(), strict=True):
        old, new = places[before], places[after]
        restless.update(symbol for symbol, _ in old.items() ^ new.items() if symbol not in repeated)
        for gone in old.keys() - new.keys() - repeated:
            for come in new.keys() - old.keys() - repeated:
                near = np.abs(np.subtract(old[gone], new[come])).sum() <= 1
                links[gone][come] += 1 + int(near)
                links[come][gone] += 1 + int(near)
    return restless, links


def _grown(
    seed: int, showing: dict[int, set[int]], restless: Counter[int], links: dict[int, Counter[int]]
) -> frozenset[int]:
    looks, covered, linked = {seed}, set(showing[seed]), Counter(links[seed])
    while free := [symbol for symbol in linked if covered.isdisjoint(showing[symbol])]:
        looks.add(look := max(free, key=lambda symbol: (restless[symbol], linked[symbol])))
        covered |= showing[look]
        linked.update(links[look])
    return frozenset(looks)


def _told_tracks(frames: Sequence[Ints], entries: Floats, walk: Walk) -> Iterator[Track]:
    """Pairs of entries as a row and a column, in the order that keeps to the fewest symbols."""
    sizes, tracks = np.array([frame.shape for frame in frames]), {}
    whole = (entries % 1 == 0).all(axis=0) & (entries >= 0).all(axis=0)
    strides = np.abs(entries[walk.after] - entries[walk.before])
    gradual = (strides == 1).sum(axis=0) > _GRADUAL * (strides > 0).sum(axis=0)
    varying = np.flatnonzero(whole & gradual).tolist()
    for pair in permutations(varying, 2):
        if ((places := entries[:, pair].astype(int)) < sizes).all():
            under = [frames[n][tuple(places[n])] for n in walk.before.tolist()]
            track = Track(places, np.full(len(frames), ABSENT), (pair[0], pair[1]))
            tracks[pair] = log_evidence(np.array(under)[:, None]), track
    for pair, (evidence, track) in tracks.items():
        if evidence >= tracks.get(pair[::-1], (-np.inf,))[0]:
            yield track


def _scrolls(track: Track, frames: Sequence[Ints], walk: Walk) -> bool:
    """Whether all else moves along with it, as in a window that follows the real agent."""
    (shown, moves), along = track.moves(walk), 0
    for before, after, move in zip(walk.before[shown], walk.after[shown], moves, strict=True):
        if move.any():
            old, new = frames[before], frames[after]
            others = (old != track.looks[before]) & (new != track.looks[after])
            shifted = np.roll(old, move, (0, 1))
            along += np.sign(int((old != new)[others].sum()) - int((shifted != new)[others].sum()))
    return along > 0
