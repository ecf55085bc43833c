"""Experience as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..contracts.arrays import Array, Bools, Floats
from ..contracts.errors import InvmdpError


@dataclass(frozen=True)
class Transitions:
    """One row a transition, in the order in which they happened.

    Observations are `Codec` rows, or state ids once encoded. Discrete actions are indices
    0…k−1, whatever the space's `start`; continuous actions are as the env took them.
    """

    observations: Array
    actions: Array
    next_observations: Array
    rewards: Floats
    terminated: Bools
    truncated: Bools
    labelled: Bools
    """False where the action is not known; its entry in `actions` then means nothing."""
    success: Bools | None = None
    """Where the env reported success; `None` if it never spoke of success."""
    successor_known: Bools | None = None
    """False where an episode terminated and its final observation was not recorded. The row of
    `next_observations` then repeats the observation, and means nothing. `None` if all are known."""
    inferred: Bools | None = None
    """True where a model supplied the action or an observation. Such a row teaches, but confirms
    nothing: likeliest labels make a slippery world look deterministic. `None` if no row is."""

    @classmethod
    def of(
        cls, observations: Array, actions: Array, next_observations: Array, **optional: Array
    ) -> "Transitions":
        """By default there are no rewards and no terminations, and every action is known."""
        n = len(actions)
        defaults: dict[str, Array] = {
            "rewards": np.zeros(n, np.float32),
            "terminated": np.zeros(n, bool),
            "truncated": np.zeros(n, bool),
            "labelled": np.ones(n, bool),
        }
        return cls(observations, actions, next_observations, **(defaults | optional))

    @classmethod
    def chain(cls, parts: Sequence["Transitions"]) -> "Transitions":
        """One after another, where each part may carry on the episode of the part before."""
        if len(parts) == 1:
            return parts[0]
        columns = [part.columns() for part in parts]
        for name, default in (("success", False), ("successor_known", True), ("inferred", False)):
            if any(name in c for c in columns):
                columns = [{name: np.full(len(c["actions"]), default)} | c for c in columns]
        return cls(**{name: np.concatenate([c[name] for c in columns]) for name in columns[0]})

    @classmethod
    def join(cls, parts: Sequence["Transitions"]) -> "Transitions":
        """One after another. Each part's last row is marked as the end of its episode.

        Success flags are kept only if no part has terminations without them, as those would all
        count as failures.
        """
        parts = [part for part in parts if len(part)] or parts[:1]
        if any(part.success is None and part.terminated.any() for part in parts):
            parts = [replace(part, success=None) for part in parts]
        joined = cls.chain(parts)
        if len(parts) > 1:
            seams = np.cumsum([len(part) for part in parts[:-1]]) - 1
            joined.truncated[seams] |= ~joined.terminated[seams]
        return joined

    def columns(self) -> dict[str, Array]:
        return {name: column for name, column in vars(self).items() if column is not None}

    def encoded(self, encode: Callable[[Array], Array]) -> "Transitions":
        """The same experience with `encode` applied to both batches of observations."""
        return replace(
            self,
            observations=encode(self.observations),
            next_observations=encode(self.next_observations),
        )

    def has_successor(self) -> Bools:
        """Whether each row's next observation was recorded."""
        return np.ones(len(self), bool) if self.successor_known is None else self.successor_known

    def is_inferred(self) -> Bools:
        return np.zeros(len(self), bool) if self.inferred is None else self.inferred

    def without_inferred_labels(self) -> "Transitions":
        """The same rows, of which only those that were wholly recorded count as labelled."""
        return replace(self, labelled=self.labelled & ~self.is_inferred())

    def require_successors(self) -> None:
        """For learners that must see where each termination leads."""
        if not self.has_successor().all():
            raise InvmdpError(
                "the data lacks the final observations of its episodes, and this learner needs "
                "them; save them in next_observations"
            )

    def with_successors(self) -> "Transitions":
        """Only the rows whose next observation was recorded."""
        if self.successor_known is None:
            return self
        cut = self.truncated | np.append(~self.successor_known[1:], False) & ~self.terminated
        return replace(self, truncated=cut, successor_known=None)[self.successor_known]

    def linked(self) -> Bools:
        """Whether the next row sets out from this row's successor."""
        same = self.next_observations[:-1] == self.observations[1:]
        linked = np.zeros(len(self), bool)
        linked[:-1] = same.all(axis=tuple(range(1, same.ndim)))
        return linked

    def continues(self) -> Bools:
        """Whether the next row carries on from this one, in the same episode."""
        return self.linked() & ~self.terminated & ~self.truncated

    def episode_starts(self) -> Bools:
        """Whether each row is the first of its episode."""
        return np.roll(~self.continues(), 1)

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, rows: slice | Array) -> "Transitions":
        return Transitions(**{name: column[rows] for name, column in self.columns().items()})
