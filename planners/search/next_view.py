"""Where to look next on a map that is still partly unknown.

The next best view (Connolly, "The Determination of Next Best Views", 1985) is the state s that
minimises

    cost(s) + λ log(the gain where nothing is known / the gain at s),

where the gain is the number of unknown cells that are expected to come into view.

It is searched for among generated states, so the way there opens and moves whatever it must.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.cells import HEADINGS
from ...contracts.compiled import compiled
from ...models.grid.cells import EMPTY, UNKNOWN
from ...models.grid.census import NO_CENSUS
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.effects import effect_between
from ...models.grid.frame import AHEAD, INVENTORY
from ...models.grid.outcomes import Predictor
from ...models.grid.penalties import LocalPenalties
from ...models.grid.percept import Percept, Places
from ...models.grid.states import CELL, SCENE, STATUS, StateArrays, cell_at, fitting_in_slot
from ...models.grid.termination import TERMINAL
from .astar import USUAL, Route
from .costs import LayoutCosts
from .itinerary import Itinerary
from .stages import Cap, LayoutSearch

_DETOUR = 12.0
"""λ: the steps that are worth taking to see e times as many new cells."""
_TOOL_DETOUR = 16
"""The steps that are worth taking for what opens something, rather than to come back for it."""
_DESTRUCTION_COST = 12
"""What is destroyed on the way may be needed later. Carrying it aside takes fewer steps."""


class NextBestView:
    """For one episode. It has nothing to do unless the agent sees from its own place."""

    def __init__(self, predictor: Predictor, penalties: LocalPenalties | None = None) -> None:
        self._predictor, self._penalties, self._misjudged = predictor, penalties, Places()
        self._since = 0
        self._wary = True
        """Whether it has yet to find out that a step which the mission did not ask for is safe."""

    def look_again(self, percept: Percept) -> None:
        """Count as unknown whatever is out of view now."""
        self._since = percept.memory.clock

    def itinerary(
        self, percept: Percept, cap: Cap | None = None, costs: Floats | None = None
    ) -> Itinerary | None:
        """The way to the next best view, or `None` if there is nothing more to see."""
        if not percept.egocentric:
            return None
        unknown = np.frombuffer(percept.scene, np.int32) == UNKNOWN
        unknown |= percept.memory.seen_at < self._since
        if not self._within_touch(percept, unknown):
            return None
        dynamics, perceive = LocalDynamics(self._predictor, percept), self._predictor.model.perceive
        prices = LayoutCosts(dynamics, costs, self._penalties, _DESTRUCTION_COST)
        search = LayoutSearch(dynamics, cap or Cap.for_exploring(percept.frame), prices)
        clear = perceive.occlusion.transparency(len(perceive.cells.cells))
        walkable = clear * perceive.odometry.walkable()
        tools = _tools(dynamics, clear)
        # What lies behind an obstacle is seldom of use, so it is looked at last.
        for transparency in [walkable, clear][: 1 + (walkable != clear).any()]:
            gains = _Gains(dynamics, unknown, transparency, tools)
            if gains(np.array([dynamics.start]))[0] > 0:
                self._misjudged.add(percept, percept.pose)
            gains.skipped[self._misjudged.poses(percept)] = True
            if (route := search.best_stop(gains.final_costs, hands_off=False)) is None:
                continue
            if self._wary and _may_be_a_mistake(dynamics, route):
                harmless = search.best_stop(gains.final_costs_if_unchanged, hands_off=True)
                route, self._wary = harmless or route, harmless is not None
            return Itinerary(dynamics.percepts(route.states), route.actions)
        return None

    def _within_touch(self, percept: Percept, unknown: Bools) -> bool:
        """Whether an unknown cell lies as near to one that yields as the agent's effects reach."""
        model, scene = self._predictor.model, np.frombuffer(percept.scene, np.int32)[:-1]
        slots = {AHEAD}.union(*(effect.touched(model.radius) for effect in model.effects))
        steps = percept.frame.offsets[:, list(slots - {INVENTORY})].ravel()
        yielding = np.flatnonzero(model.actions.yielding()[scene] & (scene != UNKNOWN))
        return bool(unknown[yielding[:, None] + steps].any())


def _may_be_a_mistake(dynamics: LocalDynamics, route: Route) -> bool:
    """Whether it does what the mission asks to some object of that kind, such as another door."""
    cells, percepts = dynamics.model.cells, dynamics.percepts(route.states)
    alike = [
        replace(each, attributes=tuple(x for x in each.attributes if x[0] not in cells.labels))
        for each in dynamics.mission.sought
        if each.place in ("inventory", "anywhere")
    ]
    return any(
        effect_between(before, after, cells).brings_about(
            alike, before.context(), cells, dynamics.model.radius
        )
        for before, after in pairwise(percepts)
        if alike and before.scene != after.scene
    )


class _Gains:
    """How many unknown cells are expected to come into view in each state."""

    def __init__(
        self, dynamics: LocalDynamics, unknown: Bools, transparency: Floats, tools: list[int]
    ) -> None:
        self._tools = tools
        self._dynamics, self._unknown, self._transparency = dynamics, unknown, transparency
        self.skipped = np.zeros(dynamics.frame.n_poses, bool)
        view = dynamics.percept.memory.view
        assert view is not None
        (ahead, left, _), (_, columns) = view.pose, view.cells.shape
        self._window = np.array([ahead, left, columns - 1 - left])
        rings = np.maximum(*np.abs(np.indices(view.cells.shape).T - view.pose[:2]).T)
        self._most = (transparency[UNKNOWN] ** (rings[rings > 0] - 1)).sum()
        """The gain where nothing is known."""

    def __call__(self, states: Ints) -> Floats:
        dynamics, cells = self._dynamics, self._dynamics.model.cells.cells
        if len(self._transparency) < len(cells):
            # A search may foresee cells that were never seen.
            self._transparency = np.r_[self._transparency, np.ones(len(cells))]
        given = self._unknown, self._transparency, self.skipped, self._window
        return _expected_gains(dynamics.arrays, states, dynamics.frame.width, *given)

    def final_costs(self, states: Ints) -> Floats:
        with np.errstate(divide="ignore"):
            costs: Floats = _DETOUR * np.log(self._most / self(states)).clip(0)
        if self._tools:
            arrays, useful = self._dynamics.arrays, np.zeros(len(self._transparency), bool)
            useful[self._tools] = True
            costs += _TOOL_DETOUR * ~fitting_in_slot(arrays, states, INVENTORY, useful)
        return costs

    def final_costs_if_unchanged(self, states: Ints) -> Floats:
        return np.where(self._dynamics.unchanged(states), self.final_costs(states), np.inf)


def _tools(dynamics: LocalDynamics, transparency: Floats) -> list[int]:
    """The objects on the map that, once held, clear away something on it that blocks the view."""
    present = np.unique(dynamics.arrays.first_scene).tolist()

    def clears(held: int, ahead: int) -> bool:
        context = [EMPTY] * dynamics.model.n_slots + [NO_CENSUS]
        context[INVENTORY], context[AHEAD] = held, ahead
        return any(
            outcome.probability > USUAL and dict(outcome.writes).get(AHEAD, ahead) != ahead
            for prediction in dynamics.outcomes.predict(tuple(context))
            for outcome in prediction.outcomes
        )

    locked = [cell for cell in present if not transparency[cell] and not clears(EMPTY, cell)]
    return [held for held in present if any(clears(held, cell) for cell in locked)]


@compiled
def _expected_gains(
    arrays: StateArrays,
    states: Ints,
    width: int,
    unknown: Bools,
    transparency: Floats,
    skipped: Bools,
    window: Ints,
) -> Floats:
    """Light spreads away from the agent: straight on, to the side, and diagonally."""
    first_scene, _, _, sites, _, scenes, changes = arrays
    (depth, left, right), height = window, (len(first_scene) - 1) // width
    gains, passed = np.zeros(len(states)), np.zeros((depth + 2, left + right + 1))
    for position, state in enumerate(states):
        site, (down, across) = state >> 2, HEADINGS[state & 3]
        if sites[site, STATUS] & TERMINAL or skipped[4 * sites[site, CELL] + (state & 3)]:
            continue
        row, column = divmod(sites[site, CELL], width)
        for ahead in range(depth + 1):
            here, nearer = passed[ahead + 1], passed[ahead]
            for number in range(left + right + 1):
                side = number if number <= right else right - number
                inner, at = left + side - np.sign(side), left + side
                light = max(nearer[at], nearer[inner], here[inner] * (side != 0))
                r, c = row + ahead * down + side * across, column + ahead * across - side * down
                if ahead == side == 0:
                    here[at] = 1
                elif light and 0 <= r < height and 0 <= c < width:
                    cell = cell_at(first_scene, scenes, changes, sites[site, SCENE], r * width + c)
                    gains[position] += light * unknown[r * width + c]
                    here[at] = light * transparency[cell]
                else:
                    gains[position] += light
                    here[at] = light * transparency[UNKNOWN]
    return gains
