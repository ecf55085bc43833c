"""Timing our call and a peer's side by side."""

import tracemalloc
from collections.abc import Callable

from ..cases import Row
from ..timing import best_seconds


def race(
    size: str,
    ours: Callable[[], object],
    peer: str,
    theirs: Callable[[], object],
    allowed: float,
    rounds: int = 5,
    prepare: Callable[[], None] = lambda: None,
) -> Row:
    """The best time of each, taking turns so that both meet the same load on the machine.

    Args:
        allowed: The target for our time over the peer's.
        prepare: Called before each round, off the clock.
    """
    times = []
    for _ in range(rounds):
        prepare()
        times.append((best_seconds(ours, 1), best_seconds(theirs, 1)))
    prepare()
    our_time, their_time = map(min, zip(*times, strict=True))
    return {
        "input": size,
        "seconds": our_time,
        "peak_MB": peak_megabytes(ours),
        "peer": peer,
        "peer_seconds": their_time,
        "ratio": our_time / their_time,
        "target": allowed,
        "met": our_time <= allowed * their_time,
    }


def peak_megabytes(call: Callable[[], object]) -> float:
    """The most that Python, numpy and numba allocate during the call. Torch is not traced."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
