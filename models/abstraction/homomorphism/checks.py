"""How far a pair of maps is from being a homomorphism, and what that costs."""

from dataclasses import dataclass

import numpy as np

from ....contracts.arrays import Ints
from ..protocol import UNSEEN
from .maps import Homomorphism
from .values import optimal_policy, optimal_values, policy_values

_ROUNDING_MARGIN = 10
"""An error sums the rounding of several probabilities."""


@dataclass(frozen=True)
class Defects:
    exact: bool
    """Whether nothing but rounding is wrong."""
    reward: float
    """max |R(s, a) − R̄(f(s), g_s(a))|."""
    transition: float
    """The largest total variation between P(f⁻¹(·) | s, a) and P̄(· | f(s), g_s(a)).

    It is 1 where a termination, a goal or an untried action is mapped onto something else.
    """
    worst: tuple[int, int] | None
    """The (state, action) that fits least, unless all fit."""


def check(homomorphism: Homomorphism) -> Defects:
    """Compare every pair with its image, and every abstract pair with each of its lifts."""
    original, image, f = homomorphism.original, homomorphism.image, homomorphism.state_map
    state, action, abstract = _matched_pairs(homomorphism)
    rewards = np.abs(original.reward[state, action] - image.reward[f[state], abstract])
    actual = original.into_blocks(f)[state * original.n_actions + action]
    claimed = image.dynamics.transition[f[state] * image.n_actions + abstract]
    wrong_kind = (
        (original.dynamics.known[state, action] != image.dynamics.known[f[state], abstract])
        | (original.dynamics.terminal[state] != image.dynamics.terminal[f[state]])
        | (original.goal[state] != image.goal[f[state]])
    )
    transitions = np.where(wrong_kind, 1.0, abs(actual - claimed).sum(axis=1) / 2)
    error = transitions + rewards / (np.abs(original.reward).max() or 1.0)
    exact = bool(error.max() <= _ROUNDING_MARGIN * original.rounding)
    worst = None if exact else (int(state[error.argmax()]), int(action[error.argmax()]))
    return Defects(exact, float(rewards.max()), float(transitions.max()), worst)


def value_loss(homomorphism: Homomorphism, discount: float = 0.99) -> float:
    """max_s V*(s) − V^π(s) in the original, where π is the image's optimal policy, lifted."""
    original = homomorphism.original
    lifted = homomorphism.lift_policy(optimal_policy(homomorphism.image, discount))
    losses = optimal_values(original, discount) - policy_values(original, lifted, discount)
    return float(losses[original.present].max(initial=0.0))


def _matched_pairs(homomorphism: Homomorphism) -> tuple[Ints, Ints, Ints]:
    """Every (s, a, ā) in which ā is the image of a, or a the lift of ā."""
    states = np.flatnonzero(homomorphism.state_map != UNSEEN)
    down, up = homomorphism.action_map[states], homomorphism.action_lift[states]
    actions = np.hstack([np.indices(down.shape)[1], up])
    abstract = np.hstack([down, np.indices(up.shape)[1]])
    return np.repeat(states, actions.shape[1]), actions.ravel(), abstract.ravel()
