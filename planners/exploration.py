"""Reward-free exploration of a world with repeatable states, and when to stop it."""

from collections.abc import Callable
from dataclasses import dataclass

from ..contracts.errors import InvmdpError
from ..contracts.monitor import Monitor
from ..envs.recorder import Recorder, walk_uniformly
from ..models.inverse.tally import Tally
from .frontier import Aim, FrontierExplorer
from .uncertainty import sample_uncertain

DEFAULT_BUDGET = 1_000_000
SAMPLING_STEPS, SAMPLES_A_PAIR = 100_000, 200
"""With no budget given, sampling takes the greater of these steps, and of these for each pair."""
_CONFIRMATIONS = (2, 4, 8, 16, 32)
_FRONTIER_ROUND = 20_000
_REPORT_EVERY = 2_000


@dataclass(frozen=True)
class Explored:
    tally: Tally
    """All experience, what was known before included."""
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
        self, recorder: Recorder[int], n_states: Callable[[], int], earlier: Tally, monitor: Monitor
    ) -> None:
        self._recorder, self._n_states, self._monitor = recorder, n_states, monitor
        self._tally, self._tallied, self._reported = earlier, recorder.steps, recorder.steps
        self._states_before = n_states()

    def uniform(self, whole_budget: bool) -> Explored:
        """Take uniformly random actions."""
        recorder = self._recorder
        until = recorder.budget if whole_budget else min(recorder.budget, SAMPLING_STEPS)
        while recorder.steps < until:
            walk_uniformly(recorder, min(_REPORT_EVERY, until - recorder.steps))
            self._report()
        return Explored(self._updated_tally(), None, "the budget was spent")

    def planned(self, aim: Aim, whole_budget: bool) -> Explored:
        """Try every action; then, if any had two outcomes, sample the least tried.

        Args:
            whole_budget: Whether a stochastic world is sampled until the budget ends.
        """
        recorder = self._recorder
        explorer = FrontierExplorer(recorder, self._tally.n_actions, aim, self._tally)
        # Chance can keep a frontier out of reach for good, so it gets only part of the budget.
        exhausted = False
        while not (exhausted or recorder.spent or explorer.surprised):
            until = min(recorder.budget, recorder.steps + _FRONTIER_ROUND)
            exhausted = explorer.run(1, until, self._report)
        for tries in _CONFIRMATIONS:
            if exhausted and not explorer.surprised:
                explorer.run(tries, min(recorder.budget, aim.confirm_steps), self._report)
        if explorer.surprised:
            self._sample(whole_budget)
            stopped = "the world is stochastic, and was sampled until the budget was spent"
        elif not exhausted:
            stopped = "the budget was spent"
        elif explorer.narrowed:
            stopped = "the world is large, and what is left is too far to matter"
        else:
            stopped = "nothing is left to learn"
        return Explored(self._updated_tally(), explorer.step_limit, stopped)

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

    def _updated_tally(self) -> Tally:
        """Count what is new. Its first row may continue an episode, and is then no start."""
        since = max(self._tallied - 1, 0)
        recent = self._recorder.transitions(since)
        overlap = self._tallied - since
        fresh = Tally.of(recent[overlap:], self._n_states(), self._tally.n_actions)
        if overlap and recent.continues()[0]:
            fresh.starts[recent.observations[1]] -= 1
        self._tally, self._tallied = self._tally + fresh, self._recorder.steps
        return self._tally

    def _report(self) -> None:
        steps = self._recorder.steps
        if steps - self._reported >= _REPORT_EVERY:
            self._reported = steps
            self._monitor.progress("explore", steps)
            self._monitor.log({"explore/env_steps": steps, "explore/states": self._n_states()})
            require_repeats(self._n_states() - self._states_before, steps)


def require_repeats(n_states: int, steps: int) -> None:
    """Refuse a world in which nearly every step shows something new."""
    if steps >= 100 and n_states > 0.95 * steps:
        raise InvmdpError(
            f"observations never repeat ({n_states:,} different ones in {steps:,} steps), so they "
            "cannot serve as states; learn the states with --abstraction exbmdp"
        )
