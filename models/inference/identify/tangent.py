"""The tangent space of the solution set: the null space of the residual's Jacobian."""

from dataclasses import dataclass

import numpy as np

from ....contracts.arrays import Floats
from .inputs import GivenModel
from .krylov import conjugate_gradients
from .misfit import ImpliedModel, Linear
from .nonlinear import Problem
from .polytope import SMALLEST
from .precision import Precision

_MOST_UNKNOWNS = 3000
"""Up to here the Gauss-Newton matrix is formed to count its null vectors."""
_PROBE_STEPS, _PROBE_TOLERANCE = 1000, 1e-8
"""Of the conjugate gradients that recover the probe, which must leave far less than `_LOST`."""
_PROBE_DAMPING = 0.01
"""As a share of the weakest eigenvalue that counts, so that it hardly shrinks the stronger ones."""
_LOST = 1e-4
"""A standard normal probe has a smaller part in a null space about once in 10,000 draws."""
_EIGENVALUE_ROUNDING = 1e-13
"""Relative to the largest eigenvalue."""


@dataclass(frozen=True)
class Tangent:
    dimension: int | None
    """None if the Jacobian may be singular, and is too large to find out by how much."""
    direction: Floats
    """A random change of J that leaves the given models as they are, to first order."""


def tangent_at(
    problem: Problem, chain: Floats, precision: Precision, rng: np.random.Generator
) -> Tangent:
    """Find the Jacobian's nullity at the solution `chain`.

    A random z is recovered from its image if and only if the Jacobian has full column rank
    (with probability one), and that test needs only products. What is not recovered is a null
    vector. A singular value counts as zero if noise could move J along it by more than `accuracy`.
    """
    support = problem.polytopes.support.astype(np.float64)
    project = problem.polytopes.tangent(support)
    terms = [_curvature(problem.joint(chain), model) for model in problem.models]
    matrix = problem.restrict(lambda x: np.add.reduce([t(x) for t in terms]), support, project)
    weak = (precision.noise / precision.accuracy) ** 2
    probe = project(rng.standard_normal(chain.shape))
    steps = min(_PROBE_STEPS, problem.product_budget)
    lost = (
        probe
        - conjugate_gradients(
            matrix, matrix(probe), _PROBE_DAMPING * weak, _PROBE_TOLERANCE, steps
        )[0]
    )
    if np.linalg.norm(lost) < _LOST:
        return Tangent(0, np.zeros_like(probe))
    if np.linalg.norm(probe - lost) < _LOST:
        return Tangent(int(problem.polytopes.dimensions.sum()), probe)
    movable = np.flatnonzero(support * (problem.polytopes.dimensions > 0)[:, None])
    if len(movable) > min(_MOST_UNKNOWNS, 3 * problem.product_budget):
        return Tangent(None, project(lost))
    units = (np.eye(1, chain.size, i).reshape(chain.shape) for i in movable.tolist())
    columns = [matrix(unit).flat[movable] for unit in units]
    values, vectors = np.linalg.eigh(np.array(columns))
    strong = vectors[:, values > max(weak, _EIGENVALUE_ROUNDING * values[-1])]
    probe.flat[movable] -= strong @ (probe.flat[movable] @ strong)
    return Tangent(max(int(problem.polytopes.dimensions.sum()) - strong.shape[1], 0), probe)


def _curvature(joint: Floats, model: GivenModel) -> Linear:
    """JᵀJ, with each end weighted by its probability, or a rare end would swamp the rest."""
    prediction = ImpliedModel(joint, model)
    weight = (prediction.mass / np.maximum(prediction.mass.max(2, keepdims=True), SMALLEST)) ** 2
    return lambda change: prediction.backward(weight * prediction.forward(change))
