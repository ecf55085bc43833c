"""The local inverse model, B = p(a | context, effect), learned step by step."""

from collections import Counter
from collections.abc import Iterable
from itertools import filterfalse
from math import nan
from typing import Self

import numpy as np

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...contracts.grid import Grid
from ...contracts.step import Step
from ...envs.codec import Codec
from ...envs.transitions import Transitions
from ..inverse.evidence import CONFIRMING_TRIES
from ..inverse.transition_counts import UNLABELLED
from .action_rules import ActionRules
from .calibration import Calibration
from .cells import OUTSIDE
from .demonstrations import Demonstrations
from .distant import DistantEffects
from .drift import Drift
from .effects import NOTHING, Aftermath, Effect
from .frame import AHEAD, INVENTORY, UNDERFOOT, slot_offsets
from .misreadings import Misreadings
from .online_tree import OnlineTree
from .percept import Percept
from .perception import Perception
from .recordings import Row, rows_of
from .rules import Rule
from .saved_rules import SavedRules, cases_under
from .termination import TerminationModel
from .transitions import LocalTransition, transitions_from_tree, transitions_to_tree
from .unlabelled import Inference, StepTable, result_of
from .visits import Standard, VisitCounts

MAX_RADIUS = 6
"""A context then has 169 cells, each of which adds questions to every induction."""
MAX_ACTIONS = 256
"""Each needs its own rule, and its own tries in every context."""
_MOST_REFINEMENTS = 3
"""Rounds of sharing out unlabelled steps and inducing rules. Stock levels need one."""


class LocalInverseModel:
    """Which action causes which effect, given the cells within `radius` and the inventory.

    Each action has a rule that pools the contexts in which it behaves alike.
    """

    def __init__(self, grid: Grid, n_actions: int, radius: int = 2) -> None:
        if n_actions > MAX_ACTIONS:
            raise InvmdpError(
                f"the local model takes up to {MAX_ACTIONS} actions, not {n_actions}; use counts"
            )
        self.n_actions, self.radius = n_actions, radius
        self.n_slots = 1 + len(slot_offsets(radius))
        self.perceive = Perception(grid, radius, n_actions)
        self.cells, self._misreadings = self.perceive.cells, Misreadings(grid)
        self.effect_slots: tuple[int, ...] = ()
        """The slots that effects touch or depend on."""
        self.slots: tuple[int, ...] = ()
        """Those and the slots that terminations depend on: all that matter."""
        self.counted: tuple[int, ...] = ()
        """The sorts of cell that rules count."""
        self.version = self._n_doublings = 0
        """Grows whenever a prediction may have changed by more than a little."""
        self.discoveries = 0
        """Grows with each new context, and each change to a rule's questions or usual outcomes."""
        self.episode = 0
        self.drift = Drift(n_actions, self.cells, radius)
        self.distant = DistantEffects(self.cells, radius)
        self.demonstrations = Demonstrations()
        self.saw_distant_change = False
        self.calibration = Calibration()
        self.step_limits: dict[tuple[int, int], int] = {}
        """The episode length of the latest env with each number of rows and columns."""
        self.retesting = False
        """Whether saved rules are being put to the test."""
        self.saved = SavedRules([], [], lambda *_: [])
        self.unlabelled: list[LocalTransition] = []
        """The saved steps whose action is `UNLABELLED`, or was supplied by another model."""
        self.n_beyond_radius = 0
        """Further such steps, which were left out."""
        self._inferred_counts: Counter[int] | None = None
        self._learn_afresh([])

    @property
    def closed(self) -> bool:
        """Whether every change so far was the agent's own, and nearby or on a kind of cell."""
        unforeseen = self.saw_distant_change or self.drift.kinds or self._unexplained_change
        # Exploration cannot stop on the ice to confirm each move of a slide.
        return not (unforeseen or self.distant.slides)

    @property
    def only_inferred(self) -> bool:
        """Whether a model supplied all that was learned from."""
        return bool(self.inference.transitions) and not self.transitions

    @property
    def n_unexplained(self) -> int:
        """The unlabelled steps in which something happened that no action is known to do."""
        return self.n_beyond_radius + self.inference.n_unexplained

    @property
    def effects(self) -> list[Effect]:
        return self.actions.effects

    @property
    def rules(self) -> list[Rule]:
        """For each action, its rule over indices into `effects`."""
        return [tree.rule for tree in self.actions.trees]

    def begin_episode(self) -> None:
        self.episode += 1

    def describe(self, before: Percept, action: int, step: Step[Percept]) -> LocalTransition:
        """A step in the model's terms. Of a slide, that is its last move."""
        before = step.observation.since(before)
        before = [before, *self.distant.stops(before, step.observation)][-1]
        context, mission = before.context(), before.mission
        effect = self.effect_of(before, action, step.observation)
        completes = effect.brings_about(mission.sought, context, self.cells, self.radius)
        context = step.observation.as_known_before(context, effect.touched(self.radius))
        met = None if mission.goal is None else False
        if completes or step.terminated or step.success:
            met = self.perceive.mission_met(step.observation._replace(mission=mission))
        reward = None if np.isnan(step.reward) else step.reward
        return LocalTransition(
            context, action, effect, self.episode, mission.task, completes, met,
            step.terminated, step.success, reward, sequential=mission.sequential,
        )  # fmt: skip

    def effect_of(self, before: Percept, action: int, after: Percept) -> Effect:
        """What a step did. `before` must be in the frame of `after`."""
        usual = self.actions.usual(before.context(), action) if self.distant and action >= 0 else []
        return self.distant.effect(before, after, usual)

    def state_of(self, percept: Percept) -> Aftermath:
        """What a learned goal reads of a percept."""
        return NOTHING.aftermath(percept.context(), self.cells, self.radius)

    def observe(self, before: Percept, action: int, step: Step[Percept]) -> bool:
        """Learn from one step, and return whether its outcome was anything less than certain.

        The reward serves only to tell successes and penalties. It is NaN if it is not known.
        """
        if (kept := self._misreadings.kept(self.transitions)) is not None:
            self._learn_afresh(kept)
        if not step.observation.follows(before):
            return True
        before, uncertain = step.observation.since(before), False
        for stop in self.distant.stops(before, step.observation):
            uncertain |= self._observe(before, action, Step(stop, nan), repeats=True)
            before = stop
        return self._observe(before, action, step) or uncertain

    def _observe(
        self, before: Percept, action: int, step: Step[Percept], repeats: bool = False
    ) -> bool:
        transition = self.describe(before, action, step)
        if repeats:
            transition = transition._replace(effect=transition.effect._replace(repeats=True))
        self._misreadings.note(before, step.observation, transition)
        context = transition.context
        if before.scene != step.observation.scene and not self.saw_distant_change:
            self.saw_distant_change = self.distant.reach(before, step.observation)[1] > self.radius
        self.saw_distant_change |= step.observation.memory.corrected
        if self.drift.notice(context, action, transition.effect):
            self._learn_afresh(self.transitions)
        if self.distant.notice(transition.effect):
            self._learn_afresh(filterfalse(self.distant.misread, self.transitions))
        transition = self._without_drift(transition)
        expected = self.actions.expected(context, action)
        certain, counts = expected == [transition.effect], self.visit_counts[action]
        visits = counts.of(context, transition.effect, transition.completes, transition.task)
        self.discoveries += not expected or visits.short_of(Standard())
        comparable = self.retesting or (len(expected) == 1 and not certain)
        comparable = comparable and visits.tried_before(self.saved.episode, not self.retesting)
        outdated = self._outdates_inference(transition)
        self._add([transition])
        if comparable and self._contradicts_saved(transition):
            self._learn_afresh(self.saved.kept(self.transitions))
        elif outdated:
            self._learn_afresh(self.transitions)
        trees = self._trees()
        if (n_doublings := sum([tree.n_doublings for tree in trees])) != self._n_doublings:
            self._n_doublings, self.version = n_doublings, self.version + 1
        if stale := [tree for tree in trees if tree.stale]:
            self._revise(stale)
        return bool(stale) or outdated or not certain

    def observe_all(self, data: Transitions, codec: Codec) -> None:
        """Learn from saved transitions: first from those whose action was recorded."""
        others, earlier = [], self.episode
        for row in rows_of(data, codec, self.perceive):
            self.episode = earlier + row.episode
            if row.recorded:
                self.observe(row.before, row.action, row.step)
            else:
                others.append(row)
        if others:
            self._keep_unlabelled(others)
            self._learn_afresh(self.transitions)

    def _keep_unlabelled(self, rows: list[Row]) -> None:
        """A change beyond the radius may be an unflagged reset, if no labelled step has one."""
        paid, last = any(row.step.reward for row in rows), False
        for row in reversed(rows):
            moved, changed = self.distant.reach(row.before, row.step.observation)
            if max(moved, 0 if self.saw_distant_change else changed) > self.radius:
                self.n_beyond_radius, last = self.n_beyond_radius + 1, True
                continue
            step = self.describe(row.before, row.action, row.step)
            # A file with no rewards cannot show whether meeting the mission was a success.
            if (step.mission_met and not paid) if step.terminated else last or row.breaks_off:
                step = step._replace(terminated=None, reward=None)
            if row.action != UNLABELLED:
                self.drift.notice(step.context, row.action, step.effect)
            self.unlabelled.append(step)
            last = False

    def adopt(self, demonstrations: Demonstrations) -> None:
        """From now on, success is to end as these episodes do."""
        self.demonstrations = demonstrations
        self._learn_afresh(self.transitions)

    def settle(self) -> None:
        """Bring every rule up to date."""
        if self.unlabelled and len(self.transitions) != self._inferred_at:
            self._learn_afresh(self.transitions)
        else:
            self._revise(self._trees())

    def n_inferred(self, counts: dict[int, int]) -> int:
        """How many of a leaf's counts are of inferred transitions."""
        if self._inferred_counts is None:
            self._inferred_counts = Counter(
                id(leaf)
                for each in self.inference.transitions
                for leaf in (
                    self.actions.pooled_counts(each.context, each.action),
                    self.terminations.counts_of(each),
                )
                if leaf
            )
        return self._inferred_counts[id(counts)]

    def _outdates_inference(self, transition: LocalTransition) -> bool:
        """Whether a new step names the cause of an unlabelled one, or doubles the labels."""
        return bool(self.unlabelled) and (
            result_of(transition) in self.inference.unnamed
            or len(self.transitions) >= 2 * self._inferred_at + CONFIRMING_TRIES
        )

    def _contradicts_saved(self, transition: LocalTransition) -> bool:
        """In play little can be learned anew, so only a saved effect can be overturned."""
        cases = self.saved.cases(transition, self.terminations.statuses[-1])
        return self.saved.overturn(cases if self.retesting else cases[:1])

    def _without_drift(self, transition: LocalTransition) -> LocalTransition:
        if not self.drift.kinds:
            return transition
        return transition._replace(
            effect=self.drift.left_out_of(transition.context, transition.effect)
        )

    def _learn_afresh(self, transitions: Iterable[LocalTransition]) -> None:
        """Unlabelled steps get their actions anew, and again if the rules then ask for more."""
        labelled = list(map(self._without_drift, transitions))
        self._inferred_at = len(labelled)
        if not self.unlabelled:
            self._learn_from(labelled, Inference())
            return
        others, n_sources = list(map(self._without_drift, self.unlabelled)), 0
        rules: list[Rule] = []
        for _ in range(_MOST_REFINEMENTS):
            table = StepTable(labelled, others, rules, self.cells, self.radius, self.n_actions)
            if table.n_sources <= n_sources:
                break
            self._learn_from(labelled, table.infer())
            rules, n_sources = self.rules, table.n_sources

    def _learn_from(self, labelled: list[LocalTransition], inference: Inference) -> None:
        self.inference = inference
        """What was drawn from the unlabelled steps. It teaches the rules, but counts as no try."""
        self.actions = ActionRules(self.n_actions, self.radius, self.cells)
        demonstrated = self.demonstrations.goal(self.cells, self.radius, labelled)
        self.terminations = TerminationModel(self.radius, self.cells, demonstrated)
        self.transitions: list[LocalTransition] = []
        actions = range(self.n_actions)
        self.visit_counts = [VisitCounts(self.cells, self.radius) for _ in actions]
        self.new_visit_counts = [VisitCounts(self.cells, self.radius) for _ in actions]
        """Of the steps since the model was loaded."""
        if not self.saved.episode:
            self.new_visit_counts = self.visit_counts
        self._run: tuple[object, int] = None, 0
        """The latest step, and how often in a row it has been taken."""
        self._teach(inference.transitions, inferred=True)
        self._add(labelled)
        self._revise(self._trees())

    def _teach(self, transitions: list[LocalTransition], inferred: bool = False) -> None:
        for each in transitions:
            self.distant.notice(each.effect)
            self.version += self.actions.add(each, inferred)
        self.terminations.extend(transitions)

    def _add(self, transitions: list[LocalTransition]) -> None:
        self._teach(transitions)
        self.transitions += transitions
        for each in transitions:
            step = each.episode, each.action, each.context
            self._run = step, self._run[1] + 1 if step == self._run[0] else 1
            self.visit_counts[each.action].add(each, self._run[1])
            if 0 < self.saved.episode <= each.episode:
                self.new_visit_counts[each.action].add(each, self._run[1])
        self.perceive.odometry.learn_from(transitions)

    def _trees(self) -> list[OnlineTree]:
        return [*self.actions.trees, *self.terminations.trees.values()]

    def _revise(self, trees: list[OnlineTree]) -> None:
        self.discoveries += sum(tree.revise() for tree in trees)
        self.version += 1
        self._inferred_counts = None
        touched = self.actions.touched
        shared: set[int] = set().union(*touched)
        self.counted = tuple(sorted(set().union(*(rule.counted() for rule in self.rules))))
        for action, rule in enumerate(self.rules):
            own = rule.slots(decisive=True)
            own.update(*(touched[index] for index in rule.usual_outcomes()))
            self.visit_counts[action].watch(own, shared, self.counted)
            self.new_visit_counts[action].watch(own, shared, self.counted)
        slots = shared.union({INVENTORY, UNDERFOOT, AHEAD}, *(rule.slots() for rule in self.rules))
        self.effect_slots = tuple(sorted(slots))
        usual = (touched[index] for rule in self.rules for index in rule.usual_outcomes())
        written = {write.slot for effect in self.effects for write in effect.writes}
        # A cell out of the agent's touch, which no action reliably changes, changed by itself.
        self._unexplained_change = bool(written.difference({INVENTORY, UNDERFOOT, AHEAD}, *usual))
        slots.update(*(tree.rule.slots() for tree in self.terminations.trees.values()))
        self.slots = tuple(slot for slot in sorted(slots) if slot < self.n_slots)

    def to_tree(self) -> Tree:
        return {
            "n_actions": self.n_actions,
            "radius": self.radius,
            "cells": self.cells.array,
            "drifting": sorted(self.drift.kinds),
            "saw_distant_change": self.saw_distant_change,
            "step_limits": [[*shape, limit] for shape, limit in self.step_limits.items()],
            "calibration": self.calibration.trials,
            "transitions": transitions_to_tree(self.transitions, self.n_slots),
            "unlabelled": transitions_to_tree(self.unlabelled, self.n_slots),
            "n_beyond_radius": self.n_beyond_radius,
            "demonstrations": self.demonstrations.to_tree(),
        }

    @classmethod
    def from_tree(cls, tree: Tree, grid: Grid) -> Self:
        model = cls(grid, tree["n_actions"], tree["radius"])
        ids = np.array([OUTSIDE, *(model.cells.id(tuple(c)) for c in tree["cells"][1:].tolist())])

        def steps(saved: Tree) -> list[LocalTransition]:
            return list(transitions_from_tree(saved, ids))

        model.drift.kinds.update(tree["drifting"])
        model.saw_distant_change = tree["saw_distant_change"]
        model.calibration = Calibration(tree["calibration"])
        model.step_limits = {(rows, columns): limit for rows, columns, limit in tree["step_limits"]}
        transitions = steps(tree["transitions"])
        model.saved.episode = model.episode = transitions[-1].episode + 1 if transitions else 0
        if "unlabelled" in tree:
            model.unlabelled = steps(tree["unlabelled"])
            model.n_beyond_radius = tree["n_beyond_radius"]
        if "demonstrations" in tree:
            model.demonstrations = Demonstrations.from_tree(tree["demonstrations"], ids)
        model._learn_afresh(transitions)
        statuses = model.terminations.statuses[len(model.inference.transitions) :]
        model.saved = SavedRules(
            transitions, statuses, cases_under(model.rules, model.cells, model.radius)
        )
        return model
