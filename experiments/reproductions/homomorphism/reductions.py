"""Finite homomorphisms: known reductions, from given dynamics and from experience."""

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import sparse

from ....agents.abstraction.agent import learn_abstraction
from ....contracts.arrays import Floats
from ....envs.factory import make
from ....envs.spaces import Env
from ....envs.worlds.rooms import SPARSE_MAZE
from ....models.abstraction.homomorphism import (
    FiniteMDP,
    Homomorphism,
    check,
    merge_within,
    minimal_image,
    optimal_policy,
    optimal_values,
    policy_values,
    value_loss,
)
from ....models.inference.dynamics import TabularDynamics
from ...cases import Case, Row
from ...oracles.tables import true_dynamics
from ...runs.run import Run

Seeds = Callable[[int], Sequence[int]]
DISCOUNT = 0.99
GRIDS = (
    ("corner", 5, 15),
    ("corner", 10, 55),
    ("opposite corners", 5, 9),
    ("opposite corners", 10, 30),
    ("opposite corners", 25, 169),
    ("centre", 5, 6),
    ("centre", 25, 91),
)
"""Where the goals are, the side, and the size of the minimal image."""


def open_grid(goals: str, side: int, slip: float = 0.0) -> Env:
    """Four moves, and a start anywhere."""
    cells = np.full((side, side), "S")
    places = {"corner": [0], "opposite corners": [0, side - 1], "centre": [side // 2]}[goals]
    cells[places, places] = "G"
    return make("invmdp/TextMap-v0", text="\n".join(map("".join, cells)), stay=False, slip=slip)


def step_penalty(env: Env) -> FiniteMDP:
    """A map's true dynamics, with −1 a step until a goal absorbs."""
    truth = true_dynamics(env)
    return FiniteMDP.with_reward(TabularDynamics.given(truth.transition, truth.terminal), -1.0)


def taxi() -> FiniteMDP:
    """Taxi's true dynamics and reward, with terminating moves sent to one added sink."""
    table = make("Taxi-v4").get_wrapper_attr("P")
    sink, k = len(table), len(table[0])
    outcomes = [table[state][action][0] for state in range(sink) for action in range(k)]
    _, successor, reward, ends = map(np.array, zip(*outcomes, strict=True))
    places = (np.arange(sink * k), np.where(ends, sink, successor))
    transition = sparse.csr_array((np.ones(sink * k), places), ((sink + 1) * k, sink + 1))
    dynamics = TabularDynamics.given(transition, np.arange(sink + 1) == sink)
    return FiniteMDP.with_reward(dynamics, np.pad(reward.reshape(sink, k), ((0, 1), (0, 0))))


def reductions(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Given dynamics. The first row's time includes loading, or compiling, the refinement."""
    for goals, side, expected in (*GRIDS, ("corner", 300, 45_150)):
        yield _reduction(f"{side}×{side}, {goals}", step_penalty(open_grid(goals, side)), expected)
    yield _reduction("Taxi-v4", taxi(), 469)


def _reduction(world: str, mdp: FiniteMDP, expected: int) -> Row:
    wall, cpu = time.perf_counter(), time.process_time()
    reduced = minimal_image(mdp)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    best = optimal_values(mdp, DISCOUNT)
    lifted = reduced.lift_values(optimal_values(reduced.image, DISCOUNT))
    error = max(np.abs(lifted - best).max(), np.abs(_lifted_values(reduced) - best).max())
    return {
        "world": world,
        "states": mdp.n_states,
        "image": reduced.n_states,
        "expected": expected,
        "checked": check(reduced).exact,
        "value_error": error,
        "seconds": wall,
        "cpu_seconds": cpu,
    }


def _lifted_values(reduced: Homomorphism) -> Floats:
    policy = reduced.lift_policy(optimal_policy(reduced.image, DISCOUNT))
    return policy_values(reduced.original, policy, DISCOUNT)


def inferred_reductions(run: Run, seeds: Seeds) -> Iterator[Row]:
    """The same grids from experience alone, without slip and with it."""
    for goals, side, _ in GRIDS:
        for slip in (0.0, 0.2) if side <= 10 else (0.0,):
            env = open_grid(goals, side, slip)
            trials = [_learned(env, seed) for seed in seeds(5)]
            steps, right, in_image, in_table = np.array(trials).T
            yield {
                "world": f"{side}×{side}, {goals}",
                "slip": slip,
                "env_steps": int(steps.mean()),
                "true_partition": f"{right.sum():.0f} of {len(right)}",
                "loss_in_image": in_image.max(),
                "loss_in_table": in_table.max(),
            }


def _learned(env: Env, seed: int) -> tuple[int, bool, float, float]:
    """The steps, whether f is the true one, and the true loss of the image's and table's policy."""
    agent = learn_abstraction(env, method="homomorphism", seed=seed)
    learned, true = agent.homomorphism, step_penalty(env)
    assert learned is not None
    states = agent.world.abstraction.encode(true_dynamics(env).observations)
    found, wanted = learned.state_map[states], minimal_image(true).state_map
    right = len(set(zip(found, wanted, strict=True))) == len(set(found)) == len(set(wanted))
    lifted = learned.lift_policy(optimal_policy(learned.image, DISCOUNT))
    in_image, in_table = (
        float(
            (optimal_values(true, DISCOUNT) - policy_values(true, policy[states], DISCOUNT)).max()
        )
        for policy in (lifted, optimal_policy(learned.original, DISCOUNT))
    )
    return agent.world.env_steps, right, in_image, in_table


def approximate_merging(run: Run, seeds: Seeds) -> Iterator[Row]:
    """The sparse maze with slip 0.1, merged within growing radii of the metric at γ = 0.9."""
    mdp = step_penalty(make("invmdp/TextMap-v0", text=SPARSE_MAZE, slip=0.1))
    for radius in (0.0, 0.5, 1.0, 2.0):
        began = time.process_time()
        merged = merge_within(mdp, radius, 0.9)
        seconds = time.process_time() - began
        lifted = merged.lift_values(optimal_values(merged.image, 0.9))
        yield {
            "radius": radius,
            "image": merged.n_states,
            "value_error": np.abs(lifted - optimal_values(mdp, 0.9)).max(),
            "bound": radius / (1 - 0.9),
            "policy_loss": value_loss(merged, 0.9),
            "cpu_seconds": seconds,
        }


CASES: dict[str, Case] = {
    "reductions": reductions,
    "inferred-reductions": inferred_reductions,
    "approximate-merging": approximate_merging,
}
