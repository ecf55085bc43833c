"""Inference from learned inverse models, beside a counted forward model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from ....contracts.arrays import Floats, Ints
from ....contracts.monitor import Monitor
from ....envs.factory import make
from ....envs.recorder import collect
from ....envs.spaces import Env
from ....envs.transitions import Transitions
from ....models.inference.dynamics import TabularDynamics
from ....models.inference.identify import infer_dynamics
from ....models.inference.one_step import infer
from ....models.inverse.pairs import PairCounts, normalised
from ....models.inverse.protocol import INVERSE_MODELS, FitContext
from ....models.inverse.transition_counts import TransitionCounts
from ....models.inverse.two_step import learn_inverse_models
from ...cases import Row, Seeds
from ...oracles.tables import true_dynamics
from ...runs.run import Run

_SIZES = (10_000, 30_000, 100_000, 300_000)


def sample_size(run: Run, seeds: Seeds) -> Iterator[Row]:
    """A uniform walk on the teleport grid, where one step leaves 456 dimensions open."""
    env = make("invmdp/TeleportGrid-v0")
    walks = [collect(env, _SIZES[-1], seed) for seed in seeds(3)]
    rows: list[dict[str, float]] = []
    for size in _SIZES:
        errors = [_walk_errors(env, walk[:size]) for walk in walks]
        rows.append({name: float(np.mean([e[name] for e in errors])) for name in errors[0]})
        yield {"steps": size, **rows[-1]}
    figure = Figure(figsize=(6.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in rows[0]:
        style = "k--" if name == "counted forward model" else "o-"
        axes.loglog(_SIZES, [row[name] for row in rows], style, label=name)
    axes.set(xlabel="steps", ylabel="mean total-variation error", title="Teleport grid")
    axes.legend()
    run.picture("samples", figure)


def few_labels(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """Classic four rooms as images, slip 0.1, 100,000 uniformly drawn transitions."""
    env = make("invmdp/ClassicRooms-v0", slip=0.1, pixels=4)
    truth = true_dynamics(env)
    for share in (0.01, 0.05):
        errors: dict[str, list[float]] = {"forward": [], "counts": [], "neural": []}
        for seed in seeds(5 if share == 0.01 else 2):
            experience = draw_uniformly(truth.dense(), 100_000, share, seed)
            pairs, _ = PairCounts.of(TransitionCounts.of(experience, len(truth.terminal), 5))
            images = truth.observations
            context = FitContext(env.observation_space, images.copy, seed, Monitor(), {})
            found = {
                name: infer(INVERSE_MODELS[name](pairs, context)).dense()
                for name in ("counts", "neural")
            }
            for name, transition in (found | {"forward": counted_forward(pairs)}).items():
                errors[name].append(total_variation(transition, truth.dense(), pairs))
        for name in ("counts", "neural"):
            ratios = np.divide(errors[name], errors["forward"])
            yield {
                "labelled": share,
                "model": name,
                "error": float(np.mean(errors[name])),
                "forward_error": float(np.mean(errors["forward"])),
                "mean_ratio": float(ratios.mean()),
                "worst_ratio": float(ratios.max()),
            }


def draw_uniformly(transition: Floats, n: int, labelled_share: float, seed: int) -> Transitions:
    """Transitions over state ids, from uniformly random states and actions."""
    rng, (k, d, _) = np.random.default_rng(seed), transition.shape
    states, actions = rng.integers(d, size=n), rng.integers(k, size=n)
    successors = TabularDynamics.given(transition).sample(states, actions, rng)
    labelled = np.arange(n) < labelled_share * n
    hidden: Ints = np.where(labelled, actions, 0)
    return Transitions.of(states, hidden, successors, labelled=labelled)


def counted_forward(pairs: PairCounts) -> Floats:
    """N(s, a, s') / N(s, a) over the labelled transitions; NaN for an action with none."""
    counts = np.zeros((pairs.labelled.shape[1], pairs.n_sources, pairs.n_sources))
    counts[:, pairs.source, pairs.successor] = pairs.labelled.T
    return np.where(counts.any(axis=2, keepdims=True), normalised(counts), np.nan)


def total_variation(found: Floats, truth: Floats, pairs: PairCounts) -> float:
    """The mean over (s, a). Every model answers an unknown action with J from all transitions."""
    chain = np.zeros(truth.shape[1:])
    chain[pairs.source, pairs.successor] = pairs.labelled.sum(axis=1) + pairs.unlabelled
    guessed = np.where(np.isnan(found), normalised(chain), found)
    return float(np.abs(guessed - truth).sum(axis=2).mean() / 2)


def _walk_errors(env: Env, walk: Transitions) -> dict[str, float]:
    models, truth = learn_inverse_models(walk, env), true_dynamics(env).dense()
    alone = replace(models, successors=None).arguments()
    forward = np.nan_to_num(models.inverse) * models.counts[1]
    results = {
        "one step alone": infer_dynamics(models.inverse, models.policy),
        "two steps, unweighted": infer_dynamics(models.inverse, models.policy, models.inverse2),
        "two steps, weighted by counts": infer_dynamics(**alone),
        "two steps and successor counts": infer_dynamics(**models.arguments()),
    }
    found = {name: result.transition for name, result in results.items()}
    found["counted forward model"] = normalised(forward)
    return {name: float(np.abs(p - truth).sum(axis=2).mean() / 2) for name, p in found.items()}
