"""p(effect | context, a) from a local inverse model, and what each effect does to its context."""

from functools import cache
from typing import NamedTuple

from ...envs.minigrid.missions import InOrder, Sought, read_mission
from ..inference.one_step import solve_one_step
from .cells import CODES, OUTSIDE
from .effects import Effect
from .frame import LOAD
from .model import LocalInverseModel

_REMEMBERED = 50_000


class Outcome(NamedTuple):
    """One thing that an action can do in a context."""

    action: int
    effect: int
    """An index into the model's effects."""
    probability: float
    writes: tuple[tuple[int, int], ...]
    """Each slot that changes, with its new byte."""
    fatal: bool
    """Whether it is a learned ending: one that does not fulfil the mission."""
    fulfils: bool


class LocalOutcomes:
    """Inferred outcomes, worked out as contexts come up. It follows the model as that learns."""

    def __init__(self, model: LocalInverseModel) -> None:
        self.model = model
        self._inferred: dict[object, list[tuple[int, int, float]]] = {}

    def of(self, context: bytes, mission: str) -> list[Outcome]:
        """The outcomes in order of action. An action that is unknown here has none."""
        model, outcomes = self.model, []
        for action, index, probability in self._chances(context):
            effect = model.effects[index]
            if any(context[slot] == OUTSIDE for slot in effect.touched(model.radius)):
                continue
            writes = tuple((each.slot, each.of(context[each.source])) for each in effect.writes)
            writes = tuple((slot, value) for slot, value in writes if value != context[slot])
            fulfils = self._fulfils(context, effect, dict(writes), mission)
            risk = 0 if fulfils else model.endings.risk(context, action, effect, mission)
            outcomes += [
                Outcome(action, index, probability * share, writes, fatal, fulfils)
                for fatal, share in ((False, 1 - risk), (True, risk))
                if share
            ]
        return outcomes

    def _chances(self, context: bytes) -> list[tuple[int, int, float]]:
        """(action, effect, probability). Contexts with the same B share one solution."""
        pooled = (self.model.counts(context, action) for action in range(self.model.n_actions))
        key = tuple(tuple(counts.items() if len(counts) > 1 else counts) for counts in pooled)
        if key not in self._inferred:
            if len(self._inferred) > _REMEMBERED:
                self._inferred.clear()
            self._inferred[key] = self._infer(context) if any(key) else []
        return self._inferred[key]

    def _infer(self, context: bytes) -> list[tuple[int, int, float]]:
        solution = solve_one_step(self.model.table([context]), len(self.model.effects))
        chances = solution.transition.toarray()
        return [
            (int(action), int(effect), float(chances[action, effect]))
            for action, effect in zip(*chances.nonzero(), strict=True)
        ]

    def _fulfils(
        self, context: bytes, effect: Effect, writes: dict[int, int], mission: str
    ) -> bool:
        goal = read_mission(mission)
        goal = goal.stages[-1] if isinstance(goal, InOrder) else goal
        if not isinstance(goal, Sought) or goal.place == "ahead":
            return False
        if goal.place == "underfoot":
            slot = effect.landing(self.model.radius)
            return writes.get(slot, context[slot]) in fitting(goal)
        carried = goal.place == "carried"
        return any(
            new in fitting(goal) for slot, new in writes.items() if carried == (slot == LOAD)
        )


@cache
def fitting(goal: Sought) -> frozenset[int]:
    """The bytes of the objects that fit a description."""
    return frozenset(goal.matches(CODES).nonzero()[0].tolist())
