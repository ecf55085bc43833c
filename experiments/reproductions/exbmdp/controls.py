"""What the benchmark rows are compared with, and the exact factored case."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ....contracts.arrays import Floats, Observation
from ....contracts.errors import NotExploredError
from ....envs.factory import make
from ....envs.recorder import collect
from ....envs.spaces import Env, discrete_actions
from ....models.abstraction.exbmdp.factor import controlled_factor
from ....models.abstraction.identity import Identity
from ....models.abstraction.labels import count_pairs
from ....models.abstraction.protocol import UNSEEN
from ....models.inference.dynamics import TabularDynamics
from ....models.inference.horizon import first_action
from ....models.inference.one_step import infer
from ....models.inverse.counts import fit_counts
from ....models.inverse.pairs import PairCounts
from ....planners.tabular.shortest_path import Routes
from ...cases import Row, Seeds
from ...runs.run import Run
from .benchmarks import TABLE_STEPS, blind_success, exact, learn
from .scoring import open_loop_success

_LAGS = (1, 2, 6, 7, 12, 13, 30)
_RIVAL_STEPS = 5_000


def objectives_on_tables(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """How many seeds give the exact partition under each objective, by the longest lag K."""
    for name, steps in TABLE_STEPS.items():
        env = make(f"invmdp/{name}Table-v0")
        for objective in ("ac-state", "acdf"):
            row = {"table": name, "objective": objective}
            for lag in _LAGS:
                own = {"objective": objective, "lag": lag}
                given = {"steps": steps, "exploration": "uniform", "abstraction_settings": own}
                hits = [exact(learn(env, seed, **given)[0], env) for seed in seeds(3)]
                row[f"K={lag}"] = f"{sum(hits)}/{len(hits)}"
            yield row


def rivals(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """Open-loop success of each model, all from the same random steps."""
    for name in ("NineMazes", "PeriodicTrack"):
        for seed in seeds(3):
            env = make(f"invmdp/{name}-v0", world_seed=seed)
            row: dict[str, object] = {"world": name, "seed": seed}
            row["counted forward"] = _counted_forward(env, seed)
            given: dict[str, Any] = {"steps": _RIVAL_STEPS, "exploration": "uniform"}
            for objective in ("one-step", "ac-state", "acdf", "auto"):
                agent, own = learn(
                    env, seed, abstraction_settings={"objective": objective}, **given
                )
                row[objective] = (
                    f"{blind_success(agent, env):.3f} ({own['states']} states, {own['verdict']})"
                )
            yield row


def _counted_forward(env: Env, seed: int) -> float:
    """Shortest paths in N(x, a, x') over whole observations."""
    identity, k = (
        Identity(env.observation_space, env.action_space),
        len(discrete_actions(env.action_space)),
    )
    seen = collect(env, _RIVAL_STEPS, seed).encoded(identity.add)
    n = identity.n_states
    counts = count_pairs(seen.observations * k + seen.actions, seen.next_observations, (n * k, n))
    routes = Routes(
        TabularDynamics.given((counts / np.maximum(counts.sum(axis=1), 1)[:, None]).tocsr())
    )

    def plan(start: Observation, goal: Observation) -> Sequence[int]:
        ends = identity.encode_one(start), identity.encode_one(goal)
        if UNSEEN in ends:
            raise NotExploredError("the observation never occurred")
        return routes.plan(*ends).actions

    return open_loop_success(plan, env)


def factored(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """Random products under a shuffled labelling, with their dynamics inferred from one step."""
    for n, k, m in ((3, 2, 3), (8, 3, 5), (12, 4, 10)):
        hits, errors, spreads = zip(*map(partial(_factor_once, n, k, m), seeds(10)), strict=True)
        yield {
            "controlled × exogenous": f"{n} × {m}",
            "actions": k,
            "exact": f"{sum(hits)} of {len(hits)}",
            "dynamics_error": max(errors),
            "inverse_error": max(spreads),
        }


def _factor_once(n: int, k: int, m: int, seed: int) -> tuple[bool, float, float]:
    """Whether the labels are right; the factor's error; that of p(a | u, g, i) for i ≤ 5."""
    rng = np.random.default_rng(seed)
    own, other = rng.dirichlet(np.ones(n), (k, n)), rng.dirichlet(np.ones(m), m)
    order = rng.permutation(n * m)
    world, states = np.kron(own, other)[:, order][:, :, order], order // m
    factor = controlled_factor(world)
    names = factor.labels[np.unique(states, return_index=True)[1]]
    if len(factor.transition[0]) != n or (names[states] != factor.labels).any():
        return False, np.inf, np.inf
    whole, part = _inferred(world), TabularDynamics.given(own)
    gaps = [
        first_action(whole, np.arange(n * m), g, i) - first_action(part, states, states[g], i)
        for g in range(n * m)
        for i in range(1, 6)
    ]
    return True, abs(factor.transition[:, names][:, :, names] - own).max(), np.abs(gaps).max()


def _inferred(world: Floats) -> TabularDynamics:
    """The dynamics that the inference layer gets from the world's one-step inverse model."""
    sources, successors = np.indices(world.shape[1:]).reshape(2, -1)
    weights = world.reshape(len(world), -1).T
    pairs = PairCounts(world.shape[1], sources, successors, weights, np.zeros(len(sources)))
    return infer(fit_counts(pairs)).with_policy(None)
