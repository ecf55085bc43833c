"""The backward recursion behind posteriors, plans, labels and skills.

    m₀ = 1[g],    mᵢ[s] = ⊕_a ⊕_s' Wᵃ[s, s'] ⊗ mᵢ₋₁[s']

With sums and products, mᵢ[s] = Jⁱ[s, g] normalises the multi-step inverse model (Hutter and
Hansen, 2022, https://arxiv.org/abs/2206.01192). A `Case` chooses other operations. Messages are
held as logarithms, so a long horizon does not underflow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....contracts.arrays import Bools, Floats, Ints


class Case(NamedTuple):
    """The two ⊕, as they act on logarithms. Unweighted, ⊗ only asks whether W is positive."""

    over_actions: np.ufunc
    over_successors: np.ufunc
    weighted: bool = True


SUM_PRODUCT = Case(np.logaddexp, np.logaddexp)
"""The probability of arriving, when W holds the policy."""
MAX_PRODUCT = Case(np.maximum, np.maximum)
"""The probability of the likeliest path."""
MAX_SUM = Case(np.maximum, np.logaddexp)
"""The best probability of arriving, for an agent that sees each state before it acts."""
OR_AND = Case(np.maximum, np.maximum, weighted=False)
"""Whether any path arrives. The least horizon at which one does is the shortest path's length."""


class Layer(NamedTuple):
    """W for one step, from n nodes to those of the next step, as sparse rows node·k + action."""

    indptr: Ints
    successor: Ints
    weight: Floats
    n_actions: int

    @classmethod
    def of(cls, rows: Ints, successor: Ints, weight: Floats, n: int, k: int) -> "Layer":
        """From entries that are sorted by their rows."""
        indptr = np.zeros(n * k + 1, np.int64)
        np.cumsum(np.bincount(rows, minlength=n * k), out=indptr[1:])
        return cls(indptr, successor.astype(np.int64, copy=False), weight, k)

    def relative(self, now: Floats, later: Floats) -> Floats:
        """W[s, a, s'] m[s'] / m[s] for each entry, given the messages on both sides.

        In the sum-product case it is the posterior of the next action and successor.
        """
        first = self.indptr[:: self.n_actions]
        own = np.where(now > -np.inf, now, np.inf).repeat(first[1:] - first[:-1])
        return np.asarray(self.weight * np.exp(later[self.successor] - own))


@dataclass(frozen=True)
class Trellis:
    """Dynamics unrolled in time, for q queries at once. Each step has nodes of its own."""

    horizon: int
    starts: Ints
    """`[q]`: each query's node at step 0."""
    final: Floats
    """log m₀, for the nodes after the last step."""
    terminal: Bools
    """Which of those end the episode."""
    layer: Callable[[int], Layer]
    """The step after t steps."""
    states: Callable[[int], Ints]
    """The state that each node stands for, after t steps."""


def action_values(layer: Layer, later: Floats, case: Case) -> Floats:
    """`[n, k]`: log ⊕_s' Wᵃ[s, s'] ⊗ m[s']."""
    terms = later[layer.successor]
    if case.weighted:
        terms += np.log(layer.weight)
    first = layer.indptr[:-1]
    values, listed = np.full(len(first), -np.inf), layer.indptr[1:] > first
    values[listed] = case.over_successors.reduceat(terms, first[listed])
    return values.reshape(-1, layer.n_actions)


def messages(trellis: Trellis, case: Case) -> list[Floats]:
    """log m for the nodes after t steps, for t from 0 to the horizon."""
    found = [trellis.final]
    for step in reversed(range(trellis.horizon)):
        values = action_values(trellis.layer(step), found[-1], case)
        found.append(case.over_actions.reduce(values, axis=1))
    return found[::-1]
