"""Information in a channel p(outcome | skill), whose axes are `[skill, outcome]`. All in nats."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, softmax

from ..contracts.arrays import Floats, Ints

_TINY = 1e-300
"""Keeps the logarithm of an outcome that never occurs finite."""
_STEP_GROWTH, _STEP_CUT = 1.3, 4
"""μ grows slowly while it works and falls fast when it fails, as a failed step is wasted."""
_ROUNDING = 1e-12
"""A smaller gain is a tie, and moves no skill."""


@dataclass(frozen=True)
class Capacity:
    prior: Floats
    """The best input distribution found."""
    lower: float
    """The information under `prior`."""
    upper: float
    """max_z KL(p(· | z) ‖ p(·)), which no prior can exceed."""


def mutual_information(channel: Floats, prior: Floats) -> float:
    """I(Z; G) = H(G) − H(G | Z). Its exponential is the effective number of skills."""
    return max(0.0, float(entr(prior @ channel).sum() - prior @ entr(channel).sum(axis=1)))


def capacity(channel: Floats, tolerance: float = 1e-7, rounds: int = 5000) -> Capacity:
    """max_p I(Z; G), by Blahut-Arimoto: p(z) ← p(z) exp(μ KL(p(· | z) ‖ p(·))).

    The classic step μ = 1 always ascends. Here μ grows for as long as longer steps do too.
    """
    noise = entr(channel).sum(axis=1)

    def assess(logits: Floats) -> tuple[Capacity, Floats]:
        prior = softmax(logits)
        divergence = -noise - channel @ np.log(prior @ channel + _TINY)
        return Capacity(prior, max(0.0, prior @ divergence), divergence.max()), divergence

    logits: Floats = np.zeros(len(channel))
    (best, divergence), step = assess(logits), 1.0
    for _ in range(rounds):
        if best.upper - best.lower < tolerance:
            break
        tried, its_divergence = assess(moved := logits + step * divergence)
        if tried.lower >= best.lower or step == 1:
            logits, best, divergence, step = (
                moved - moved.max(),
                tried,
                its_divergence,
                step * _STEP_GROWTH,
            )
        else:
            step = max(1.0, step / _STEP_CUT)
    return best


def even_shares(skills: int, outcomes: int) -> Ints:
    """`[outcomes]`: how many skills each outcome gets when they are dealt out in turn."""
    return np.asarray(skills // outcomes + (np.arange(outcomes) < skills % outcomes))


def ceiling(reachable: int, skills: int | None = None, uniform: bool = True) -> float:
    """The most information that skills can carry about this many outcomes.

    Equally likely skills that outnumber the outcomes must share them, and unevenly unless the
    numbers divide: 24 skills on 23 outcomes make 22.65 effective, not 23.
    """
    if skills is None or not uniform:
        return float(np.log(min(reachable, skills or reachable)))
    return float(entr(even_shares(skills, reachable) / skills).sum())


def improve_shares(channel: Floats, shares: Ints) -> Ints:
    """One pass of local search over how many equally likely skills use each row of the channel.

    From each row in use, one skill moves to the row where it adds most to I(Z; G).
    """
    shares, total = shares.copy(), shares.sum()
    part, noise = channel / total, entr(channel).sum(axis=1) / total
    mixture = shares @ part
    for row in np.flatnonzero(shares):
        rest = np.maximum(mixture - part[row], 0)
        gains = entr(rest + part).sum(axis=1) - noise
        best = gains.argmax() if gains.max() > gains[row] + _ROUNDING else row
        shares[row] -= 1
        shares[best] += 1
        mixture = rest + part[best]
    return shares
