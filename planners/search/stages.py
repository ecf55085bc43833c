"""Searching one layout: exactly while that is affordable, and with novelty pruning beyond."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial
from math import inf
from time import process_time
from typing import NamedTuple

from ...contracts.arrays import Floats, Ints
from ...contracts.goal import Goal
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import Context, Frame
from .astar import USUAL, Costs, Found, Heuristic, Pruning, Route, search
from .heuristics import Blind, ContextHeuristic, GoalHeuristic
from .legs import LegHeuristic, stages_of
from .novelty import Novelty

UNLIKELY = 0.02
"""Outcomes less likely than this are counted on only when nothing else is left."""
MAX_SEARCH_BYTES = 2**30
"""The most that a layout's states may take. Only very many changes or stages come near it."""
_NODE_BYTES = 12
"""The search keeps a cost, a parent and an action for each state at each stage of the goal."""
_LEAST_EXPLORED, _EXPLORED_PER_POSE = 100_000, 8
"""States for an explorer's search: enough to visit every pose with several inventories."""


@dataclass(frozen=True)
class Cap:
    """Where the searches for one plan give up."""

    states: int = 5_000_000
    seconds: float = 20.0
    """Of processor time, so that a busy machine finds the same plans."""
    min_probability: float = 0.0
    """No route counts on a rarer outcome."""
    proves: bool = True
    """Whether to search long for a better route, where a greedy search has found one."""

    @classmethod
    def for_exploring(cls, frame: Frame) -> "Cap":
        return cls(_LEAST_EXPLORED + _EXPLORED_PER_POSE * frame.n_poses)

    def glance(self) -> "Cap":
        """For the search after each new view, while looking further is still an option."""
        return Cap(min(self.states, _LEAST_EXPLORED), self.seconds, USUAL)


class Stage(NamedTuple):
    min_probability: float
    pruning: Callable[[LocalDynamics], Pruning] | None
    budget_share: float
    greedy: bool = False


_novel_changes, _novel_placements = Novelty, partial(Novelty, placements=True)
_STAGES = (
    Stage(min_probability=USUAL, pruning=None, budget_share=0.02),
    Stage(min_probability=USUAL, pruning=_novel_changes, budget_share=1.0),
    Stage(min_probability=UNLIKELY, pruning=_novel_changes, budget_share=1.0),
    Stage(min_probability=USUAL, pruning=_novel_placements, budget_share=0.1),
    Stage(min_probability=UNLIKELY, pruning=_novel_placements, budget_share=0.1),
    Stage(min_probability=0.0, pruning=None, budget_share=1.0),
)
"""From cheap to dear. The first to find a route wins."""
_GREEDY = (
    Stage(min_probability=USUAL, pruning=None, budget_share=1.0, greedy=True),
    Stage(min_probability=UNLIKELY, pruning=None, budget_share=0.2, greedy=True),
    _STAGES[-1],
)
"""For a goal that cells be gone. That takes many changes together, which novelty would prune."""
_FEW_TO_REMOVE = 10
"""The orders in which to remove more cells are too many to search, unless the layout is narrow."""
_THOROUGH = Stage(min_probability=USUAL, pruning=None, budget_share=0.2)
_HANDS_OFF = Stage(UNLIKELY, lambda dynamics: lambda states, _: dynamics.unchanged(states), 1.0)
_PROOF = Stage(min_probability=USUAL, pruning=None, budget_share=1.0)


class LayoutSearch:
    """The searches from one observation, which share a deadline."""

    def __init__(self, dynamics: LocalDynamics, cap: Cap, costs: Costs | None = None) -> None:
        self.dynamics, self._cap, self._costs = dynamics, cap, costs
        self._deadline = process_time() + cap.seconds
        self.gave_up = False
        """Whether the latest search ran into the cap."""
        self.by_legs = False
        """Whether the latest route was put together from legs, and no proof has been tried."""

    def route(self, goal: Goal, progress: int = 0) -> Found:
        """A route to the goal. It counts on luck, such as a box's contents, only if it must."""
        heuristic = cache(partial(GoalHeuristic, self.dynamics, goal))
        hopeless, found, self.by_legs = 1.0, Found(None, False), False
        stages, provable = self._stages(goal)
        for stage in stages:
            if not self._cap.min_probability <= (least := stage.min_probability) < hopeless:
                continue
            found = self._run(stage, heuristic(least, stage.greedy), progress)
            found = Found(found.route, False) if stage.greedy and found.route else found
            if found.route and least == USUAL and provable and not found.exact:
                return self.bettered(found.route, heuristic(least, False), progress)
            if found.route:
                return found
            hopeless = least if found.exact else hopeless
            if stage is stages[0] and not found.exact and (route := self._by_legs(goal, progress)):
                self.by_legs = True
                return Found(route, False)
        return found

    def _stages(self, goal: Goal) -> tuple[tuple[Stage, ...], bool]:
        """Those that suit a goal, and whether to try to better a route that they find."""
        gone = [each for each in goal.asks() if each.place == "nowhere"]
        if not gone:
            return _STAGES, True
        cells, scene = self.dynamics.model.cells, self.dynamics.arrays.first_scene
        few = sum(cells.fitting(each)[scene].sum() for each in gone) <= _FEW_TO_REMOVE
        thorough = few and self._cap.proves
        return (_THOROUGH if thorough else _STAGES[0], *_GREEDY), bool(thorough)

    def greedy(self, goal: Goal) -> Route | None:
        """Any route to a goal that cells be gone."""
        guide = GoalHeuristic(self.dynamics, goal, UNLIKELY, greedy=True)
        return self._run(Stage(UNLIKELY, None, 1.0), guide, 0).route

    def bettered(self, route: Route, bound: Heuristic, progress: int) -> Found:
        """The cheapest route, if an exact search can find it or prove this one to be it."""
        cheaper, self.by_legs = self._run(_PROOF, bound, progress, route.cost), False
        return Found(cheaper.route or route, cheaper.exact)

    def leg(self, goal: Goal, progress: int, start: int, rarest: float) -> Route | None:
        """A route to the goal's next stage, by any exit that is in reach. It proves nothing.

        Args:
            rarest: The least probability of an outcome on which it may count.
        """
        heuristic, hopeless = (
            cache(partial(LegHeuristic, self.dynamics, goal, start, progress)),
            1.0,
        )
        for stage in _STAGES[1:]:
            if rarest <= (least := stage.min_probability) < hopeless:
                found = self._run(stage, heuristic(least), progress, start=start)
                if found.route:
                    return found.route
                hopeless = least if found.exact else hopeless
        return None

    def _by_legs(self, goal: Goal, progress: int) -> Route | None:
        if stages_of(goal).legs_left[progress] < 2:
            return None
        whole = Route([], [self.dynamics.start], 0)
        while progress < goal.n_stages:
            if (leg := self.leg(goal, progress, whole.states[-1], USUAL)) is None:
                return None
            progress = self.dynamics.progress_along(leg.states, goal, progress)
            states = whole.states + leg.states[1:]
            whole = Route(whole.actions + leg.actions, states, whole.cost + leg.cost)
        return whole

    def nearest(
        self,
        wanted: Callable[[Context], bool],
        below: float = inf,
        skip: Collection[int] = (),
        min_probability: float = UNLIKELY,
        pruned: bool = True,
    ) -> Found:
        """A route to the nearest context that passes the test, at a pose not in `skip`."""
        return self._run(
            Stage(min_probability, _novel_changes if pruned else None, 1.0),
            ContextHeuristic(self.dynamics, wanted, skip),
            0,
            below,
        )

    def best_stop(self, final_costs: Callable[[Ints], Floats], hands_off: bool) -> Route | None:
        """The route whose cost, with that of stopping where it ends, is the least.

        Args:
            hands_off: Go no further from a state in which a cell has changed.
        """
        lucky = [stage for stage in _STAGES if stage.min_probability == UNLIKELY]
        for stage in [_HANDS_OFF] if hands_off else lucky:
            found = self._run(stage, Blind(), 0, inf, final_costs)
            if found.route or found.exact:
                break
        return found.route

    def _run(
        self,
        stage: Stage,
        heuristic: Heuristic,
        progress: int,
        below: float = inf,
        final_costs: Callable[[Ints], Floats] | None = None,
        start: int | None = None,
    ) -> Found:
        dynamics, most = self.dynamics, stage.budget_share * self._cap.states

        def give_up(n_nodes: int) -> bool:
            n_bytes = dynamics.n_bytes + _NODE_BYTES * dynamics.n_states * heuristic.n_stages
            too_large = n_nodes > most or n_bytes > MAX_SEARCH_BYTES
            self.gave_up = too_large or process_time() > self._deadline
            return self.gave_up

        self.gave_up = False
        return search(
            dynamics,
            dynamics.start if start is None else start,
            heuristic,
            give_up,
            progress=progress,
            min_probability=stage.min_probability,
            pruning=stage.pruning and stage.pruning(dynamics),
            costs=self._costs,
            final_costs=final_costs,
            below=below,
        )
