"""B = p(a | context, effect), learned step by step, with what ends an episode."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....contracts.arrays import Observation, Tree
from ....contracts.errors import InvmdpError, require_at_least
from ....envs.missions import read_mission, task_of
from ..pairs import normalised
from ..protocol import InverseTable
from .cells import SHAPES, Attribute
from .effects import NOTHING, Effect, Write, effect_between
from .familiarity import Tries
from .frame import AHEAD, LOAD, UNDERFOOT, frame_of, slot_offsets
from .lessons import Lesson
from .rules import Question, Rule, questions_within

MAX_EFFECTS = 128
MAX_RADIUS = 6
MAX_ACTIONS = 256
_LAST_TASK = 255
NO_EFFECT = 0
"""The index of the effect that changes nothing."""
_GOES_ON, _ENDS, _SUCCEEDS = 0, 1, 2


class _Step(NamedTuple):
    context: bytes
    action: int
    effect: int
    ending: int
    task: int
    episode: int


class LocalInverseModel:
    """Which action causes which effect, given the cells within `radius` and the load.

    Each action has a rule that pools the contexts in which it behaves alike. Each effect has a rule
    for whether it ends the episode, and only those rules may depend on the task.
    """

    def __init__(self, n_actions: int, radius: int = 2) -> None:
        require_at_least("radius", radius, 1)
        if radius > MAX_RADIUS or n_actions > MAX_ACTIONS:
            raise InvmdpError(
                f"the local model takes a radius up to {MAX_RADIUS} and {MAX_ACTIONS} actions, "
                f"not {radius} and {n_actions}; lower the radius, or pin a --layout"
            )
        self.n_actions, self.radius = n_actions, radius
        self.n_slots = 1 + len(slot_offsets(radius))
        self.effects: list[Effect] = []
        self.slots: tuple[int, ...] = ()
        """The slots that have been found to matter: contexts that agree on them are alike."""
        self.discoveries = 0
        """Grows with each new context, and each change to more than a rule's probabilities."""
        self.episode = 0
        self._tasks: list[str] = []
        self._steps: list[_Step] = []
        self._causes = [Lesson(questions_within(radius)) for _ in range(n_actions)]
        self._endings: list[Lesson] = []
        self._tries = [Tries() for _ in range(n_actions)]
        self._tested: set[tuple[int, int]] = set()
        self._closers: Counter[tuple[int, int]] = Counter()
        self._touched: list[set[int]] = []
        self._support: set[tuple[int, ...]] = set()
        self._index(NOTHING)
        self._refocus()

    @property
    def n_steps(self) -> int:
        return len(self._steps)

    @property
    def rules(self) -> list[Rule]:
        """For each action, its rule over indices into `effects`."""
        return [lesson.rule for lesson in self._causes]

    def counts(self, context: bytes, action: int) -> dict[int, int]:
        """How often each effect followed `action` in the contexts that its rule pools with this.

        A rule may be too coarse for its rare effects. Where one of them would touch objects that it
        has never been seen to touch, nothing happens instead.
        """
        pooled = self._causes[action].rule.outcomes(context)
        if len(pooled) < 2:
            return pooled
        counts, total = Counter[int](), sum(pooled.values())
        for effect, count in pooled.items():
            possible = 2 * count > total or self._touches(context, effect) in self._support
            counts[effect if possible else NO_EFFECT] += count
        return counts

    def _touches(self, context: bytes, effect: int) -> tuple[int, ...]:
        return effect, *(SHAPES[context[slot]] for slot in self._touched[effect])

    def table(self, contexts: Sequence[bytes]) -> InverseTable:
        """B and its support, with these contexts as sources and `effects` as successors.

        B[e, a] ∝ N(a, e) / N(a), where each action's counts N are pooled by its rule. That weights
        the samples to a π that is uniform over the actions known in the context.
        """
        counts = np.zeros((len(contexts), len(self.effects), self.n_actions))
        for source, context in enumerate(contexts):
            for action in range(self.n_actions):
                for effect, count in self.counts(context, action).items():
                    counts[source, effect, action] = count
        tries = counts.sum(axis=1)
        weighted = counts / tries.clip(1)[:, None]
        sources, effects = np.nonzero(weighted.any(axis=2))
        joint = weighted[sources, effects]
        policy = normalised((tries > 0).astype(float))
        return InverseTable(sources, effects, normalised(joint), policy, joint.sum(axis=1))

    def ends(self, context: bytes, action: int, effect: int, mission: str) -> bool:
        """Whether this step usually ends the episode, other than by fulfilling the mission."""
        counts = self._endings[effect].rule.outcomes(context + bytes((action, self._task(mission))))
        return counts.get(_ENDS, 0) > counts.get(_GOES_ON, 0)

    def tested(self, effect: int, mission: str) -> bool:
        """Whether this effect has been seen under such a mission, which may make it an ending."""
        return (effect, self._task(mission)) in self._tested

    def closing_action(self, mission: str) -> int | None:
        """An action that changes nothing, and has been rewarded once such a mission was met."""
        task = self._task(mission)
        best = max(range(self.n_actions), key=lambda action: self._closers[task, action])
        return best if self._closers[task, best] else None

    def tries(self, context: bytes, action: int, coloured: bool = False) -> list[set[int]]:
        """The episodes in which `action` was tried in a like context, for each way of looking."""
        return self._tries[action].episodes(context, coloured)

    def familiar(self, observation: Observation, action: int) -> bool:
        """Whether `action` has been tried in a context like this one, colours apart."""
        frame = frame_of(observation, self.radius)
        context = frame.context(*frame.encode(observation))
        return bool(self.rules[action].outcomes(context)) and all(self.tries(context, action))

    def begin_episode(self) -> None:
        self.episode += 1

    def observe(
        self,
        before: Observation,
        action: int,
        after: Observation,
        reward: float = 0.0,
        terminated: bool = False,
    ) -> bool:
        """Learn from one step, and return whether its outcome was anything less than certain.

        The reward serves only to tell success from other endings.
        """
        frame, mission = frame_of(before, self.radius), before["mission"]
        start = frame.encode(before)
        effect = self._index(effect_between(frame, start, frame.encode(after)))
        ending = _ENDS if terminated else _GOES_ON
        if terminated and reward > 0 and (goal := read_mission(mission)) and goal(after):
            ending = _SUCCEEDS
        if self._task(mission) == len(self._tasks):
            self._tasks.append(task_of(mission))
        task = self._task(mission)
        context = frame.context(*start)
        self.discoveries += not all(self.tries(context, action))
        certain = list(self.counts(context, action)) == [effect]
        self._add(_Step(context, action, effect, ending, task, self.episode))
        stale = [lesson for lesson in (self._causes[action], self._endings[effect]) if lesson.stale]
        self._revise(stale)
        return bool(stale) or not certain

    def settle(self) -> None:
        """Bring every probability up to date."""
        self._revise([*self._causes, *self._endings])

    def _task(self, mission: str) -> int:
        task = task_of(mission)
        return min(self._tasks.index(task) if task in self._tasks else len(self._tasks), _LAST_TASK)

    def _index(self, effect: Effect) -> int:
        if effect not in self.effects:
            if len(self.effects) == MAX_EFFECTS:
                raise InvmdpError(
                    f"the cells around the agent changed in more than {MAX_EFFECTS} ways, as when "
                    "objects move by themselves; the local model cannot describe that, so pin a "
                    "--layout or use --model counts"
                )
            extras = {Question(Attribute.IDENTITY, self.n_slots + i, LOAD): 3.0 for i in (0, 1)}
            self.effects.append(effect)
            self._touched.append(effect.touched(self.radius))
            self._endings.append(Lesson(questions_within(self.radius) | extras))
        return self.effects.index(effect)

    def _add(self, step: _Step) -> None:
        self._steps.append(step)
        self._causes[step.action].add(step.context, step.effect)
        self._tries[step.action].add(step.context, step.episode)
        self._support.add(self._touches(step.context, step.effect))
        self._tested.add((step.effect, step.task))
        if step.ending != _SUCCEEDS:
            circumstances = step.context + bytes((step.action, step.task))
            self._endings[step.effect].add(circumstances, step.ending)
        elif step.effect == NO_EFFECT:
            self._closers[step.task, step.action] += 1

    def _revise(self, lessons: list[Lesson]) -> None:
        if lessons:
            self.discoveries += sum(lesson.revise() for lesson in lessons)
            self._refocus()

    def _refocus(self) -> None:
        touched = self._touched
        shared: set[int] = set().union(*touched)
        slots = {LOAD, UNDERFOOT, AHEAD} | shared
        for rule, tries in zip(self.rules, self._tries, strict=True):
            own = rule.slots()
            tries.watch(own.union(*(touched[effect] for effect in rule.usual_outcomes())), shared)
            slots |= own
        slots.update(*(lesson.rule.slots() for lesson in self._endings))
        self.slots = tuple(slot for slot in sorted(slots) if slot < self.n_slots)

    def to_tree(self) -> Tree:
        contexts = np.frombuffer(b"".join(step.context for step in self._steps), np.uint8)
        return {
            "n_actions": self.n_actions,
            "radius": self.radius,
            "tasks": list(self._tasks),
            "effects": [[*effect[:3], list(map(list, effect.writes))] for effect in self.effects],
            "contexts": contexts.reshape(-1, self.n_slots),
            "steps": np.array([step[1:] for step in self._steps], np.int32),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> "LocalInverseModel":
        model = cls(tree["n_actions"], tree["radius"])
        model._tasks = list(tree["tasks"])
        for ahead, right, turn, writes in tree["effects"]:
            model._index(Effect(ahead, right, turn, tuple(Write(*write) for write in writes)))
        for context, numbers in zip(tree["contexts"], tree["steps"].tolist(), strict=True):
            model._add(step := _Step(context.tobytes(), *numbers))
            model.episode = step.episode + 1
        model.settle()
        return model
