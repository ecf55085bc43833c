"""Inverse models estimated from samples: maximum likelihood, each pair weighted by its count."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ....contracts.arrays import Floats
from ....contracts.errors import InvmdpError
from .checks import FLOAT64_ROUNDING
from .inputs import GivenModel, Inputs, model_name, read_counts
from .misfit import ImpliedModel
from .nonlinear import Problem, descend
from .polytope import SMALLEST
from .precision import Precision

STANDARD_ERRORS = 2
"""A fit is within sampling noise if its mean error is at most this many times 1/√n."""
_PSEUDO_COUNT = 0.5
"""Jeffreys' prior keeps the start of the descent away from zero."""


def counts_name(horizon: int) -> str:
    return "counts" if horizon == 1 else f"counts{horizon}"


def with_counts(inputs: Inputs, counts: Mapping[int, ArrayLike]) -> Inputs:
    """Attach to each model the samples [s, end] behind it. `counts` is keyed by horizon."""
    horizons = [model.horizon for model in inputs.models]
    for horizon in sorted(set(horizons) ^ set(counts)):
        names = model_name(horizon), counts_name(horizon)
        given, missing = names if horizon in horizons else names[::-1]
        raise InvmdpError(f"{given} is given without {missing}; give counts for all models or none")
    d = len(inputs.support)
    one_step, *longer = (
        replace(model, counts=read_counts(counts_name(model.horizon), counts[model.horizon], d))
        for model in inputs.models
    )
    if not np.asarray(one_step.counts)[one_step.defined].any():
        raise InvmdpError("counts is 0 wherever inverse is defined; give each pair's samples")
    if inputs.successors is not None:
        one_step = _widen(one_step, inputs)
    return replace(inputs, one_step=one_step, longer=tuple(longer))


def most_likely(inputs: Inputs) -> Floats:
    """Maximise Σ n(s, e) Σ_c given(c | s, e) log predicted(c | s, e) over W, by Fisher scoring.

    Successor counts, if there are any, add their own likelihood under J.
    """
    problem, model = Problem.approximate(inputs), inputs.one_step
    assert model.counts is not None
    counts = model.counts[:, None]
    smoothed = (counts * model.probability + _PSEUDO_COUNT / inputs.n_actions) / (
        counts + _PSEUDO_COUNT
    )
    chain = inputs.support * (
        1.0 if inputs.successors is None else inputs.successors + _PSEUDO_COUNT
    )
    start = smoothed * (chain / np.maximum(chain.sum(1, keepdims=True), SMALLEST))[:, None]
    return problem.joint(descend(problem, start.reshape(problem.polytopes.support.shape)))


def residual_and_noise(inputs: Inputs, joint: Floats) -> tuple[float, float]:
    """Each pair's largest error, and its sampling noise 1/√n, both averaged over the samples.

    A maximum would only show the pairs that have a single sample.
    """
    errors, counts = [], []
    for model in inputs.models:
        assert model.counts is not None
        errors.append(np.abs(ImpliedModel(joint, model).probability - model.probability).max(1))
        counts.append(model.counts * model.defined)
    noise = np.sqrt(counts).sum() / np.sum(counts)
    return float(np.average(errors, weights=counts)), float(noise)


def idealised(inputs: Inputs, joint: Floats) -> Inputs:
    """The same kinds of model as `inputs` holds, but exactly those of the world `joint`."""
    models = []
    for model in inputs.models:
        prediction = ImpliedModel(joint, model)
        defined = prediction.compared[:, 0]
        models.append(GivenModel(model.horizon, prediction.probability, defined, model.first_only))
    policy = None if inputs.policy is None else joint.sum(2)
    return Inputs(models[0], tuple(models[1:]), policy, Precision(FLOAT64_ROUNDING))


def _widen(model: GivenModel, inputs: Inputs) -> GivenModel:
    """Admit the successors that were only seen without their action; they carry no weight."""
    assert inputs.successors is not None
    assert model.counts is not None
    unlabelled = (inputs.successors > 0) & ~model.defined & model.defined.any(1, keepdims=True)
    probability = model.probability + unlabelled[:, None] / inputs.n_actions
    return GivenModel(1, probability, model.defined | unlabelled, counts=model.counts * ~unlabelled)
