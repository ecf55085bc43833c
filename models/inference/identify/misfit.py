"""How far a world's inverse models are from the given ones, with derivatives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....contracts.arrays import Floats
from .exact import extend
from .inputs import GivenModel, Inputs
from .polytope import SMALLEST

Linear = Callable[[Floats], Floats]

_RAREST = 1e-200
"""A floor for J that leaves room to multiply 1/J by a count without overflow."""


class ImpliedModel:
    """The inverse model that a joint W [s, a, s'] implies, with its Jacobian and the transpose."""

    def __init__(self, joint: Floats, model: GivenModel) -> None:
        self._first_only = model.first_only
        self._step = self._later(joint)
        self._prefixes = [joint]
        for _ in range(model.horizon - 1):
            self._prefixes.append(extend(self._prefixes[-1], self._step))
        paths = self._prefixes.pop()
        self.mass = paths.sum(1, keepdims=True)
        """[s, 1, end]: the probability of ending there."""
        self.compared = model.defined[:, None] & (self.mass > 0)
        self._scale = self.compared / np.maximum(self.mass, SMALLEST)
        self.probability = paths * self._scale

    def forward(self, change: Floats) -> Floats:
        """The change in the prediction under a small `change` of W."""
        paths, step = change, self._later(change)
        for prefix in self._prefixes:
            paths = extend(paths, self._step)
            paths += extend(prefix, step)
        return np.asarray((paths - self.probability * paths.sum(1, keepdims=True)) * self._scale)

    def backward(self, slope: Floats) -> Floats:
        """The gradient in W of a function whose gradient in the prediction is `slope`."""
        d = len(slope)
        paths = (slope - np.einsum("sce,sce->se", slope, self.probability)[:, None]) * self._scale
        step = self._step.reshape(d, -1)
        later = np.zeros_like(step)
        for prefix in reversed(self._prefixes):
            flat = paths.reshape(-1, step.shape[1])
            later += prefix.reshape(-1, d).T @ flat
            paths = flat @ step.T
        return np.asarray(paths.reshape(d, -1, d) + later.reshape(d, -1, d))

    def _later(self, joint: Floats) -> Floats:
        return joint.sum(1, keepdims=True) if self._first_only else joint


@dataclass(frozen=True)
class Misfit:
    """A loss at one W, and its quadratic model."""

    loss: float
    gradient: Floats
    curvature: Linear
    """The Gauss-Newton matrix, applied to a change of W."""

    def __add__(self, other: "Misfit") -> "Misfit":
        return Misfit(
            self.loss + other.loss,
            self.gradient + other.gradient,
            lambda change: self.curvature(change) + other.curvature(change),
        )


def inverse_misfit(joint: Floats, model: GivenModel) -> Misfit:
    """Half the squared error, or Σ n KL(given ‖ predicted) for a model with counts n."""
    prediction = ImpliedModel(joint, model)
    predicted = prediction.probability
    error = (predicted - model.probability) * prediction.compared
    if model.counts is None:
        return Misfit(
            0.5 * float(np.vdot(error, error)),
            prediction.backward(error),
            lambda change: prediction.backward(prediction.forward(change)),
        )
    counts = model.counts[:, None] * prediction.compared
    information = counts / np.maximum(predicted, SMALLEST) * (predicted > 0)
    return Misfit(
        _divergence(model.probability, predicted, counts),
        prediction.backward(information * error),
        lambda change: prediction.backward(information * prediction.forward(change)),
    )


def successor_misfit(joint: Floats, counts: Floats) -> Misfit:
    """Σₛ N(s) KL(observed successor frequencies ‖ J[s])."""
    chain, visits = joint.sum(1), counts.sum(1, keepdims=True)
    frequencies = counts / np.maximum(visits, SMALLEST)
    information = visits / np.maximum(chain, _RAREST) * (chain > 0)
    return Misfit(
        _divergence(frequencies, chain, visits),
        np.broadcast_to((information * (chain - frequencies))[:, None], joint.shape),
        lambda change: np.broadcast_to((information * change.sum(1))[:, None], joint.shape),
    )


def residual(joint: Floats, inputs: Inputs) -> float:
    """The largest difference between a given probability and the one that W implies."""
    errors = [
        np.abs(ImpliedModel(joint, model).probability - model.probability).max()
        for model in inputs.models
    ]
    if inputs.policy is not None:
        errors.append(np.abs(joint.sum(2) - inputs.policy).max())
    return float(max(errors))


def _divergence(given: Floats, predicted: Floats, counts: Floats) -> float:
    possible = (given > 0) & (predicted > 0)
    ratio = np.where(possible, predicted, 1.0) / np.where(possible, given, 1.0)
    return float(
        np.sum(counts * np.where(possible, given * (ratio - 1 - np.log(ratio)), predicted))
    )
