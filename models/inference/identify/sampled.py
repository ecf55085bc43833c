"""Inverse models estimated from samples: maximum likelihood, each pair weighted by its count."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ....contracts.arrays import Floats
from ....contracts.errors import InvmdpError
from .evidence import Evidence, GivenModel, Precision, model_name, read_counts
from .misfit import Prediction
from .nonlinear import Problem, descend

_FLOAT64 = Precision(8 * float(np.finfo(np.float64).eps))


def counts_name(horizon: int) -> str:
    return "counts" if horizon == 1 else f"counts{horizon}"


def with_counts(evidence: Evidence, counts: Mapping[int, ArrayLike]) -> Evidence:
    """Attach to each model the samples [s, end] behind it. `counts` is keyed by horizon."""
    horizons = [model.horizon for model in evidence.models]
    for horizon in sorted(set(horizons) ^ set(counts)):
        names = model_name(horizon), counts_name(horizon)
        given, missing = names if horizon in horizons else names[::-1]
        raise InvmdpError(f"{given} is given without {missing}; give counts for all models or none")
    d = len(evidence.support)
    one_step, *longer = (
        replace(model, counts=read_counts(counts_name(model.horizon), counts[model.horizon], d))
        for model in evidence.models
    )
    if not np.asarray(one_step.counts)[one_step.defined].any():
        raise InvmdpError("counts is 0 wherever inverse is defined; give each pair's samples")
    if evidence.successors is not None:
        one_step = _widen(one_step, evidence)
    return replace(evidence, one_step=one_step, longer=tuple(longer))


def most_likely(evidence: Evidence) -> Floats:
    """Maximise Σ n(s, e) Σ_c given(c | s, e) log predicted(c | s, e) over W, by Fisher scoring.

    Successor counts, if there are any, add their own likelihood under J.
    """
    problem, model = Problem.approximate(evidence), evidence.one_step
    assert model.counts is not None
    counts = model.counts[:, None]
    smoothed = (counts * model.probability + 0.5 / evidence.n_actions) / (counts + 0.5)
    chain = evidence.support * (1.0 if evidence.successors is None else evidence.successors + 0.5)
    start = smoothed * (chain / np.maximum(chain.sum(1, keepdims=True), 1e-300))[:, None]
    return problem.joint(descend(problem, start.reshape(problem.polytopes.support.shape)))


def residual_and_noise(evidence: Evidence, joint: Floats) -> tuple[float, float]:
    """The mean over samples of their pair's largest error, and of 1/√n, which bounds its share
    due to sampling. A maximum would only show the pairs that have a single sample.
    """
    errors, counts = [], []
    for model in evidence.models:
        assert model.counts is not None
        errors.append(np.abs(Prediction(joint, model).probability - model.probability).max(1))
        counts.append(model.counts * model.defined)
    noise = np.sqrt(counts).sum() / np.sum(counts)
    return float(np.average(errors, weights=counts)), float(noise)


def idealised(evidence: Evidence, joint: Floats) -> Evidence:
    """The same kinds of model as `evidence` holds, but exactly those of the world `joint`."""
    models = []
    for model in evidence.models:
        prediction = Prediction(joint, model)
        defined = prediction.compared[:, 0]
        models.append(GivenModel(model.horizon, prediction.probability, defined, model.first_only))
    policy = None if evidence.policy is None else joint.sum(2)
    return Evidence(models[0], tuple(models[1:]), policy, _FLOAT64)


def _widen(model: GivenModel, evidence: Evidence) -> GivenModel:
    """Admit the successors that were only seen without their action; they carry no weight."""
    assert evidence.successors is not None
    assert model.counts is not None
    unlabelled = (evidence.successors > 0) & ~model.defined & model.defined.any(1, keepdims=True)
    probability = model.probability + unlabelled[:, None] / evidence.n_actions
    return GivenModel(1, probability, model.defined | unlabelled, counts=model.counts * ~unlabelled)
