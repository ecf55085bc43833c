"""The exact inverse models of a given MDP. 0/0 stays undefined, as NaN."""

from math import log10

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from ....contracts.arrays import Floats
from ....contracts.errors import require_at_least
from ....contracts.limits import check_horizon, check_memory
from . import checks
from .inputs import read_policy

_LEAST_EXPONENT = -290
"""A path's probability below ten to this power is close to underflowing float64."""
_BYTES_AN_ENTRY = 24.0
"""Three float64 copies: the paths, the posterior and its transpose."""


def one_step_inverse(transition: ArrayLike, policy: ArrayLike) -> Floats:
    """B[a, s, s'] = p(a | s, s') = Mᵃ ⊘ M⁺, where Mᵃ[s, s'] = π(a | s) p(s' | s, a).

    Args:
        transition: [a, s, s']. A terminal state, or an action never taken, has a row of NaN.
        policy: [s, a].
    """
    return sequence_inverse(transition, policy, 1)


def sequence_inverse(transition: ArrayLike, policy: ArrayLike, horizon: int) -> Floats:
    """p(a₁ … aᵢ | s, end) = Mᵃ¹ ⋯ Mᵃⁱ ⊘ (M⁺)ⁱ, shaped [a₁, …, aᵢ, s, end] (equation 8)."""
    joint = _read_joint(transition, policy, horizon)
    d, k, _ = joint.shape
    check_memory(
        _BYTES_AN_ENTRY * d * d * float(max(k, 2)) ** min(horizon, 60),
        f"listing {k}^{horizon} action sequences for {d:,} states",
        "use first_action_inverse, or the queries in invmdp.models.inference.horizon",
    )
    paths = joint
    for _ in range(horizon - 1):
        paths = extend(paths, joint)
    return _posterior(paths).transpose(1, 0, 2).reshape((k,) * horizon + (d, d))


def first_action_inverse(transition: ArrayLike, policy: ArrayLike, horizon: int) -> Floats:
    """p(a | s, end) = Mᵃ (M⁺)ⁱ⁻¹ ⊘ (M⁺)ⁱ, shaped [a, s, end] (equation 9)."""
    return first_actions(_read_joint(transition, policy, horizon), horizon).transpose(1, 0, 2)


def first_actions(joint: Floats, horizon: int) -> Floats:
    """The first-action model [state, action, end] of a `joint` [state, action, successor]."""
    chain = joint.sum(1)
    if horizon * log10(np.min(joint, where=joint > 0, initial=1.0)) > _LEAST_EXPONENT:
        return _posterior(extend(joint, np.linalg.matrix_power(chain, horizon - 1)[:, None]))
    with np.errstate(divide="ignore", invalid="ignore"):  # A path may underflow: work in logs.
        paths, power, steps = np.log(joint).reshape(-1, len(joint)), np.log(chain), horizon - 1
        while steps:
            paths = _log_product(paths, power) if steps % 2 else paths
            power, steps = _log_product(power, power), steps // 2
        logs = paths.reshape(joint.shape)
        return _posterior(np.exp(logs - logs.max(1, keepdims=True)))


def extend(paths: Floats, step: Floats) -> Floats:
    """Follow `paths` [state, class, middle] by `step` [middle, action, end]; classes multiply."""
    n_states = len(step)
    product = paths.reshape(-1, n_states) @ step.reshape(n_states, -1)
    return product.reshape(n_states, -1, n_states)


def _log_product(left: Floats, right: Floats) -> Floats:
    return np.stack([logsumexp(row[:, None] + right, axis=0) for row in left])


def _posterior(paths: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(paths / paths.sum(1, keepdims=True))


def _read_joint(transition: ArrayLike, policy: ArrayLike, horizon: int) -> Floats:
    require_at_least("horizon", horizon, 1)
    check_horizon(horizon)
    array = checks.numeric("transition", transition)
    checks.check_cube("transition", array)
    checks.check_distributions("transition", array, (2,), 0.0)
    moves = ~np.isnan(array[:, :, 0]).T
    rows = read_policy(policy, moves, 0.0, exact=True)[0]
    taken = (rows > 0).T
    checks.check_distributions("transition", array, (2,), 0.0, needed=taken)
    return np.ascontiguousarray(rows[:, :, None] * np.nan_to_num(array).transpose(1, 0, 2))
