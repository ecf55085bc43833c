"""Following a route for as long as it goes as expected."""

from collections import deque
from collections.abc import Iterable

from ...models.grid.percept import Percept


class Itinerary:
    """Actions, each to be taken from the percept that is expected for it.

    Args:
        deterministic: Whether each step has one outcome under the model.
    """

    def __init__(
        self,
        expected: Iterable[Percept] = (),
        actions: Iterable[int] = (),
        deterministic: bool = False,
    ) -> None:
        self._steps, self._deterministic = (
            deque(zip(expected, actions, strict=False)),
            deterministic,
        )

    def __len__(self) -> int:
        return len(self._steps)

    @property
    def foreseen(self) -> Percept | None:
        """The percept for the next action, if it is sure to come."""
        return self._steps[0][0] if self._steps and self._deterministic else None

    def next(self, percept: Percept) -> int | None:
        """The action for this percept; `None` at the end, or after a surprise."""
        if self._steps:
            expected, action = self._steps.popleft()
            if expected == percept:
                return action
            self._steps.clear()
        return None
