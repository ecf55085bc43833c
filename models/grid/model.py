"""B = p(a | context, effect), learned step by step."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from ...contracts.arrays import Observation, Tree
from ...contracts.errors import InvmdpError, require_at_least
from ...envs.minigrid.missions import read_mission, task_of
from ..inverse.pairs import normalised
from ..inverse.protocol import InverseTable
from .drift import Drift
from .effects import NOTHING, Effect, effect_between
from .frame import AHEAD, LOAD, UNDERFOOT, frame_of, slot_offsets
from .induction import questions_within
from .online_tree import Lesson
from .rules import Rule
from .saved_rules import Inheritance
from .steps import Step, steps_from_tree, steps_to_tree
from .termination import Ending, Endings
from .visits import Tries

MAX_EFFECTS = 256
MAX_RADIUS = 6
MAX_ACTIONS = 256
NO_EFFECT = 0
"""The index of the effect that changes nothing."""


class LocalInverseModel:
    """Which action causes which effect, given the cells within `radius` and the load.

    Each action has a rule that pools the contexts in which it behaves alike.
    """

    def __init__(self, n_actions: int, radius: int = 2) -> None:
        require_at_least("radius", radius, 1)
        if radius > MAX_RADIUS or n_actions > MAX_ACTIONS:
            raise InvmdpError(
                f"the local model takes a radius up to {MAX_RADIUS} and {MAX_ACTIONS} actions, "
                f"not {radius} and {n_actions}; lower the radius, or pin a `layout`"
            )
        self.n_actions, self.radius = n_actions, radius
        self.n_slots = 1 + len(slot_offsets(radius))
        self.slots: tuple[int, ...] = ()
        """The slots that have been found to matter: contexts that agree on them are alike."""
        self.discoveries = 0
        """Grows with each new context, and each change to more than a rule's probabilities."""
        self.episode = 0
        self.drift = Drift(n_actions)
        self._learn_afresh([])
        self.inheritance = Inheritance(self.rules, self.effects, self.episode)

    def _learn_afresh(self, steps: Iterable[Step]) -> None:
        self.effects: list[Effect] = [NOTHING]
        self.endings = Endings(self.radius)
        self.steps: list[Step] = []
        self._causes = [Lesson(questions_within(self.radius)) for _ in range(self.n_actions)]
        self._tries = [Tries() for _ in range(self.n_actions)]
        self._support: set[tuple[int, bytes]] = set()
        for step in steps:
            self._add(step._replace(effect=self.drift.left_out_of(step.context, step.effect)))
        self.settle()

    @property
    def rules(self) -> list[Rule]:
        """For each action, its rule over indices into `effects`."""
        return [lesson.rule for lesson in self._causes]

    def counts(self, context: bytes, action: int) -> dict[int, int]:
        """How often each effect followed `action` in the contexts that its rule pools with this.

        A rule may pool too much, so an effect is not predicted on objects that it has never been
        seen to touch. If that is the usual effect the action is unknown, and there are no counts;
        in place of a rarer one, nothing happens.
        """
        pooled = self._causes[action].rule.outcomes(context)
        counts: dict[int, int] = {}
        for index, count in pooled.items():
            if index != NO_EFFECT and self._touching(context, index) not in self._support:
                if 2 * count > sum(pooled.values()):
                    return {}
                index = NO_EFFECT
            counts[index] = counts.get(index, 0) + count
        return counts

    def _touching(self, context: bytes, index: int) -> tuple[int, bytes]:
        return index, self.effects[index].shapes_touched(context, self.radius)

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

    def context(self, observation: Observation) -> bytes:
        frame = frame_of(observation, self.radius)
        return frame.context(*frame.encode(observation))

    def tries(self, context: bytes, action: int, coloured: bool = False) -> list[set[int]]:
        """The episodes in which `action` was tried in a like context, for each way of looking."""
        tries = self._tries[action].episodes(context, coloured)
        return tries if coloured else list(map(self.inheritance.trusted, tries))

    def familiar(self, context: bytes, action: int) -> bool:
        """Whether `action` has been tried in a context like this one, colours apart."""
        return bool(self.counts(context, action)) and all(self.tries(context, action))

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
        context, effect = frame.context(*start), effect_between(frame, start, frame.encode(after))
        if self.drift.notice(context, action, effect):
            self._learn_afresh(self.steps)
        effect = self.drift.left_out_of(context, effect)
        ending = Ending.OTHER if terminated else Ending.NONE
        if terminated and reward > 0 and (goal := read_mission(mission)) and goal(after):
            ending = Ending.SUCCESS
        return self._learn(Step(context, action, effect, task_of(mission), ending, self.episode))

    def _learn(self, step: Step) -> bool:
        context, action = step.context, step.action
        certain = [self.effects[index] for index in self.counts(context, action)] == [step.effect]
        if not certain and self._overturns(step):
            self._learn_afresh(self.inheritance.drop(step, self.steps))
        self.discoveries += not self.familiar(context, action)
        self._add(step)
        if stale := [lesson for lesson in self._lessons() if lesson.stale]:
            self._revise(stale)
        return bool(stale) or not certain

    def _overturns(self, step: Step) -> bool:
        """In play little can be learned anew, so only a plain counterexample drops a saved rule."""
        in_play = not self.inheritance.on_trial
        if in_play and len(self.counts(step.context, step.action)) != 1:
            return False
        tries = self._tries[step.action].episodes(step.context, coloured=in_play)
        return self.inheritance.contradicted_by(step, tries)

    def settle(self) -> None:
        """Bring every probability up to date."""
        self._revise(self._lessons())

    def _lessons(self) -> list[Lesson]:
        return [*self._causes, *self.endings.lessons.values()]

    def _add(self, step: Step) -> None:
        if step.effect not in self.effects:
            if len(self.effects) == MAX_EFFECTS:
                raise InvmdpError(
                    f"the cells around the agent changed in more than {MAX_EFFECTS} ways, which is "
                    "past what the local model describes; pin a `layout`"
                )
            self.effects.append(step.effect)
        index = self.effects.index(step.effect)
        self.steps.append(step)
        self._causes[step.action].add(step.context, index)
        self._tries[step.action].add(step.context, step.episode)
        self._support.add(self._touching(step.context, index))
        self.endings.add(step.context, step.action, step.effect, step.task, step.ending)

    def _revise(self, lessons: list[Lesson]) -> None:
        self.discoveries += sum(lesson.revise() for lesson in lessons)
        touched = [effect.touched(self.radius) for effect in self.effects]
        shared: set[int] = set().union(*touched)
        for rule, tries in zip(self.rules, self._tries, strict=True):
            usual = (touched[index] for index in rule.usual_outcomes())
            tries.watch(rule.slots().union(*usual), shared)
        asked = (lesson.rule.slots() for lesson in self._lessons())
        slots = shared.union({LOAD, UNDERFOOT, AHEAD}, *asked)
        self.slots = tuple(slot for slot in sorted(slots) if slot < self.n_slots)

    def to_tree(self) -> Tree:
        return {
            "n_actions": self.n_actions,
            "radius": self.radius,
            "drifting": sorted(self.drift.kinds),
            "steps": steps_to_tree(self.steps, self.n_slots),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        model = cls(tree["n_actions"], tree["radius"])
        model.drift.kinds.update(tree["drifting"])
        model._learn_afresh(steps_from_tree(tree["steps"]))
        model.episode = model.steps[-1].episode + 1 if model.steps else 0
        model.inheritance = Inheritance(model.rules, model.effects, model.episode)
        return model
