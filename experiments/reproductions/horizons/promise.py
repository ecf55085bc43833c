"""p(a | s, g, i) inferred from the one-step model, beside models fitted to i-step pairs.

Hutter and Hansen (https://arxiv.org/abs/2206.01192) ask whether short inverse models determine the
long ones, which are hard to learn. All arrays are over the oracle's states.
"""

from collections.abc import Iterator

import numpy as np
from gymnasium import spaces
from scipy.special import rel_entr

from ....agents.planner.agent import train_planner
from ....contracts.arrays import Array, Floats, Ints
from ....contracts.monitor import Monitor
from ....envs.factory import make
from ....envs.recorder import collect
from ....envs.spaces import Env
from ....envs.transitions import Transitions
from ....models.abstraction.protocol import UNSEEN
from ....models.inference.horizon import first_action
from ....models.inverse.generalising import predict_classes
from ....models.inverse.pairs import PairCounts, normalised
from ....models.inverse.protocol import FitContext
from ....planners.tabular.world import World
from ...cases import Row, Seeds
from ...oracles.tables import true_dynamics
from ...pictures.horizons import divergence_figure
from ...runs.run import Run

HORIZONS = (2, 5, 10, 20)
STEPS, SLIP = 20_000, 0.1
UNIFORM_SHARE = 1e-3
"""Every answer is mixed with this much of the uniform guess, so that a zero has a finite cost."""
_PSEUDO_COUNTS = np.geomspace(1e-2, 1e3, 41)
"""From almost raw counts to almost the uniform guess."""
_NETWORKS = 10
"""Their mean is a stronger peer than any one, and each holds out different pairs."""


def inferred_and_direct(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Classic four rooms: each method's mean KL in nats, and ours over the better direct one's.

    All learn from the same uniform walk, but for `one_step_planned`. That has as many steps of the
    default exploration, whose actions would bias a direct method. With every action labelled,
    `one_step` must equal `counted_forward`: the gain comes from chaining single steps.
    """
    env = make("invmdp/ClassicRooms-v0", slip=SLIP)
    trials = [list(_trial(env, seed)) for seed in seeds(5)]
    found = {name: np.array([[at[name] for at in t] for t in trials]) for name in trials[0][0]}
    ratios = found["one_step"] / np.minimum(found["counts"], found["network"])
    rows = {name: values.mean(axis=0) for name, values in found.items()}
    rows |= {"mean_ratio": ratios.mean(axis=0), "worst_ratio": ratios.max(axis=0)}
    for name, values in rows.items():
        yield {"method": name} | {f"i={i}": float(x) for i, x in zip(HORIZONS, values, strict=True)}
    setting = f"Four rooms, slip {SLIP}, the same {STEPS:,} random steps for all"
    run.picture("horizons", divergence_figure(HORIZONS, found, setting))


def joint_distribution(transition: Floats, horizon: int) -> Floats:
    """`[s, g, a]`: p(s, g, first action) for a uniform start and actions, from `[a, s, s']`."""
    k, d, _ = transition.shape
    later = np.linalg.matrix_power(transition.mean(axis=0), horizon - 1)
    return np.asarray(np.moveaxis(transition @ later, 0, -1) / (k * d))


def divergence(joint: Floats, answer: Floats) -> float:
    """Σ p(s, g) KL(p(· | s, g) ‖ answer[s, g]), in nats.

    An answer need not be normalised. A missing one, NaN or all zeros, becomes the uniform guess.
    """
    k, answer = joint.shape[-1], normalised(np.nan_to_num(answer))
    answer = np.where(answer.any(axis=-1, keepdims=True), answer, 1 / k)
    answer = (1 - UNIFORM_SHARE) * answer + UNIFORM_SHARE / k
    return float(rel_entr(joint, joint.sum(axis=-1, keepdims=True) * answer).sum())


def count_pairs(walk: Transitions, horizon: int, shape: tuple[int, ...]) -> Floats:
    """`[s, g, a]`: the first actions of all overlapping windows of one unbroken walk over ids."""
    counts, ends = np.zeros(shape), walk.next_observations[horizon - 1 :]
    np.add.at(counts, (walk.observations[: len(ends)], ends, walk.actions[: len(ends)]), 1)
    return counts


def inferred_posterior(world: World, observations: Array, horizon: int) -> Floats:
    """`[s, g, a]`: what the one-step model implies; NaN where it has no answer."""
    states, dynamics = world.abstraction.encode(observations), world.dynamics
    seen = np.flatnonzero(states != UNSEEN)
    posterior = np.full((len(states), len(states), dynamics.n_actions), np.nan)
    for goal in seen:
        posterior[seen, goal] = first_action(dynamics, states[seen], int(states[goal]), horizon)
    return posterior


def _trial(env: Env, seed: int) -> Iterator[dict[str, float]]:
    """Each method's divergence, at one horizon after another."""
    truth, experience = true_dynamics(env), collect(env, STEPS, seed)
    cells, transition = truth.observations, truth.dense()
    uniform = train_planner(env, data=experience, seed=seed).world
    planned = train_planner(env, steps=STEPS, seed=seed).world
    assert uniform is not None
    assert planned is not None
    walk = experience.encoded(lambda rows: _cell_ids(cells, rows))
    shape = (len(cells), len(cells), len(transition))
    forward = normalised(np.moveaxis(count_pairs(walk, 1, shape), -1, 0))
    for horizon in HORIZONS:
        joint, counts = joint_distribution(transition, horizon), count_pairs(walk, horizon, shape)
        yield {
            "one_step": divergence(joint, inferred_posterior(uniform, cells, horizon)),
            "counted_forward": divergence(joint, joint_distribution(forward, horizon)),
            "one_step_planned": divergence(joint, inferred_posterior(planned, cells, horizon)),
            # The truth picks the smoothing, so no real learner would pick better.
            "counts": min(divergence(joint, counts + extra) for extra in _PSEUDO_COUNTS),
            "network": divergence(joint, _network_posterior(counts, cells, seed)),
            "uniform_guess": divergence(joint, np.ones(shape)),
        }


def _cell_ids(cells: Ints, rows: Ints) -> Ints:
    return np.asarray((rows[:, None] == cells).all(axis=-1).argmax(axis=1))


def _network_posterior(counts: Floats, cells: Ints, seed: int) -> Floats:
    """`[s, g, a]`: the mean of early-stopped networks, each blended with the pair's own counts.

    They read the cells as coordinates. With the env's own categories they would not know which
    cells are near each other, and would err about twice as much beyond two steps.
    """
    d, _, k = counts.shape
    source, goal = np.divmod(np.arange(d * d), d)
    pairs = PairCounts(d, source, goal, counts.reshape(-1, k), np.zeros(d * d))
    space, rows = spaces.Box(cells.min(), cells.max(), cells.shape[1:]), cells.astype(np.float32)
    members = range(seed * _NETWORKS, (seed + 1) * _NETWORKS)
    contexts = (FitContext(space, rows.copy, member, Monitor(), {}) for member in members)
    answers = [predict_classes(pairs, context, "direct network")[0] for context in contexts]
    return np.asarray(np.mean(answers, axis=0).reshape(counts.shape))
