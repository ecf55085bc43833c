"""Very long horizons and very many states."""

import resource
import time
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from ....agents.planner.agent import train_planner
from ....envs.factory import make
from ....envs.textmap import TextMapEnv
from ....models.inference.horizon import first_action, log_arrival
from ....models.inference.one_step import infer
from ....models.inverse.counts import fit_counts
from ....models.inverse.pairs import PairCounts
from ....planners.tabular.shortest_path import Routes
from ...cases import Row, Seeds
from ...oracles.tables import true_dynamics
from ...runs.run import Run
from ...timing import best_seconds


def corridor(_run: Run, _seeds: Seeds) -> Iterator[Row]:
    """3,000 cells at horizon 5,000, against a plain recursion on logarithms."""
    cells, horizon = 3000, 5000
    agent = train_planner(make("invmdp/TextMap-v0", text="S" + "." * (cells - 1)))
    assert agent.world is not None
    states = agent.world.abstraction.encode(np.stack([np.zeros(cells, int), np.arange(cells)], 1))
    logs = np.where(np.arange(cells) == cells - 1, 0, -np.inf)
    for _ in range(horizon):
        left, right = np.r_[logs[:1], logs[:-1]], np.r_[logs[1:], logs[-1:]]
        options = np.stack([logs, right, logs, left, logs]) - np.log(5)
        logs = np.logaddexp.reduce(options)
    answer = first_action(agent.dynamics, states, states[-1], horizon)
    yield {
        "log_chance_of_arriving": log_arrival(agent.dynamics, states[-1], horizon)[states[0]],
        "chance_of_right_first": answer[0, 1],
        "largest_error": np.abs(answer - np.exp(options - logs).T).max(),
    }


def million_states(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for slip in (0.0, 0.1):
        table = fit_counts(open_grid_counts(1000, slip))
        began = time.perf_counter()
        dynamics = infer(table)
        row = {"slip": slip, "inference_seconds": time.perf_counter() - began}
        row["peak_gigabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        if dynamics.deterministic:
            routes, graph = Routes(dynamics), dynamics.with_policy(None).marginal
            row["query_over_scipy"] = max(_query_ratio(routes, graph, seed) for seed in seeds(5))
        yield row
        del table, dynamics


def open_grid_counts(side: int, slip: float) -> PairCounts:
    """Exact pair counts of an empty square grid with four moves."""
    text = ("S" * side + "\n") * side
    transition = true_dynamics(TextMapEnv(text, slip, stay=False)).transition
    by_action = [transition[action::4] for action in range(4)]
    source, successor = sum(by_action[1:], by_action[0]).sorted_indices().nonzero()
    counts = np.stack([matrix[source, successor] for matrix in by_action], axis=1)
    return PairCounts(side**2, source, successor, counts, np.zeros(len(source)))


def _query_ratio(routes: Routes, graph: sparse.csr_array, seed: int) -> float:
    """From a random state to the one farthest from it: the worst case for an early stop."""
    start = int(np.random.default_rng(seed).integers(graph.shape[0]))
    goal = int(breadth_first_order(graph, start)[0][-1])
    ours = best_seconds(lambda: routes.plan(start, goal))
    return ours / best_seconds(lambda: breadth_first_order(graph, start))
