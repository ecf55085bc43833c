"""Growing a few controlled states into all of them.

Each round regresses the frames on what the current states predict of them, clusters the result
finely, and reduces the clusters to states by their dynamics. The neighbours of known states show up
in the predictions, so each round reaches one step further along the world's graph.
"""

from dataclasses import dataclass

import numpy as np

from ....contracts.arrays import Floats, Ints
from ..kmeans import add_centres, kmeans, nearest
from ..labels import class_means, renumbered
from .directions import dense_seed, predictable_part, sparse_seed, unexplained_control
from .drift import drift_remover
from .frames import FrameTransitions
from .reduction import reduce_clusters
from .scores import LIKELY, forward_entropy, predictive_information, refines_control, shows_control
from .settings import MAX_STATES
from .smoothing import without_spurious_states
from .whitening import Whitened

_SPARE_CLUSTERS = 18
"""Clusters beyond twice the known states, so that there is room for new ones from the start."""
_MAX_ROUNDS = 100
"""A backstop: growth usually stalls long before."""
_PATIENCE = 4
"""Rounds without progress before growth stops. Clustering is random, so one may just be unlucky."""
_PROGRESS = 3.0
"""The gain in nats for which a round counts as progress: odds of 20 to 1."""
_LESS_CERTAIN = 0.05
"""A rise in H(s' | s, a), in nats a step, that a few misread frames do not explain."""
_KMEANS_ROUNDS = 3
"""The clusters need only be pure, not converged: merging follows."""


@dataclass(frozen=True)
class Partition:
    """A frame's state is `states[c]` for the centre c nearest to its point times `weights`."""

    weights: Floats
    centres: Floats
    states: Ints
    labels: Ints
    """Each frame's state, from a regression that left the frame's block of time out."""
    score: float
    """The `predictive_information` of the labels."""


def find_partition(
    whitened: Whitened, steps: FrameTransitions, start: Ints | None, rng: np.random.Generator
) -> Partition:
    """The best partition of the frames into controlled states that is found.

    It grows from the labels `start`, if any, and then from new seeds if actions still move
    something that the states omit.
    """
    width = whitened.points.shape[1]
    one_state = np.zeros(steps.n_frames, np.int64)
    best = Partition(
        np.zeros((width, 0), "f4"), np.zeros((1, 0), "f4"), one_state[:1], one_state, 0.0
    )
    if not width:
        return best
    if start is not None and start.min() < start.max():
        best = _grow(whitened, steps, renumbered(start), best, rng)
    known = best.labels
    if not best.states.any() or unexplained_control(
        whitened.points, known, steps, known[steps.sources]
    ):
        for seed, points in ((sparse_seed, whitened.standardised), (dense_seed, whitened.points)):
            clusters = _overcluster(seed(points, known, steps), one_state, _SPARE_CLUSTERS, rng)
            if (states := reduce_clusters(clusters, steps)).any():
                best = _grow(whitened, steps, renumbered(best.labels, states[clusters]), best, rng)
    return _sharpened(whitened, steps, best)


def revise_partition(
    whitened: Whitened,
    steps: FrameTransitions,
    states: Ints,
    rng: np.random.Generator,
    suspect: bool,
) -> Partition:
    """The known `states`, as new features show them. They are grown further if `suspect`."""
    if not (whitened.points.shape[1] and states.any()):
        return find_partition(whitened, steps, None, rng)
    kept = _sharpened(whitened, steps, _classifier(whitened, steps, states))
    if not suspect:
        return kept
    grown = find_partition(whitened, steps, states, rng)
    # Merging looks one step ahead, so it can undo a split that only longer lags bear out.
    undone = kept.score > grown.score and not _splits_by_distractors(kept, grown, steps)
    return kept if undone else grown


def _classifier(whitened: Whitened, steps: FrameTransitions, states: Ints) -> Partition:
    """A regression on the states' one-hot codes, with one centre for each."""
    states = renumbered(states)
    codes = np.eye(states.max() + 1, dtype=np.float32)[states]
    weights, embedded = whitened.regress(codes - codes.mean(axis=0))
    centres = class_means(states, embedded)
    kept, labels = np.unique(nearest(embedded, centres), return_inverse=True)
    score = predictive_information(labels, steps)
    return Partition(weights, centres[kept], np.arange(len(kept)), labels, score)


def _sharpened(whitened: Whitened, steps: FrameTransitions, found: Partition) -> Partition:
    """A classifier of the smoothed states, if that drops spurious ones or misreads less."""
    states = without_spurious_states(found.labels, steps)
    if (states == found.labels).all():
        return found
    sharper = _classifier(whitened, steps, states)
    fewer = len(np.unique(states)) <= found.labels.max()
    surer = forward_entropy(sharper.labels, steps) < forward_entropy(found.labels, steps)
    return sharper if sharper.score > found.score or (fewer and surer) else found


def _overcluster(points: Floats, labels: Ints, extra: int, rng: np.random.Generator) -> Ints:
    """k-means with `extra` more clusters than labels, so that no cluster holds two states."""
    return kmeans(
        points, add_centres(points, class_means(labels, points), extra, rng), _KMEANS_ROUNDS
    )


def _grow(
    whitened: Whitened,
    steps: FrameTransitions,
    labels: Ints,
    best: Partition,
    rng: np.random.Generator,
) -> Partition:
    """Repeat `_regroup` while it makes progress. Gives the best partition met, `best` included."""
    top_score, waited = -np.inf, 0
    for _ in range(_MAX_ROUNDS):
        found = _regroup(whitened, steps, labels, rng)
        if found is None:
            break
        distracted = _splits_by_distractors(found, best, steps)
        if _splits_by_distractors(best, found, steps) or (
            found.score > best.score and not distracted and shows_control(found.labels, steps)
        ):
            best = found
        waited = 0 if found.score > top_score + _PROGRESS and not distracted else waited + 1
        unchanged = renumbered(labels, found.labels).max() == labels.max() == found.labels.max()
        if waited == _PATIENCE or (unchanged and waited):
            break
        if not distracted:
            # Growing on from such states would draw ever more of the distractors in.
            top_score, labels = max(top_score, found.score), found.labels
    return best


def _splits_by_distractors(found: Partition, other: Partition, steps: FrameTransitions) -> bool:
    """Whether `found` has much less certain moves than `other`, yet says no more of the actions.

    The score alone would not show it, as a split by a slow distractor raises that too.
    """
    if not (found.states.any() and other.states.any()):
        return False
    gap = forward_entropy(found.labels, steps) - forward_entropy(other.labels, steps)
    return gap > _LESS_CERTAIN and not refines_control(other.labels, found.labels, steps, z=LIKELY)


def _regroup(
    whitened: Whitened, steps: FrameTransitions, labels: Ints, rng: np.random.Generator
) -> Partition | None:
    """One round: regress, cluster, merge and split. `None` if nothing is predictable."""
    targets = predictable_part(whitened.points, labels, steps)
    n_states = int(labels.max()) + 1
    if not targets.shape[1] or n_states >= MAX_STATES:
        return None
    weights, embedded = whitened.regress(targets)
    steady = drift_remover(embedded, labels, steps)
    weights, embedded = weights @ steady, embedded @ steady
    spare = min(max(targets.shape[1], n_states) + _SPARE_CLUSTERS, MAX_STATES - n_states)
    clusters = _overcluster(embedded, labels, spare, rng)
    states = reduce_clusters(clusters, steps, labels)
    score = predictive_information(states[clusters], steps)
    return Partition(weights, class_means(clusters, embedded), states, states[clusters], score)
