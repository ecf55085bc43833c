"""Exploring by planning in the latent model while that model is still being learned.

The policy sees an observation only through its controlled state, so actions stay independent of
the distractors, which is what the learner relies on.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import prod

import numpy as np

from ...contracts.arrays import Action, Array, Ints, Observation
from ...contracts.explorer import RESET, Command, Explorer, Situation
from ...contracts.limits import check_memory
from ...envs.codec import Codec
from ...envs.recorder import Recorder
from ...envs.source import Source
from ...envs.spaces import discrete_actions
from ...envs.transitions import Transitions
from ...envs.uniform import Uniform
from ...models.abstraction.exbmdp.candidate import Candidate, Reading
from ...models.abstraction.exbmdp.check import needs_probe
from ...models.abstraction.exbmdp.coarsening import drop_clock
from ...models.abstraction.exbmdp.frames import FrameTransitions, number_frames
from ...models.abstraction.exbmdp.learner import StateLearner
from ...models.abstraction.exbmdp.scores import has_collapsed_state
from ...models.abstraction.exbmdp.whitening import MAX_WIDTH
from ...models.abstraction.identity import Identity
from ...models.inverse.evidence import CONFIRMING_TRIES
from ...models.inverse.transition_counts import TransitionCounts
from .count_bonus import CountBonus
from .frontier import Aim
from .running_counts import RunningCounts, StateTable
from .tabular import DEFAULT_BUDGET, PlannedExplorer

_FIRST_ROUND, _FIRST_WIDE_ROUND, _SHORTEST_ROUND = 2000, 6000, 400
"""Fewer random steps than the first two fit no encoder; fewer than the third change none."""
_SHORT_ROUND, _LONG_ROUND = 0.05, 0.72
"""A round's share of the steps so far. Short ones pay while states are found and fits are cheap."""
_PLANNED_SPELL, _RANDOM_SPELL = 100, 20
"""Steps that head for the least tried actions, and then steps that look around there."""
_PATIENCE = 2
"""After this many steps in one state, the planner's choice is set aside."""
_ENOUGH_NOISY_TRIES = 100
"""They estimate a probability to within about 0.05."""
_MOST_CONFIRMING_FRAMES = 100_000
"""Every step's frame is kept and fitted to, so confirming gets fewer than in a plain table."""


class FrameRecorder(Recorder[int]):
    """Keeps every frame, and shows planners only the state that `read` gives it."""

    def __init__(self, source: Source, seed: int, budget: int) -> None:
        self._codec = Codec(source.observation_space)
        self._frames = np.empty((0, *self._codec.shape), self._codec.dtype)
        self._earlier: list[Transitions] = []
        if source.data is not None and len(source.data):
            self._frames, numbered = number_frames(source.data.with_successors())
            self._earlier = [numbered]
        self.frames_given = self._n_frames = len(self._frames)
        self._targets: list[int] = []
        self._read: Callable[[Array], Ints] = lambda rows: np.zeros(len(rows), np.int64)
        self.n_actions = len(discrete_actions(source.action_space))
        super().__init__(source.env, self._keep, seed, budget)

    @property
    def frames(self) -> Array:
        """Up to the end of the last step: a reset may have followed it."""
        return self._frames[: self._targets[-1] + 1 if self._targets else self.frames_given]

    def read_with(self, read: Callable[[Array], Ints]) -> None:
        """Use another encoder from now on."""
        self._read = read
        self.current = int(read(self._frames[self._n_frames - 1][None])[0])

    def step(self, action: Action) -> None:
        super().step(action)
        self._targets.append(self._n_frames - 1)

    def numbered(self) -> Transitions:
        """All experience, with frame numbers for observations."""
        targets = np.array(self._targets, np.int64)
        own = replace(self.transitions(), observations=targets - 1, next_observations=targets)
        return Transitions.join([*self._earlier, own])

    def _keep(self, observation: Observation) -> int:
        row, n = self._codec.row(observation), self._n_frames
        if n == len(self._frames):
            room = n + max(n // 2, 1024)
            check_memory(room * row.nbytes, "the observations", "allow fewer `steps`")
            spare = np.empty((room - n, *row.shape), row.dtype)
            self._frames = np.concatenate([self._frames, spare])
        self._frames[n], self._n_frames = row, n + 1
        return int(self._read(self._frames[n : n + 1])[0])


class LatentExplorer:
    """Alternates between fitting and collecting until the budget ends or the model is settled.

    Args:
        whole_budget: The budget is the user's, so a stochastic world is sampled until it ends.
    """

    def __init__(
        self, recorder: FrameRecorder, learner: StateLearner, aim: Aim, whole_budget: bool
    ) -> None:
        self._recorder, self._learner = recorder, learner
        self._aim, self._whole_budget = aim, whole_budget
        self._unchanged = 0
        self.candidate: Candidate | None = None
        """The latest encoder."""

    def actions(self, situation: Situation[int]) -> Iterator[Action | Command]:
        recorder, learner = self._recorder, self._learner
        wide = prod(recorder.frames.shape[1:]) > 2 * MAX_WIDTH
        first_round = _FIRST_WIDE_ROUND if wide else _FIRST_ROUND
        yield from self._uniform(first_round - recorder.frames_given).actions(situation)
        most_states, stalls = 1, 0
        while True:
            frames, numbered = recorder.frames, recorder.numbered()
            steps = FrameTransitions.of(numbered, recorder.n_actions)
            candidate = learner.propose(frames, steps, self.candidate)
            stalls = 0 if candidate.reading.labels.max() >= most_states else stalls + 1
            due = situation.budget > situation.steps >= situation.budget / 3
            if stalls >= 2 and due:
                # If a network is needed, it has to come while there are still steps to steer.
                candidate = learner.mend(frames, steps, candidate)
            self.candidate = candidate
            most_states = max(most_states, n_states := int(candidate.reading.labels.max()) + 1)
            learner.monitor.progress("explore", situation.steps, situation.budget)
            learner.monitor.log({"explore/env_steps": situation.steps, "explore/states": n_states})
            spent = situation.steps >= situation.budget
            settled = stalls and _settled(candidate.reading, steps, self._whole_budget)
            if spent or (settled and not needs_probe(candidate.reading, steps)):
                return
            if _is_undistracted(candidate.reading, steps):
                self.candidate = None
                yield from self._plain_explorer().actions(situation)
                return
            growth = _LONG_ROUND if stalls or wide else _SHORT_ROUND
            last_step = situation.steps + max(_SHORTEST_ROUND, int(len(steps) * growth))
            if settled:
                # Nothing is left to steer, but the check is the sharper the more steps it has.
                last_step = situation.budget
            yield from self._round(situation, candidate, numbered, min(last_step, situation.budget))

    def _uniform(self, steps: int) -> Uniform:
        return Uniform(self._learner.action_space, steps)

    def _round(
        self, situation: Situation[int], candidate: Candidate, numbered: Transitions, last_step: int
    ) -> Iterator[Action | Command]:
        """Head for the least tried actions, with random spells that reach past what is known."""
        recorder, since = self._recorder, situation.steps
        n_states, k = int(candidate.reading.labels.max()) + 1, recorder.n_actions
        if n_states == 1:
            yield from self._uniform(last_step - since).actions(situation)
            return
        counts = FrameTransitions.of(numbered, k).counts(candidate.reading.labels)
        usual = np.where(np.diff(counts.indptr), counts.argmax(axis=1), -1).reshape(n_states, k)
        # An observation that a table does not list gets one further state, with all actions alike.
        usual = np.pad(usual, ((0, 1), (0, 0)))
        recorder.read_with(lambda rows: candidate.encoder(rows) % (n_states + 1))
        known = TransitionCounts.of(
            numbered.encoded(candidate.reading.labels.__getitem__), n_states + 1, k
        )
        while situation.steps < last_step:
            recent = TransitionCounts.of(recorder.transitions(since), n_states + 1, k)
            so_far = known + replace(recent, starts=np.zeros(1))
            planned = CountBonus(so_far, min(_PLANNED_SPELL, last_step - situation.steps))
            yield from self._among_alike(situation, planned, usual)
            random = self._uniform(min(_RANDOM_SPELL, last_step - situation.steps))
            yield from self._among_alike(situation, random, usual)

    def _among_alike(
        self, situation: Situation[int], explorer: Explorer[int], usual: Ints
    ) -> Iterator[Action | Command]:
        """For each action, a random one of those with the same usual successor `[states, k]`.

        A planner's passing taste for one of them would correlate with slow distractors.
        """
        for action in explorer.actions(situation):
            if action is RESET:
                yield action
                continue
            # A state that will not change may be all that is unknown, lumped: wander in it.
            state, stuck = situation.current, self._unchanged >= _PATIENCE
            choices = np.flatnonzero(stuck | (usual[state] == usual[state, action]))
            yield int(choices[situation.rng.integers(len(choices))])
            self._unchanged = self._unchanged + 1 if situation.last.observation == state else 0

    def _plain_explorer(self) -> PlannedExplorer:
        """Every observation is a state, so the world is explored as any table is."""
        recorder, learner = self._recorder, self._learner
        identity = Identity(learner.observation_space, learner.action_space)
        known = recorder.numbered().encoded(identity.add(recorder.frames).__getitem__)
        recorder.read_with(identity.add)
        recorder.budget = recorder.budget if self._whole_budget else DEFAULT_BUDGET
        counts = TransitionCounts.of(known, identity.n_states, recorder.n_actions)
        running = RunningCounts(recorder, StateTable(lambda: identity.n_states), counts)
        aim = replace(
            self._aim, confirm_steps=min(self._aim.confirm_steps, _MOST_CONFIRMING_FRAMES)
        )
        return PlannedExplorer(running, learner.monitor, self._whole_budget, aim)


def _settled(reading: Reading, steps: FrameTransitions, whole_budget: bool) -> bool:
    """Whether every action has been tried so often that nothing can be hiding behind it."""
    if reading.categories is not None and (np.bincount(reading.categories) == 1).any():
        # While some observations were seen once, others were missed, and those have no state.
        return False
    if has_collapsed_state(reading.states, steps) and reading.categories is None:
        return False
    tries = steps.counts(reading.states).sum(axis=1).reshape(-1, steps.n_actions)
    least = tries[tries.any(axis=1)].min()
    if steps.is_deterministic(reading.states):
        return bool(reading.states.any() and least >= CONFIRMING_TRIES)
    return bool(not whole_budget and reading.states.any() and least >= _ENOUGH_NOISY_TRIES)


def _is_undistracted(reading: Reading, steps: FrameTransitions) -> bool:
    """Whether every distinct observation is a controlled state of its own."""
    if reading.categories is None or not reading.labels.any():
        return False
    return bool(drop_clock(steps.counts(reading.labels)).max() == reading.categories.max())
