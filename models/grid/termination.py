"""What ends an episode. Unlike effects, that may depend on the mission."""

from collections import Counter
from enum import IntEnum

from ...envs.minigrid.missions import task_of
from .cells import Attribute
from .effects import NOTHING, Effect
from .frame import LOAD, slot_offsets
from .induction import questions_within
from .online_tree import Lesson
from .rules import Question

_LAST_TASK = 255
"""A task's number takes one byte, so any further tasks share this one."""
_EXTRA_COST = 3.0


class Ending(IntEnum):
    NONE = 0
    OTHER = 1
    SUCCESS = 2
    """Rewarded, with the mission met. That needs no explaining, so no rule learns from it."""


class Endings:
    """For each effect, a rule over the context, the action and the task.

    A rule asks about the task only where the evidence calls for it. So lava stays fatal under any
    mission, while a pickup is fatal only under those in which it has been.
    """

    def __init__(self, radius: int) -> None:
        after_context = range(1 + len(slot_offsets(radius)), 3 + len(slot_offsets(radius)))
        extras = {Question(Attribute.IDENTITY, slot, LOAD): _EXTRA_COST for slot in after_context}
        self.lessons: dict[Effect, Lesson] = {}
        self._radius, self._costs = radius, questions_within(radius) | extras
        self._tasks: dict[str, int] = {}
        self._tested: set[tuple[str, Effect, bytes]] = set()
        self._closers: dict[str, Counter[int]] = {}

    def add(self, context: bytes, action: int, effect: Effect, task: str, ending: Ending) -> None:
        number = self._tasks.setdefault(task, min(len(self._tasks), _LAST_TASK))
        self._tested.add((task, effect, effect.shapes_touched(context, self._radius)))
        if ending != Ending.SUCCESS:
            if effect not in self.lessons:
                self.lessons[effect] = Lesson(self._costs)
            self.lessons[effect].add(context + bytes((action, number)), ending)
        elif effect == NOTHING:
            self._closers.setdefault(task, Counter())[action] += 1

    def risk(self, context: bytes, action: int, effect: Effect, mission: str) -> float:
        """The chance that this step ends the episode, other than by fulfilling the mission."""
        if effect not in self.lessons:
            return 0.0
        number = self._tasks.get(task_of(mission), min(len(self._tasks), _LAST_TASK))
        counts = self.lessons[effect].rule.outcomes(context + bytes((action, number)))
        return counts.get(Ending.OTHER, 0) / max(sum(counts.values()), 1)

    def tested(self, context: bytes, effect: Effect, mission: str) -> bool:
        """Whether the effect has been seen on such objects under such a mission."""
        shapes = effect.shapes_touched(context, self._radius)
        return (task_of(mission), effect, shapes) in self._tested

    def closing_action(self, mission: str) -> int | None:
        """An action that changes nothing, and has been rewarded once such a mission was met."""
        closers = self._closers.get(task_of(mission))
        return closers.most_common(1)[0][0] if closers else None
