"""Reward-free exploration of a world with repeatable states, and when to stop it."""

from collections.abc import Callable
from dataclasses import dataclass

from ...contracts.errors import InvmdpError
from ...contracts.monitor import Monitor
from ...envs.recorder import Recorder, walk_uniformly
from ...models.inverse.transition_counts import TransitionCounts
from .count_bonus import sample_uncertain
from .frontier import Aim, FrontierExplorer

DEFAULT_BUDGET = 1_000_000
SAMPLING_STEPS, SAMPLES_A_PAIR = 100_000, 200
"""With no budget given, sampling takes the greater of these steps, and of these for each pair."""
_ROUND = 2_000
_TRIES_AGAINST_CHANCE = 8
_REPLAYED_STEPS = 50


@dataclass(frozen=True)
class Explored:
    tally: TransitionCounts
    """All experience, what was known before included."""
    fresh: TransitionCounts
    """This exploration's own."""
    step_limit: int | None
    stopped: str
    """Why exploration ended, in words."""


class Exploration:
    """Explores through `recorder`, whose observations are state ids.

    Args:
        n_states: Gives the number of ids so far.
        earlier: Experience that need not be repeated.
    """

    def __init__(
        self,
        recorder: Recorder[int],
        n_states: Callable[[], int],
        earlier: TransitionCounts,
        monitor: Monitor,
    ) -> None:
        self._recorder, self._n_states, self._monitor = recorder, n_states, monitor
        self._earlier, self._fresh = earlier, TransitionCounts.empty(n_states(), earlier.n_actions)
        self._began = self._tallied = self._reported = recorder.steps
        self._states_before = n_states()

    def uniform(self, whole_budget: bool) -> Explored:
        """Take uniformly random actions."""
        recorder = self._recorder
        until = recorder.budget if whole_budget else min(recorder.budget, SAMPLING_STEPS)
        while recorder.steps < until:
            # With no time limit, a dead end would otherwise swallow the whole budget.
            if recorder.episode_steps >= _ROUND // 4 and recorder.step_limit is None:
                recorder.reset()
            walk_uniformly(recorder, min(_ROUND // 4, until - recorder.steps))
            self._report()
            self._require_repeats()
        return self._result("the budget was spent")

    def planned(self, aim: Aim, whole_budget: bool, stop_if_surprised: bool = False) -> Explored:
        """Try every action; then, if any had two outcomes, sample the least tried.

        Args:
            whole_budget: Whether a stochastic world is sampled until the budget ends.
            stop_if_surprised: Leave out the sampling, as when earlier experience is on trial.
        """
        explorer = FrontierExplorer(self._recorder, self._earlier.n_actions, aim, self._earlier)
        exhausted, tries = self._push_frontier(explorer, 1), 2
        until = min(self._recorder.budget, aim.confirm_steps)
        while exhausted and not explorer.map.surprised and explorer.run(tries, until, self._report):
            tries *= 2
        if explorer.map.surprised and stop_if_surprised:
            return self._result("an action had two outcomes")
        if explorer.map.surprised:
            self._push_against_chance(explorer)
            self._sample(whole_budget)
            return self._result("the world is stochastic, and was sampled to the end of the budget")
        if not exhausted:
            return self._result("the budget was spent")
        if explorer.narrowed:
            return self._result("the world is large, and what is left is too far to matter")
        return self._result("nothing is left to learn")

    def _push_frontier(self, explorer: FrontierExplorer, tries: int) -> bool:
        """Whether every action had its tries. Chance can keep some out of reach for good, so in a
        stochastic world this gives up after a round that finds nothing new, or in heavy noise."""
        recorder, known = self._recorder, explorer.map
        while not (recorder.spent or (recorder.steps >= _ROUND and known.misleading)):
            before = known.pairs_tried
            until = min(recorder.budget, recorder.steps + max(_ROUND, 2 * tries * before))
            if explorer.run(tries, until, self._report):
                return True
            self._require_repeats()
            if known.surprised and known.pairs_tried == before:
                break
        return False

    def _push_against_chance(self, explorer: FrontierExplorer) -> None:
        """A few unlucky tries can hide a passage: double the tries until that reveals nothing."""
        tries, before = _TRIES_AGAINST_CHANCE, -1
        while self._push_frontier(explorer, tries) and explorer.map.pairs_tried > before:
            tries, before = 2 * tries, explorer.map.pairs_tried

    def _sample(self, whole_budget: bool) -> None:
        recorder = self._recorder
        while True:
            tally = self._updated_tally()
            pairs = int((tally.by_state_and_action(tally.count) > 0).sum())
            enough = max(SAMPLING_STEPS, SAMPLES_A_PAIR * pairs)
            until = recorder.budget if whole_budget else min(recorder.budget, enough)
            if recorder.steps >= until:
                return
            sample_uncertain(recorder, tally, min(until, recorder.steps * 21 // 20 + 200))
            self._report()

    def _result(self, stopped: str) -> Explored:
        return Explored(self._updated_tally(), self._fresh, self._recorder.step_limit, stopped)

    def _updated_tally(self) -> TransitionCounts:
        """Count what is new. Its first row may continue an episode, and is then no start."""
        since = max(self._tallied - 1, self._began)
        recent, overlap = self._recorder.transitions(since), self._tallied - since
        counted = TransitionCounts.of(recent[overlap:], self._n_states(), self._earlier.n_actions)
        if overlap and recent.continues()[0]:
            counted.starts[recent.observations[1]] -= 1
        self._fresh, self._tallied = self._fresh + counted, self._recorder.steps
        return self._earlier + self._fresh

    def _report(self) -> None:
        steps = self._recorder.steps
        if steps - self._reported >= _ROUND:
            self._reported = steps
            self._monitor.progress("explore", steps)
            self._monitor.log({"explore/env_steps": steps, "explore/states": self._n_states()})

    def _require_repeats(self) -> None:
        """A long corridor also shows something new at every step, but not when walked again."""
        recorder, seen = self._recorder, self._n_states()
        if not _all_new(seen - self._states_before, recorder.steps - self._began):
            return
        steps_before, walked = recorder.steps, recorder.transitions(self._began)
        recorder.reset()
        for action in walked.actions[:_REPLAYED_STEPS].tolist():
            if not (recorder.ended or recorder.spent):
                recorder.step(action)
        if 2 * (self._n_states() - seen) >= recorder.steps - steps_before:
            require_repeats(seen - self._states_before, steps_before - self._began)
        self._states_before = self._n_states()


def require_repeats(n_states: int, steps: int) -> None:
    """Refuse experience in which nearly every step shows something new."""
    if _all_new(n_states, steps):
        raise InvmdpError(
            f"observations never repeat ({n_states:,} different ones in {steps:,} steps), so they "
            "cannot serve as states; learn the states with `abstraction=exbmdp`"
        )


def _all_new(n_states: int, steps: int) -> bool:
    return steps >= 100 and n_states > 0.95 * steps
