"""The contract of an abstraction that merges the states of a world once that is learned.

One in `GATHERERS` makes states of observations before inference. One in `REDUCERS` comes after it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ...contracts.registry import Registry
from ...models.abstraction.homomorphism import Homomorphism
from ...planners.goals.parsing import GoalLike
from ...planners.tabular.world import World
from ..gathering import GATHERERS, Request
from ..world import learn_world


@dataclass(frozen=True)
class Reduction:
    world: World
    homomorphism: Homomorphism | None = None
    """Maps the world's states and actions on to fewer; `None` leaves them as they are."""
    preserves: str = ""
    """The one goal or reward for which that map holds, in words."""


REDUCERS: Registry[Callable[[Request, GoalLike], Reduction]] = Registry(
    "abstraction", __package__, {"homomorphism": ".homomorphism:reduce"}
)
"""Each learns a world and reduces it for the goal, or with none for the env's own task."""


def abstraction_names() -> list[str]:
    return [*GATHERERS, *REDUCERS]


def learn_reduced(request: Request, goal: GoalLike) -> Reduction:
    """Learn a world under the request's abstraction, whichever kind that is."""
    name = request.settings.abstraction
    if name is not None and name in REDUCERS:
        return REDUCERS[name](request, goal)
    return Reduction(learn_world(request))
