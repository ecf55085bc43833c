"""The likeliest and sampled action sequences of the multi-step inverse model p(a₁…aᵢ | s, g)."""

from dataclasses import dataclass, replace

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...contracts.errors import InvmdpError, require_whole
from .beam import TIE, beam_search
from .dynamics import States, TabularDynamics, draw_entries
from .horizon import log_arrival
from .recursion.general import MAX_PRODUCT, SUM_PRODUCT, Trellis, messages
from .trellises import between


@dataclass(frozen=True)
class Sequences:
    actions: Ints
    """`[n, i]`, likeliest first. There are none if the goal cannot follow the start."""
    log_probability: Floats
    exact: bool
    """True if no likelier sequence can have been missed; false if the beam may have lost one."""
    log_lost: float
    """No sequence that the beam dropped is likelier than this."""

    @property
    def probability(self) -> Floats:
        return np.exp(self.log_probability)


def likeliest_sequences(
    dynamics: TabularDynamics,
    start: int,
    goal: States,
    horizon: int,
    count: int = 1,
    within: bool = False,
    width: int = 1024,
) -> Sequences:
    """The `count` likeliest sequences: exact while at most `width` prefixes contend, or a beam."""
    require_whole("count", count, 1)
    start = dynamics.one_id(start)
    dynamics = dynamics.absorbing(goal) if within else dynamics
    best = best_sequences(between(dynamics, start, goal, horizon, dynamics.policy), count, width)
    evidence = float(log_arrival(dynamics, goal, horizon)[start])
    return replace(
        best, log_probability=best.log_probability - evidence, log_lost=best.log_lost - evidence
    )


def best_sequences(trellis: Trellis, count: int, width: int) -> Sequences:
    """For a trellis of one query, the sequences with the greatest Σ W^a₁ ⋯ W^aᵢ m₀."""
    _, actions, scores, (lost,) = beam_search(trellis, count, width)
    to_beat = scores[-1] if len(scores) == count else -np.inf
    return Sequences(actions, scores, bool(lost <= to_beat + TIE), float(lost))


def sample_sequences(
    dynamics: TabularDynamics,
    start: int,
    goal: States,
    horizon: int,
    count: int = 1,
    within: bool = False,
    seed: int | np.random.Generator | None = None,
) -> Ints:
    """`[count, i]`: independent, exact draws from p(a₁…aᵢ | s, g)."""
    count, start = require_whole("count", count, 0), dynamics.one_id(start)
    dynamics = dynamics.absorbing(goal) if within else dynamics
    trellis = between(dynamics, start, goal, horizon, dynamics.policy)
    if (paths := sample_paths(trellis, count, np.random.default_rng(seed))) is None:
        raise InvmdpError(
            f"the goal cannot follow state {start} at horizon {horizon}, so p(actions | s, g) is "
            "undefined; try another horizon, or within=True"
        )
    return paths[0]


def sample_paths(
    trellis: Trellis, count: int, rng: np.random.Generator
) -> tuple[Ints, Ints] | None:
    """Actions `[count, i]` and states `[count, i + 1]`, drawn from the posterior of one query.

    There is no posterior if the goal cannot follow the start.
    """
    arrival = messages(trellis, SUM_PRODUCT)
    if arrival[0][trellis.starts] == -np.inf:
        return None
    return _walk(trellis, arrival, trellis.starts.repeat(count), rng)


def likeliest_paths(trellis: Trellis) -> Ints:
    """`[q, i + 1]`: the states of each query's likeliest path. Each must have one."""
    return _walk(trellis, messages(trellis, MAX_PRODUCT), trellis.starts, None)[1]


def _walk(
    trellis: Trellis, arrival: list[Floats], nodes: Ints, rng: np.random.Generator | None
) -> tuple[Ints, Ints]:
    """From `nodes` on, draw each step by the messages, or without `rng` take the best."""
    actions = np.empty((len(nodes), trellis.horizon), np.int64)
    states = np.empty((len(nodes), trellis.horizon + 1), np.int64)
    states[:, 0] = trellis.states(0)[nodes]
    for step in range(trellis.horizon):
        layer = trellis.layer(step)
        shares = layer.relative(arrival[step], arrival[step + 1])
        if rng is None:
            shares, uniform = (shares > 1 - TIE).astype(float), np.zeros(len(nodes))
        else:
            uniform = rng.random(len(nodes))
        entries = draw_entries(layer.indptr[:: layer.n_actions].copy(), shares, nodes, uniform)
        actions[:, step] = (layer.indptr.searchsorted(entries, "right") - 1) % layer.n_actions
        nodes = layer.successor[entries]
        states[:, step + 1] = trellis.states(step + 1)[nodes]
    return actions, states
