"""The goal that a planner was trained for, in a form that can be saved."""

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...contracts.goal import Goal
from ...envs.codec import Codec
from ...envs.spaces import Space, space_from_tree, space_to_tree
from ...planners.goals.parsing import GoalLike, GoalParser

_PREDICATE = {"predicate": True}


class KeptGoal:
    def __init__(self, saved: Tree | str | None = None, goal: GoalLike = None) -> None:
        self.saved, self._goal = saved, saved if isinstance(saved, str) else goal
        if goal is None and isinstance(saved, dict) and "rows" in saved:
            codec = Codec(space_from_tree(saved["space"]))
            self._goal = [codec.observation(row) for row in saved["rows"]]

    @classmethod
    def of(cls, goal: GoalLike, space: Space) -> "KeptGoal":
        if goal is None or isinstance(goal, str):
            return cls(goal)
        if callable(goal) or isinstance(goal, Goal):
            return cls(dict(_PREDICATE), goal)
        return cls({"space": space_to_tree(space), "rows": GoalParser(space).rows(goal)}, goal)

    def goal(self) -> GoalLike:
        if self._goal is None and self.saved is not None:
            raise InvmdpError(
                "this agent was trained for a predicate or a `Goal`, which a file cannot hold; "
                "pass it as `goal`"
            )
        return self._goal
