"""The contract between one-step inverse models and the inference layer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ...contracts.arrays import Array, Floats, Ints
from ...contracts.monitor import Monitor
from ...contracts.registry import Registry
from ...envs.spaces import Space
from .network import InverseNetwork
from .pairs import PairCounts


@dataclass(frozen=True)
class InverseTable:
    """B on its support, with the policy that it holds under.

    Sources and successors are states, or the contexts and effects of a local model. There is
    one row a pair that can occur, sorted by source and then by successor.
    """

    source: Ints
    successor: Ints
    inverse: Floats
    """`[m, k]`: B = p(a | source, successor)."""
    policy: Floats
    """`[sources, k]`: π(a | source); zero for an action that was never tried there."""
    frequency: Floats | None = None
    """`[m]`: how often each pair was seen. It decides J where B and π leave it free."""
    network: InverseNetwork | None = None
    """B for any two observations, if the model generalises beyond these pairs."""

    def table(self) -> "InverseTable":
        return self

    def probabilities(self, sources: Ints, successors: Ints) -> Floats:
        span = int(max(self.successor.max(initial=0), np.max(successors, initial=0))) + 1
        known = np.append(self.source.astype(np.int64) * span + self.successor, -1)
        asked = np.asarray(sources, np.int64) * span + successors
        rows = np.searchsorted(known[:-1], asked)
        found = (known[rows] == asked) & (np.asarray(successors) >= 0) & (asked >= 0)
        answer = np.full((*asked.shape, self.policy.shape[1]), np.nan)
        answer[found] = self.inverse[rows[found]]
        return answer


class InverseModel(Protocol):
    """Answers "which action caused this transition?". An `InverseTable` is the plainest one."""

    def table(self) -> InverseTable:
        """The support, that is which successors can follow each source, with B on it."""

    def probabilities(self, sources: Ints, successors: Ints) -> Floats:
        """B `[n, k]` for the given pairs; NaN for a pair outside the support."""


@dataclass(frozen=True)
class FitContext:
    """What a model may use beside the counts."""

    space: Space
    rows: Callable[[], Array]
    """Gives a `Codec` row `[d, *shape]` for each state."""
    seed: int
    monitor: Monitor
    trainer: Mapping[str, Any]


INVERSE_MODELS: Registry[Callable[[PairCounts, FitContext], InverseModel]] = Registry(
    "model", __package__, {"counts": ".counts:fit_counts", "neural": ".neural:fit_neural"}
)
GENERALISING_MODELS = frozenset({"neural"})
"""Those that are of use even if no observation repeats, as they can label new ones."""
