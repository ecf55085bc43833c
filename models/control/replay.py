"""A replay buffer of named columns, and n-step returns from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...contracts.arrays import Array, Floats, Ints, Tree
from ...contracts.errors import require_at_least
from ...contracts.limits import check_memory


class ReplayBuffer:
    """The latest `capacity` rows. Columns take their shape and dtype from the first batch.

    A row's number counts from the first row ever added, so it stays valid as the ring turns.
    """

    def __init__(self, capacity: int) -> None:
        require_at_least("the replay capacity", capacity, 1)
        self.capacity = capacity
        self.added = 0
        self._columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, batch: Mapping[str, Array]) -> None:
        """Append rows: every column is `[n, ...]`."""
        self._columns = self._columns or self._allocate(batch)
        count = len(next(iter(batch.values())))
        places = np.arange(self.added, self.added + count) % self.capacity
        for name, column in self._columns.items():
            column[places] = batch[name]
        self.added += count

    def numbers(self, latest: int | None = None) -> Ints:
        """The numbers of the rows held, or of the `latest` so many, oldest first."""
        return np.arange(self.added - min(len(self), latest or self.capacity), self.added)

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        """Uniformly drawn row numbers, with replacement."""
        return rng.integers(self.added - len(self), self.added, size=count)

    def sample(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        """Every column of uniformly drawn rows."""
        numbers = self.draw(count, rng)
        return {name: self.read(name, numbers) for name in self._columns}

    def read(self, name: str, numbers: Ints) -> Array:
        return self._columns[name].take(numbers % self.capacity, axis=0)

    def write(self, name: str, numbers: Ints, values: Array | bool) -> None:
        self._columns[name][numbers % self.capacity] = values

    def to_tree(self) -> Tree:
        columns = {name: column[: len(self)] for name, column in self._columns.items()}
        return {"capacity": self.capacity, "added": self.added, "columns": columns}

    @classmethod
    def from_tree(cls, tree: Tree, capacity: int | None = None) -> "ReplayBuffer":
        """As saved, or with the latest rows that fit another `capacity`."""
        buffer, added = cls(capacity or tree["capacity"]), tree["added"]
        held = min(added, tree["capacity"], buffer.capacity)
        if held:
            places = np.arange(added - held, added) % tree["capacity"]
            buffer.added = added - held if held == buffer.capacity else 0
            buffer.add({name: column[places] for name, column in tree["columns"].items()})
        return buffer

    def _allocate(self, batch: Mapping[str, Array]) -> dict[str, Array]:
        row_bytes = sum(column[:1].nbytes for column in batch.values())
        what = f"a replay buffer of {self.capacity:,} rows"
        check_memory(row_bytes * self.capacity, what, "lower its capacity")
        return {
            name: np.zeros((self.capacity, *column.shape[1:]), column.dtype)
            for name, column in batch.items()
        }


@dataclass(frozen=True)
class NStepReturns:
    """Up to n steps on from each of some rows: the target is `returns + discounts · V(s_last')`."""

    returns: Floats
    """Σₖ γᵏ rₖ over the m ≤ n steps that lie in the same episode."""
    discounts: Floats
    """γᵐ, or 0 after a termination. A truncation still bootstraps."""
    last: Ints
    """The row whose successor is bootstrapped from."""


def n_step_returns(
    replay: ReplayBuffer, numbers: Ints, steps: int, discount: float, stride: int = 1
) -> NStepReturns:
    """n-step returns from the columns `rewards`, `terminated` and `truncated`.

    Args:
        stride: How many rows lie between two steps of one env: the number of envs.
    """
    ahead = numbers + stride * np.arange(steps)[:, None]
    stops = replay.read("terminated", ahead) | replay.read("truncated", ahead)
    stops |= ahead + stride >= replay.added
    stops[-1] = True
    further = stops.argmax(axis=0)
    counted = np.arange(steps)[:, None] <= further
    last = numbers + stride * further
    return NStepReturns(
        returns=discount ** np.arange(steps) @ (replay.read("rewards", ahead) * counted),
        discounts=discount ** (further + 1) * ~replay.read("terminated", last),
        last=last,
    )
