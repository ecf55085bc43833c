"""Posteriors, exact-horizon plans and sampled plans, beside enumeration in the true env."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from ....agents.planner.agent import PlannerAgent, train_planner
from ....contracts.arrays import Floats, Ints
from ....envs.codec import Codec
from ....envs.factory import make
from ....envs.transitions import Transitions
from ...cases import Row, Seeds
from ...oracles.enumeration import arrival_by_sequence
from ...oracles.layout_table import enumerate_layout
from ...oracles.tables import Truth, true_dynamics
from ...runs.run import Run

_QUERIES, _LONGEST, _DRAWS = 10, 5, 2000
_LEAST_EXPECTED = 10
"""Sequences are pooled, in their order, until a cell of the χ² test expects so many draws."""
_TRIES = 1200
"""For each state and action of exact data. Every probability used here is a multiple of 1/1200."""


class Agreement(NamedTuple):
    posterior_error: float
    plan_error: float
    """How far a plan falls short of the best sequence, or its claim is from the truth."""
    chi_squared: float
    freedom: int


def against_enumeration(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for name, worlds in _WORLDS.items():
        found = np.array([row for seed in seeds(5) for row in agreements(*worlds(seed), seed)])
        yield {
            "world": name,
            "queries": len(found),
            "posterior_error": found[:, 0].max(),
            "plan_error": found[:, 1].max(),
            "chi_squared_p": chi2.sf(*found[:, 2:].sum(axis=0)),
        }


def agreements(
    agent: PlannerAgent, truth: Truth, seed: int, queries: int = _QUERIES
) -> Iterator[Agreement]:
    """Each goal is what the end of a random walk from a random state shows."""
    rng, codec = np.random.default_rng(seed), Codec(agent.navigator.spaces[0])
    reachable = np.isfinite(truth.distances(np.flatnonzero(truth.starts))).any(axis=0)
    shown = truth.observations.reshape(len(truth.terminal), -1)
    for _ in range(queries):
        start = int(rng.choice(np.flatnonzero(reachable & ~truth.terminal)))
        end, horizon = _random_walk(truth, start, rng)
        observation, goal = (codec.observation(shown[state]) for state in (start, end))
        goals, errors = (shown == shown[end]).all(axis=1), []
        for within in (True, False):
            arrival = arrival_by_sequence(truth, start, goals, horizon, within)
            first = arrival.reshape(len(arrival), -1).sum(axis=1) / arrival.sum()
            errors.append(np.abs(agent.posterior(observation, goal, horizon, within) - first).max())
        plan = agent.plan(observation, goal, horizon=horizon)
        shortfall = max(arrival.max() - arrival[plan.actions], plan.probability - arrival.max())
        plans = agent.sample_plans(observation, goal, _DRAWS, horizon, rng)
        drawn = np.ravel_multi_index(np.array([each.actions for each in plans]).T, arrival.shape)
        yield Agreement(max(errors), shortfall, *_pearson(drawn, arrival.ravel() / arrival.sum()))


def _random_walk(truth: Truth, state: int, rng: np.random.Generator) -> tuple[int, int]:
    k, steps = truth.transition.shape[0] // len(truth.terminal), 0
    for steps in range(1, rng.integers(_LONGEST) + 2):  # noqa: B007
        row = truth.transition[[state * k + rng.integers(k)]]
        if truth.terminal[state := int(rng.choice(row.indices, p=row.data))]:
            break
    return state, steps


def _pearson(drawn: Ints, posterior: Floats) -> tuple[float, int]:
    """Pearson's χ² and its degrees of freedom. An impossible draw makes it infinite."""
    if not posterior[drawn].all():
        return np.inf, 1
    cell = (np.cumsum(posterior) - posterior / 2) * len(drawn) // _LEAST_EXPECTED
    expected = np.bincount(cell.astype(int), posterior * len(drawn))
    seen = np.bincount(cell[drawn].astype(int), minlength=len(expected))[expected > 0]
    expected = expected[expected > 0]
    return float(((seen - expected) ** 2 / expected).sum()), len(expected) - 1


def counted_exactly(name: str, **kwargs: object) -> tuple[PlannerAgent, Truth]:
    """An agent whose data has the true frequencies, so that no sampling error is in the way."""
    truth = true_dynamics(env := make(name, None, None, **kwargs))
    k, outcomes = truth.transition.shape[0] // len(truth.terminal), truth.transition.tocoo()
    counts = np.rint(outcomes.data * _TRIES).astype(int) * ~truth.terminal[outcomes.row // k]
    order = np.random.default_rng(0).permutation(counts.sum())
    rows, ends = (part.repeat(counts)[order] for part in outcomes.coords)
    shown, ended = truth.observations, truth.terminal[ends]
    data = Transitions.of(shown[rows // k], rows % k, shown[ends], terminated=ended)
    return train_planner(env, data=data), truth


def explored(name: str, seed: int, pinned: bool = False) -> tuple[PlannerAgent, Truth]:
    """Unless it is `pinned`, a MiniGrid is learned by the local model, on other layouts."""
    if not name.startswith("MiniGrid"):
        return train_planner(name, seed=seed), true_dynamics(make(name))
    layout = make(name, 1000 + seed)
    return train_planner(layout if pinned else name, seed=seed), enumerate_layout(layout)


_WORLDS: dict[str, Callable[[int], tuple[PlannerAgent, Truth]]] = {
    "Taxi-v4": lambda seed: explored("Taxi-v4", seed),
    "small four rooms": lambda seed: explored("invmdp/SmallRooms-v0", seed),
    "the same, slip 0.25": lambda _: counted_exactly("invmdp/SmallRooms-v0", slip=0.25),
    "FrozenLake-v1": lambda _: counted_exactly("FrozenLake-v1"),
    "DoorKey-5x5, table": lambda seed: explored("MiniGrid-DoorKey-5x5-v0", seed, pinned=True),
    "DoorKey-6x6, local": lambda seed: explored("MiniGrid-DoorKey-6x6-v0", seed),
    "LavaGapS6, local": lambda seed: explored("MiniGrid-LavaGapS6-v0", seed),
}
