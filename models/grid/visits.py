"""Visit counts: how often an action has been tried in contexts like a given one.

A rule cannot tell what it lacks: a door that never opened is "certain" to stay shut. So tries are
also counted through *views*, each a few slots of the context, whatever the rules ask.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import inf
from operator import itemgetter
from typing import NamedTuple

from ..inverse.evidence import CONFIRMING_TRIES
from .cells import CellTable
from .effects import NOTHING, Effect
from .frame import INVENTORY, UNDERFOOT, Context
from .rules import counting
from .transitions import LocalTransition

_REPEATS_AN_EPISODE = 8
"""A try that touches nothing counts this often in an episode, so that confirming it takes four
histories. One that moves into or changes a cell counts once an episode."""
_RUN = 5
"""An action that does nothing is confirmed only once it has been taken this often in a row."""


class Standard(NamedTuple):
    """How much trying is enough."""

    episodes: float = 1
    """For each combination of shapes."""
    label_episodes: float = 0
    """For each pair of an inventory and a cell, with their labels."""
    tries: int = 0
    """For the shapes that the action involves, and for each such cell with its labels."""


CONFIRMED = Standard(1, 1, CONFIRMING_TRIES)
"""What a claim of certainty needs."""


@dataclass(slots=True)
class VisitCount:
    episodes: int = 0
    tries: int = 0
    first_episode: float = inf
    latest_episode: int = -1
    tries_in_latest: int = 0
    longest_run: float = 0

    def add(self, episode: int, repeats: int, run: float) -> None:
        if run > self.longest_run:
            self.longest_run = run
        if episode != self.latest_episode:
            self.episodes, self.latest_episode, self.tries_in_latest = self.episodes + 1, episode, 0
            self.first_episode = min(self.first_episode, episode)
        self.tries_in_latest += 1
        self.tries += self.tries_in_latest <= repeats

    def can_grow(self, episode: int | None, repeats: int = 1) -> bool:
        return episode != self.latest_episode or self.tries_in_latest < repeats


class Visits(NamedTuple):
    """The counts for one action in one context."""

    shapes: list[VisitCount]
    """Of the inventory with other cells, ignoring labels but for whether they are equal."""
    labels: list[VisitCount]
    jointly: list[VisitCount]
    """Of the shapes that the action involves, together."""
    cells: list[VisitCount]
    """Of this effect on each such cell, and on the one underfoot, with their labels."""
    under_task: VisitCount
    """Of this effect on such objects under this task, which terminations may depend on."""
    repeats: int
    idle: bool

    def tried_before(self, episode: int, with_labels: bool) -> bool:
        counts = self.shapes + self.labels if with_labels else self.shapes
        return all(count.first_episode < episode for count in counts)

    def short_of(
        self, standard: Standard, episode: int | None = None, stochastic: bool = False
    ) -> bool:
        """Whether more tries are needed. With `episode`, only if one would count in that.

        A stochastic step is never called certain, so its cells need not be tried in every company.
        """
        episodes, label_episodes, tries = standard
        run = _RUN if tries and self.idle and not stochastic else 0
        for count in self.cells if stochastic else self.jointly + self.cells:
            short = count.tries < tries or count.longest_run < run
            if short and count.can_grow(episode, self.repeats):
                return True
        for counts, needed in ((self.shapes, episodes), (self.labels, label_episodes)):
            for count in counts:
                if count.episodes < needed and count.can_grow(episode):
                    return True
        return False


class VisitCounts:
    """One action's counts."""

    def __init__(self, cells: CellTable, radius: int) -> None:
        self._cells, self._radius = cells, radius
        self._transitions: list[tuple[LocalTransition, float]] = []
        self._n_counted = 0
        self.own_slots: list[int] = []
        """The cells that the action touches or depends on."""
        self._watched: list[int] = []
        self._counted: tuple[int, ...] = ()
        self._in_view = itemgetter(INVENTORY, UNDERFOOT)
        self._counts: dict[Hashable, VisitCount] = defaultdict(VisitCount)
        self._visits: dict[Hashable, Visits] = {}

    def watch(self, own: set[int], shared: set[int], counted: tuple[int, ...]) -> None:
        """View the slots that this action involves jointly, and those of any action one by one.

        Args:
            counted: The sorts that any action's rule counts. Each joins the first view.
        """
        views = sorted(own - {INVENTORY}), sorted((own | shared) - {INVENTORY}), counted
        if views != (self.own_slots, self._watched, self._counted):
            self.own_slots, self._watched, self._counted = views
            self._in_view = itemgetter(INVENTORY, UNDERFOOT, *self._watched)
            self._counts.clear()
            self._visits.clear()
            self._n_counted = 0

    def add(self, transition: LocalTransition, run: int) -> None:
        """`run` is how often in a row the action has now been taken in this context."""
        self._transitions.append((transition, inf if transition.terminated else run))

    def of(self, context: Context, effect: Effect, completes: bool, task: str) -> Visits:
        """The counts for a step that has, or is expected to have, this effect."""
        # Counting waits for a question, so that a loaded model that only acts never pays for it.
        if self._n_counted < len(self._transitions):
            self._catch_up()
        return self._visits_of(context, effect, completes, task)

    def _catch_up(self) -> None:
        uncounted, self._n_counted = self._transitions[self._n_counted :], len(self._transitions)
        for each, run in uncounted:
            visits = self._visits_of(each.context, each.effect, each.completes, each.task)
            for count in (
                *visits.shapes,
                *visits.labels,
                *visits.jointly,
                *visits.cells,
                visits.under_task,
            ):
                count.add(each.episode, visits.repeats, run)

    def _visits_of(self, context: Context, effect: Effect, completes: bool, task: str) -> Visits:
        numbers = self._counted and self._numbers(context)
        key = (self._in_view(context), numbers, effect, completes, task)
        if (visits := self._visits.get(key)) is None:
            visits = self._visits[key] = self._look_up(context, effect, completes, task)
        return visits

    def _numbers(self, context: Context) -> tuple[int, ...]:
        return tuple(counting(sort).answer(context, self._cells) for sort in self._counted)

    def _look_up(self, context: Context, effect: Effect, completes: bool, task: str) -> Visits:
        cells, counts, held = self._cells, self._counts, context[INVENTORY]

        def shapes(slots: Iterable[int]) -> Hashable:
            return cells.shapes[held], *((n, cells.relative_shape(context[n], held)) for n in slots)

        numbered = enumerate(self._numbers(context))
        alone = [(slot,) for slot in self._watched]
        # An action that has never touched or heeded a cell could involve any.
        exactly = {UNDERFOOT, *(self.own_slots or self._watched)}
        touched = [cells.shapes[context[slot]] for slot in effect.touched(self._radius)]
        return Visits(
            [counts["shapes", shapes(slots)] for slots in {tuple(self.own_slots), *alone}]
            + [counts["number", each, shapes(self.own_slots)] for each in numbered],
            [counts["labels", held, slot, context[slot]] for slot in self._watched],
            [counts["jointly", shapes(self.own_slots)]],
            [counts["cell", slot, context[slot], effect, completes] for slot in exactly],
            counts["task", task, effect, completes, *touched],
            1 if touched else _REPEATS_AN_EPISODE,
            effect == NOTHING,
        )
