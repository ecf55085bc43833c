"""Growing a few controlled states into all of them.

Each round regresses the frames on what the current states predict of them, clusters the result
finely, and reduces the clusters to states by their dynamics. States next to known ones show up
in the predictions, so knowledge spreads along the world's graph.
"""

from dataclasses import dataclass

import numpy as np

from ....contracts.arrays import Floats, Ints
from .clustering import overcluster
from .directions import dense_seed, predictable_part, sparse_seed, unexplained_control
from .drift import drift_remover
from .reduction import reduce_clusters
from .scores import log_evidence, predictive_information, shows_control
from .steps import Steps, class_means, renumbered
from .strays import absorb_twins, dissolve_strays
from .whitening import Whitened

MAX_CLUSTERS = 1500
_SPARE_CLUSTERS = 18
_MAX_ROUNDS = 100
_PATIENCE = 4
_RESEEDS = 2
_PROGRESS = 3.0
"""The gain in nats for which a round counts as progress."""


@dataclass(frozen=True)
class Partition:
    """A frame's state is `states[c]` for the centre c nearest to its point times `weights`."""

    weights: Floats
    centres: Floats
    states: Ints
    labels: Ints
    """Each frame's state, from a regression that left the frame's block of time out."""
    score: float


def find_partition(
    whitened: Whitened, steps: Steps, start: Ints | None, rng: np.random.Generator
) -> Partition:
    """Grow from the labels `start`, then from new seeds while control remains unexplained."""
    width = whitened.points.shape[1]
    nothing = np.zeros(steps.n_frames, np.int64)
    best = Partition(np.zeros((width, 0), "f4"), np.zeros((1, 0), "f4"), nothing[:1], nothing, 0.0)
    if not width:
        return best
    if start is not None and start.min() < start.max():
        best = _grow(whitened, steps, renumbered(start), best, rng)
    for _ in range(_RESEEDS):
        known = best
        if known.states.any() and not _seems_incomplete(whitened, known.labels, steps):
            break
        for seed, points in ((sparse_seed, whitened.standardised), (dense_seed, whitened.points)):
            clusters = overcluster(seed(points, known.labels, steps), nothing, _SPARE_CLUSTERS, rng)
            if (states := reduce_clusters(clusters, steps)).any():
                best = _grow(whitened, steps, renumbered(best.labels, states[clusters]), best, rng)
        if best.score <= known.score + _PROGRESS:
            break
    return best


def _seems_incomplete(whitened: Whitened, labels: Ints, steps: Steps) -> bool:
    return unexplained_control(whitened.points, labels, steps, labels[steps.sources])


def _grow(
    whitened: Whitened, steps: Steps, labels: Ints, best: Partition, rng: np.random.Generator
) -> Partition:
    """Rounds until they stop gaining; the best of them, or `best` if that is better still."""
    record, waited = -np.inf, 0
    for _ in range(_MAX_ROUNDS):
        found = _regroup(whitened, steps, labels, rng)
        if found is None:
            break
        if _improves(found, best, steps):
            best = found
        waited = 0 if found.score > record + _PROGRESS else waited + 1
        unchanged = renumbered(labels, found.labels).max() == labels.max() == found.labels.max()
        if waited == _PATIENCE or (unchanged and waited):
            break
        record, labels = max(record, found.score), found.labels
    return best


def _improves(found: Partition, best: Partition, steps: Steps) -> bool:
    """More is better, unless it costs exact dynamics and explains the actions no better."""
    exact = [bool(p.states.any()) and steps.is_deterministic(p.labels) for p in (found, best)]
    if exact[0] != exact[1] and best.states.any():
        tidy, other = (found, best) if exact[0] else (best, found)
        if _inverse_evidence(tidy.labels, steps) >= _inverse_evidence(other.labels, steps):
            return exact[0]
    return found.score > best.score and shows_control(found.labels, steps)


def _inverse_evidence(labels: Ints, steps: Steps) -> float:
    moves = renumbered(labels[steps.sources], labels[steps.targets])
    return log_evidence(moves, steps.actions, 0.5)


def _regroup(
    whitened: Whitened, steps: Steps, labels: Ints, rng: np.random.Generator
) -> Partition | None:
    targets = predictable_part(whitened.points, labels, steps)
    n_states = int(labels.max()) + 1
    if not targets.shape[1] or n_states >= MAX_CLUSTERS:
        return None
    weights, embedded = whitened.regress(targets)
    steady = drift_remover(embedded, labels, steps)
    weights, embedded = weights @ steady, embedded @ steady
    spare = min(max(targets.shape[1], n_states) + _SPARE_CLUSTERS, MAX_CLUSTERS - n_states)
    clusters = overcluster(embedded, labels, spare, rng)
    states = reduce_clusters(clusters, steps, labels)
    states = absorb_twins(states[clusters], embedded, steps)[states]
    clusters = dissolve_strays(clusters, states, embedded, steps)
    kept, clusters = np.unique(clusters, return_inverse=True)
    states = renumbered(states[kept])
    score = predictive_information(states[clusters], steps)
    return Partition(weights, class_means(clusters, embedded), states, states[clusters], score)
