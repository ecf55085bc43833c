"""Proofs that no MDP has the given longer models. Each returns its reason, or None."""

import numpy as np

from ....contracts.arrays import Floats
from .inputs import GivenModel, Inputs, model_name
from .misfit import ImpliedModel
from .polytope import nonnegative_fit
from .relaxation import relaxed_pairs
from .relaxed_equations import block

_MOST_BLOCKS = 2000
"""Pairs (s, end) to test. A random sample of this size finds any widespread contradiction."""


def unreachable_end(inputs: Inputs) -> str | None:
    """A longer model is defined for a pair that no path joins."""
    for model in inputs.longer:
        for start, end in np.argwhere(model.defined & ~inputs.reach(model.horizon))[:1]:
            return (
                f"{model_name(model.horizon)} is defined from state {start} to {end}, but by "
                f"inverse no path of {model.horizon} steps joins them"
            )
    return None


def impossible_mixture(inputs: Inputs, rng: np.random.Generator) -> str | None:
    """p(actions | s, e) must be a mixture, over the state before e, of shorter models' products."""
    for before, model in relaxed_pairs(inputs):
        middles = inputs.reach(before.horizon)
        pairs = np.argwhere(model.defined & (before.defined >= middles).all(1, keepdims=True))
        slack = inputs.precision.slack(model.probability.shape[1])
        for start, end in rng.permutation(pairs)[:_MOST_BLOCKS]:
            through = np.flatnonzero(middles[start] & inputs.support[:, end])
            matrix = block(inputs, before, model, start, end, through)
            system = np.vstack([matrix, np.ones(len(through))])
            target = np.eye(1, len(system), len(matrix))[0]
            if nonnegative_fit(system, target)[1] > slack:
                return (
                    f"no mixture of the paths from state {start} to {end} gives "
                    f"{model_name(model.horizon)} there"
                )
    return None


def only_candidate_fails(inputs: Inputs, joint: Floats, error_bound: float) -> str | None:
    """Every solution lies within `error_bound` of `joint`, and none so near can fit."""
    for model in inputs.longer:
        errors = _weighted_errors(joint, model)
        reachable = 2 * model.horizon * inputs.support.sum(1).max() * error_bound
        if errors.max() > inputs.precision.slack(1) + reachable:
            start, end = np.unravel_index(errors.argmax(), errors.shape)
            return (
                f"only one world is possible, and it contradicts {model_name(model.horizon)} "
                f"from state {start} to {end}"
            )
    return None


def weighted_residual(inputs: Inputs, joint: Floats) -> float:
    return max(float(_weighted_errors(joint, model).max()) for model in inputs.models)


def _weighted_errors(joint: Floats, model: GivenModel) -> Floats:
    """[s, end]: error × p(end | s), since rounding in J upsets the ratio at a rare end."""
    prediction = ImpliedModel(joint, model)
    return np.asarray((np.abs(prediction.probability - model.probability) * prediction.mass).max(1))
