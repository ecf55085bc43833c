"""Reward-free exploration of a world with repeatable states, and when to stop it."""

from collections.abc import Generator, Iterable, Iterator

from gymnasium import spaces

from ...contracts.arrays import Bools
from ...contracts.explorer import RESET, Command, Situation, until, up_to
from ...contracts.monitor import Monitor
from ...envs.uniform import Uniform
from ...models.inverse.transition_counts import TransitionCounts
from .confirmation import Confirmation, GoalRoute
from .count_bonus import CountBonus
from .frontier import Aim, Frontier, reset_patience
from .modal_graph import FAR, ModalGraph, grown
from .repeats import RepeatCheck, seldom_repeat
from .replay import Replay
from .running_counts import RunningCounts

DEFAULT_BUDGET = 5_000_000
"""Enough to try each action once in half a million states."""
LARGE_WORLD_STEPS = 200_000
"""A world that this many steps did not exhaust is explored only where a shorter way could lie."""
SAMPLING_STEPS, SAMPLES_A_PAIR, MOST_SAMPLING_STEPS = 100_000, 200, 1_000_000
"""With no budget given, a stochastic world gets the greater of the first two, up to the third."""
_LEAST_SAMPLING_STEPS = 30_000
"""However late a second outcome shows, this many steps are left to find out why."""
_LEAST_CONFIRMING_STEPS = 10_000
"""They cost a tenth of a second, and in a small world expose much rarer outcomes."""
_ROUND = 2_000
"""The steps between reports, and the fewest between checks that look at all states."""
_FIRST_STOCHASTIC_TRIES = 8
"""A passage that opens half the time stays hidden in this many tries once in 256 worlds."""
_REPLANNING_GROWTH, _LEAST_REPLANNING_STEPS = 0.05, 200
"""The count bonus gets a new model whenever the steps have grown by this share and this many."""
_UNIFORM_EPISODE = 500
"""With no time limit, a dead end would otherwise swallow the whole budget."""
_GOAL_CHECK_GROWTH = 0.25
"""Looking for the goal means counting all steps, so it waits until they grow by this share."""
_SPENT = "the budget was spent"

Actions = Iterator[int | Command]


class UniformExplorer:
    """Takes uniformly random actions: the whole budget if one was given, or `SAMPLING_STEPS`.

    Args:
        needs_repeats: Refuse a world whose observations never repeat.
    """

    stopped = _SPENT

    def __init__(
        self,
        counts: RunningCounts,
        monitor: Monitor,
        whole_budget: bool,
        needs_repeats: bool = True,
    ) -> None:
        self._counts, self._monitor, self._whole_budget = counts, monitor, whole_budget
        self._needs_repeats = needs_repeats

    def actions(self, situation: Situation[int]) -> Actions:
        return _reported(self._walk(situation), situation, self._counts, self._monitor)

    def histories_tested(self, situation: Situation[int]) -> bool:
        """Like data, its steps are taken as they come."""
        return True

    def _walk(self, situation: Situation[int]) -> Actions:
        last_step = min(situation.budget, FAR if self._whole_budget else SAMPLING_STEPS)
        space, repeats = (
            spaces.Discrete(self._counts.n_actions),
            RepeatCheck(self._counts, situation),
        )
        while (left := last_step - situation.steps) > 0:
            if situation.episode_steps >= _UNIFORM_EPISODE and situation.step_limit is None:
                yield RESET
            yield from Uniform(space, min(_UNIFORM_EPISODE, left)).actions(situation)
            if self._needs_repeats:
                yield from repeats.actions(situation)


class PlannedExplorer:
    """Tries every action, confirms the outcomes and, if any had two, samples the least tried.

    Args:
        whole_budget: The budget is the user's, and is spent to its end.
        earlier: A saved model's experience. It shows the way, but is all put to the test.
    """

    def __init__(
        self,
        counts: RunningCounts,
        monitor: Monitor,
        whole_budget: bool,
        aim: Aim,
        earlier: TransitionCounts | None = None,
    ) -> None:
        self._counts, self._monitor, self._whole_budget = counts, monitor, whole_budget
        self._aim, self._earlier = aim, earlier
        self._graph = ModalGraph(counts.n_actions)
        if earlier is not None:
            self._graph.recall(earlier, trusted=False)
        self._graph.recall(counts(), trusted=True)
        self._least_sampling_end = 0
        self._route: tuple[int, GoalRoute] | None = None
        self.stopped = _SPENT
        """Why exploration ended, in words."""
        self._confirmation: Confirmation | None = None

    def histories_tested(self, situation: Situation[int]) -> bool:
        """False if the steps ran out before the search for a hidden way to a goal was complete."""
        return self._confirmation is None or self._confirmation.histories_tested(situation)

    def actions(self, situation: Situation[int]) -> Actions:
        return _reported(self._in_order(situation), situation, self._counts, self._monitor)

    def _in_order(self, situation: Situation[int]) -> Actions:
        self._repeats, graph = RepeatCheck(self._counts, situation), self._graph
        yield from graph.learning(situation, self._try_and_confirm(situation))
        known = [self._counts(), *([self._earlier] if self._earlier else [])]
        if graph.stochastic or not all(counts.deterministic for counts in known):
            yield from self._sample(situation)
            self.stopped = "the world is stochastic, and was sampled to the end of the budget"
        elif self._whole_budget:
            yield from self._sample(situation)
            self.stopped = _SPENT

    def _try_and_confirm(self, situation: Situation[int]) -> Actions:
        graph, last_step = self._graph, None
        if (earlier := self._earlier) is not None:
            yield from GoalRoute(graph, self._counts.table, earlier).actions(situation)
            yield from self._discover(situation, 1, earlier.by_state_and_action(earlier.count) > 0)
        while (yield from self._discover(situation, 1)) and not graph.stochastic:
            allowance = FAR if self._whole_budget else self._aim.confirm_steps
            last_step = last_step or min(situation.steps + allowance, situation.budget)
            least_step = last_step if self._whole_budget else _LEAST_CONFIRMING_STEPS
            self._confirmation = confirmation = Confirmation(
                graph, self._counts, least_step, last_step
            )
            if not (yield from self._until_novelty(confirmation.actions(situation))):
                return
        if graph.stochastic:
            self._confirmation = None
            yield from self._look_behind_randomness(situation)

    def _look_behind_randomness(self, situation: Situation[int]) -> Actions:
        """Find passages that open only sometimes, and what depends on history instead."""
        graph, tries, before = self._graph, _FIRST_STOCHASTIC_TRIES, -1
        self._least_sampling_end = situation.steps + _LEAST_SAMPLING_STEPS
        replay = Replay(self._counts.transitions(), graph.n_actions)
        yield from up_to(self._halfway(situation), situation, replay.actions(situation))
        while graph.pairs_tried > before:
            before = graph.pairs_tried
            yield from self._discover(situation, 1)
            last_step = self._sampling_end(situation, graph.pairs_tried)
            yield from up_to(last_step, situation, self._discover(situation, tries))
            tries *= 2
        if graph.misleading:
            return
        last_step, states = self._halfway(situation), graph.states_seen
        yield from until(lambda: graph.states_seen > states, self._retest(situation, last_step))
        if graph.states_seen > states:
            # A passage has opened for the first time, and is now worth testing itself.
            yield from self._retest(situation, last_step)

    def _retest(self, situation: Situation[int], last_step: int) -> Actions:
        if situation.steps < last_step:
            least_step = last_step if self._graph.unreliable_passages.any() else 0
            confirmation = Confirmation(self._graph, self._counts, least_step, last_step)
            yield from confirmation.actions(situation)

    def _halfway(self, situation: Situation[int]) -> int:
        """The step that leaves half of the remaining ones for sampling."""
        return (situation.steps + self._sampling_end(situation, self._graph.pairs_tried)) // 2

    def _sampling_end(self, situation: Situation[int], pairs: int) -> int:
        enough = min(max(SAMPLING_STEPS, SAMPLES_A_PAIR * pairs), MOST_SAMPLING_STEPS)
        enough = max(enough, self._least_sampling_end)
        return situation.budget if self._whole_budget else min(situation.budget, enough)

    def _discover(
        self, situation: Situation[int], tries: int, left_out: Bools | None = None
    ) -> Generator[int | Command, None, bool]:
        """Give every action `tries` tries, in rounds of growing length; true if that was done.

        Randomness can keep some out of reach for good, so this gives up after a round that finds
        nothing new, or in heavy noise.
        """
        graph = self._graph
        while situation.steps < situation.budget and not self._hopeless(situation):
            owed, before, depth = tries - graph.tries, graph.pairs_tried, self._depth(situation)
            if left_out is not None:
                owed[grown(left_out, len(owed), False)] = 0
            frontier = Frontier(graph, owed, tries, depth)
            if not frontier.within_reach(situation):
                resets = [RESET] * reset_patience(graph)
                starts = len(graph.starts)
                if (yield from self._until_novelty(resets)) or len(graph.starts) > starts:
                    continue
                self.stopped = "nothing is left to learn"
                if depth < FAR:
                    self.stopped = "the world is large, and what is left is too far to matter"
                return True
            length = max(_ROUND, tries * max(before, int(graph.leads_on.sum())))
            began, self.stopped = situation.steps, _SPENT
            if began < LARGE_WORLD_STEPS < began + length - _ROUND:
                length, before = LARGE_WORLD_STEPS - began, -1
            yield from up_to(began + length, situation, frontier.actions(situation))
            yield from self._repeats.actions(situation)
            finished = began < situation.steps < began + length
            if graph.pairs_tried == before and not finished:
                self.stopped = "what is left could not be reached"
                return situation.steps == began
        return False

    def _hopeless(self, situation: Situation[int]) -> bool:
        """Whether walking to untried actions can no longer be expected to exhaust them."""
        if situation.steps >= _ROUND and self._graph.misleading:
            return True
        states = self._graph.states_seen
        if (
            self._whole_budget
            or situation.steps < SAMPLING_STEPS
            or 2 * states < self._graph.pairs_tried
        ):
            return False
        if endless := seldom_repeat(self._counts()):
            self.stopped = "observations seldom repeat"
        return endless

    def _depth(self, situation: Situation[int]) -> int:
        """How far from a start exploration still has to go."""
        graph, steps = self._graph, situation.steps
        if steps < LARGE_WORLD_STEPS or graph.stochastic:
            return FAR + 1
        graph.measure()
        depth = FAR if self._aim.depth is None else self._aim.depth
        if not self._aim.cover:
            if self._route is None or steps > self._route[0] * (1 + _GOAL_CHECK_GROWTH):
                self._route = steps, GoalRoute(graph, self._counts.table, self._counts())
            depth = min(depth, self._route[1].steps_before_last())
        return depth if depth < FAR else FAR + 1

    def _until_novelty(
        self, actions: Iterable[int | Command]
    ) -> Generator[int | Command, None, bool]:
        """True if a new state or a second outcome cut the actions short."""
        graph, before = self._graph, self._graph.novelties
        for action in actions:
            if graph.novelties > before:
                break
            yield action
        return graph.novelties > before

    def _sample(self, situation: Situation[int]) -> Actions:
        while True:
            counts = self._counts()
            pairs = int((counts.by_state_and_action(counts.count) > 0).sum())
            left = self._sampling_end(situation, pairs) - situation.steps
            endless = situation.steps >= SAMPLING_STEPS and seldom_repeat(counts)
            if left <= 0 or (endless and not self._whole_budget):
                return
            steps = max(int(situation.steps * _REPLANNING_GROWTH) + _LEAST_REPLANNING_STEPS, pairs)
            yield from CountBonus(counts, min(left, steps)).actions(situation)
            yield from self._repeats.actions(situation)


def _reported(
    actions: Actions, situation: Situation[int], counts: RunningCounts, monitor: Monitor
) -> Actions:
    due = situation.steps + _ROUND
    for action in actions:
        yield action
        if (steps := situation.steps) >= due:
            due = steps + _ROUND
            monitor.progress("explore", steps)
            monitor.log({"explore/env_steps": steps, "explore/states": counts.table.n_states()})
