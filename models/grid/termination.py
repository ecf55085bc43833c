"""Whether a step terminates the episode, and whether it is a success."""

from collections import defaultdict
from functools import partial
from typing import TypeAlias

from .cells import CellTable
from .census import NO_CENSUS
from .effects import NOTHING, Aftermath, Effect
from .frame import CENSUS, Context, slot_offsets
from .learned_goal import LearnedGoal
from .online_tree import OnlineTree
from .questions import questions_within
from .rules import Question, Test
from .success import TaskRecord
from .transitions import LocalTransition

CONTINUES, TERMINAL, SUCCESS = 0, 1, 2
"""A step's *status* is a sum of these. An env may flag a success and carry on."""
TreeKey: TypeAlias = tuple[Effect | None, bool, bool]
"""An effect, whether it brings about what the mission seeks, and whether that is only a part."""
_MEETS_LEARNED_GOAL: TreeKey = None, True, False
_EXTRA_COST = 3.0
"""In nats, for asking about the action or the task: as much as about the cell ahead."""
_JUDGED_SUCCESSES, _EXPLAINED = 30, 0.8
"""Success is explained if its latest cases had this mean probability: well above a guess's 0.5."""


class TerminationModel:
    """p(status | context, action, task), with a tree for each effect.

    Steps that complete the mission have trees of their own, which learn what else success needs.
    A tree asks about the task only where the evidence calls for it. So lava stays fatal under any
    mission, while a wrong pickup is fatal only under those in which it has been. The end of a
    sequential mission is left to its automaton.

    A task with no mission gets a learned goal, and all the steps that meet it share one tree.

    Args:
        demonstrated: This goal then defines success, whatever the env pays or asks for.
    """

    def __init__(self, radius: int, cells: CellTable, demonstrated: LearnedGoal | None) -> None:
        self.demonstrated, self._radius = demonstrated, radius
        self.goals: dict[str, LearnedGoal] = defaultdict(partial(LearnedGoal, cells))
        self.trees: dict[TreeKey, OnlineTree] = {}
        self.tasks: dict[str, TaskRecord] = defaultdict(partial(TaskRecord, radius))
        self.statuses: list[int] = []
        """Of each transition so far."""
        n_slots = 1 + len(slot_offsets(radius))
        extras = {
            Question(Test.EXTRA, 0, slot, slot): _EXTRA_COST for slot in (n_slots, n_slots + 1)
        }
        self._costs, self._cells = questions_within(radius, cells) | extras, cells
        self._transitions: list[LocalTransition] = []
        self._task_numbers: dict[str, int] = {}
        self._successes: list[LocalTransition] = []
        self._declared: set[str] = set()
        """The tasks whose success takes an action that changes nothing, such as "done"."""

    def extend(self, transitions: list[LocalTransition]) -> None:
        for each in transitions:
            self._task_numbers.setdefault(each.task, len(self._task_numbers))
            self.tasks[each.task].add(each)
        self._transitions += transitions
        tasks = {each.task for each in transitions if each.terminated}
        if sum(self.tasks[task].judge() for task in tasks):
            self.statuses, transitions = [], self._transitions
            self.goals.clear()
        # The latest verdicts belong to the latest terminations.
        verdicts = {task: iter(record.successes[::-1]) for task, record in self.tasks.items()}
        statuses = [
            TERMINAL + SUCCESS * bool(next(verdicts[each.task]))
            if each.terminated
            else SUCCESS * bool(each.flagged)
            for each in reversed(transitions)
        ]
        judged = list(zip(transitions, reversed(statuses), strict=True))
        if self.demonstrated:
            judged = [(each, s & TERMINAL | SUCCESS * self.is_success(each)) for each, s in judged]
        self.statuses += [status for _, status in judged]
        if self._revise_goals(judged) or transitions is self._transitions:
            self.trees, self._successes, self._declared = {}, [], set()
            judged = list(zip(self._transitions, self.statuses, strict=True))
        for each, status in judged:
            self._learn(each, status)

    def goal_of(self, task: str) -> LearnedGoal | None:
        """The task's learned goal, if it has one."""
        goal = self.demonstrated or self.goals.get(task)
        return goal if goal and goal.conditions else None

    def is_success(self, step: LocalTransition) -> bool:
        """The verdict on a transition, without learning from it."""
        if self.demonstrated:
            return self.demonstrated.succeeds(self._aftermath(step), bool(step.terminated))
        return self.tasks[step.task].is_success(step)

    def _aftermath(self, step: LocalTransition) -> Aftermath:
        return step.effect.aftermath(step.context, self._cells, self._radius)

    def _revise_goals(self, judged: list[tuple[LocalTransition, int]]) -> bool:
        """Returns whether one changed."""
        states = defaultdict(list)
        for each, status in () if self.demonstrated else judged:
            if each.mission_met is None and each.terminated is not None and not each.effect.repeats:
                states[each.task].append((self._aftermath(each), bool(status & SUCCESS)))
        return sum(self.goals[task].add(states[task]) for task in states) > 0

    def _learn(self, transition: LocalTransition, status: int) -> None:
        if transition.terminated is None or _turns_on_order(transition, status):
            return
        if (key := self._key(transition)) not in self.trees:
            self.trees[key] = OnlineTree(self._costs, self._cells)
        self.trees[key].add(
            self.features(transition.context, transition.action, transition.task), status
        )
        if status & SUCCESS:
            self._successes.append(transition)
        if status & SUCCESS and transition.effect == NOTHING:
            self._declared.add(transition.task)

    def explains_success(self, task: str) -> bool:
        """Whether the task has had successes, and the trees would have predicted them."""
        predicted = []
        for each in [each for each in self._successes if each.task == task][-_JUDGED_SUCCESSES:]:
            counts = self.counts_of(each)
            successes = sum(count for status, count in counts.items() if status & SUCCESS)
            predicted.append(successes / max(sum(counts.values()), 1))
        return bool(predicted) and sum(predicted) >= _EXPLAINED * len(predicted)

    def features(self, context: Context, action: int, task: str) -> Context:
        number = self._task_numbers.get(task, len(self._task_numbers))
        return *context[:CENSUS], action, number, NO_CENSUS

    def counts(self, context: Context, action: int, key: TreeKey, task: str) -> dict[int, int]:
        """How often each status followed steps like this one."""
        tree = self.trees.get(key)
        return tree.counts(self.features(context, action, task)) if tree else {}

    def counts_of(self, step: LocalTransition) -> dict[int, int]:
        return self.counts(step.context, step.action, self._key(step), step.task)

    def presumed(self, key: TreeKey, task: str) -> int:
        """The status of a step that has no counts."""
        _, completes, part = key
        ends = completes and not part and task not in self._declared
        return TERMINAL + SUCCESS if ends else CONTINUES

    def key(
        self, context: Context, effect: Effect, task: str, completes: bool, sequential: bool
    ) -> TreeKey:
        goal = self.goal_of(task)
        decides = goal and not (goal.declared or effect.repeats)
        if goal and decides and goal.holds(effect.aftermath(context, self._cells, self._radius)):
            return _MEETS_LEARNED_GOAL
        return effect, completes, completes and sequential

    def _key(self, step: LocalTransition) -> TreeKey:
        return self.key(step.context, step.effect, step.task, step.completes, step.sequential)


def _turns_on_order(transition: LocalTransition, status: int) -> bool:
    """Whether a step's status rests on what came before it, which no context shows."""
    if transition.sequential:
        return bool(status & SUCCESS or (status and transition.completes))
    return transition.completes and not transition.mission_met
