"""Exploring by planning in the latent model while that model is still being learned.

The policy sees an observation only through its controlled state, so actions stay independent of
the distractors, which is what the learner relies on.
"""

from collections.abc import Callable
from dataclasses import replace
from math import prod

import numpy as np

from ...contracts.arrays import Action, Array, Ints, Observation
from ...contracts.limits import check_memory
from ...envs.codec import Codec
from ...envs.recorder import Recorder, walk_uniformly
from ...envs.source import Source
from ...envs.spaces import discrete_actions
from ...envs.transitions import Transitions
from ...models.abstraction.exbmdp.coarsening import drop_clock
from ...models.abstraction.exbmdp.encoders import TableEncoder
from ...models.abstraction.exbmdp.frames import FrameTransitions, number_frames
from ...models.abstraction.exbmdp.learner import Candidate, StateLearner
from ...models.abstraction.exbmdp.scores import has_collapsed_state
from ...models.abstraction.exbmdp.whitening import MAX_WIDTH
from ...models.abstraction.identity import Identity
from ...models.inverse.transition_counts import TransitionCounts
from .count_bonus import sample_uncertain
from .frontier import Aim
from .tabular import DEFAULT_BUDGET, Exploration

_FIRST_ROUND, _SHORTEST_ROUND = 2000, 400
_PLANNED_SPELL, _RANDOM_SPELL = 100, 20
_PATIENCE = 2
_ENOUGH_TRIES, _ENOUGH_NOISY_TRIES = 15, 100


class FrameRecorder(Recorder[int]):
    """Keeps every frame, and shows planners only the state that `read` gives it."""

    def __init__(self, source: Source, seed: int, budget: int) -> None:
        self._codec = Codec(source.observation_space)
        self._frames = np.empty((0, *self._codec.shape), self._codec.dtype)
        self._earlier: list[Transitions] = []
        if source.data is not None and len(source.data):
            self._frames, numbered = number_frames(source.data.with_successors())
            self._earlier = [numbered]
        self._n_frames = len(self._frames)
        self._targets: list[int] = []
        self._unchanged = 0
        self._alike: Ints | None = None
        self._read: Callable[[Array], Ints] = lambda rows: np.zeros(len(rows), np.int64)
        self.n_actions = len(discrete_actions(source.action_space))
        super().__init__(source.env, self._keep, seed, budget)

    @property
    def frames(self) -> Array:
        """Up to the end of the last step: a reset may have followed it."""
        return self._frames[: self._targets[-1] + 1 if self._targets else self._n_frames]

    def read_with(self, read: Callable[[Array], Ints], alike: Ints | None = None) -> None:
        """Use another encoder from now on.

        Args:
            alike: `[states, k]`: a random one is taken of the actions that share a value. A
                planner's passing taste for one would correlate with slow distractors.
        """
        self._read, self._alike = read, alike
        if not self.ended:
            self.current = int(read(self._frames[self._n_frames - 1][None])[0])

    def step(self, action: Action) -> tuple[int, float, bool, bool]:
        state = self.current
        if self._alike is not None:
            # A state that will not change may be all that is unknown, lumped: wander in it.
            stuck = self._unchanged >= _PATIENCE
            choices = np.flatnonzero(stuck | (self._alike[state] == self._alike[state, action]))
            action = int(choices[self.rng.integers(len(choices))])
        outcome = super().step(action)
        self._unchanged = self._unchanged + 1 if outcome[0] == state else 0
        self._targets.append(self._n_frames - 1)
        return outcome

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


def explore(recorder: FrameRecorder, learner: StateLearner, aim: Aim, thorough: bool) -> Candidate:
    """Alternate between fitting and collecting until the budget ends or the model is settled.

    Args:
        thorough: The budget is the user's, so a stochastic world is sampled until it ends.
    """
    wide = prod(recorder.frames.shape[1:]) > 2 * MAX_WIDTH
    walk_uniformly(recorder, max(_FIRST_ROUND * (3 if wide else 1) - len(recorder.frames), 0))
    candidate, most_states, stalls, reviewed = None, 1, 0, False
    while True:
        frames, numbered = recorder.frames, recorder.numbered()
        steps = FrameTransitions.of(numbered, recorder.n_actions)
        candidate = learner.propose(frames, steps, candidate)
        stalls = 0 if candidate.labels.max() >= most_states else stalls + 1
        if stalls >= 2 and not reviewed and recorder.budget > recorder.steps >= recorder.budget / 3:
            # If a network is needed, it has to come while there are still steps to steer.
            candidate, reviewed = learner.check_and_improve(frames, steps, candidate)[0], True
        most_states = max(most_states, n_states := int(candidate.labels.max()) + 1)
        learner.monitor.progress("explore", recorder.steps, recorder.budget)
        learner.monitor.log({"explore/env_steps": recorder.steps, "explore/states": n_states})
        if recorder.spent or (stalls and _settled(candidate, steps, thorough)):
            return candidate
        if _is_undistracted(candidate, steps):
            _explore_plainly(recorder, learner, aim, thorough)
            return learner.propose(
                recorder.frames, FrameTransitions.of(recorder.numbered(), steps.n_actions)
            )
        # Short rounds pay only while states are being found, and wide frames make a fit dear.
        length = max(_SHORTEST_ROUND, int(len(steps) * (0.72 if stalls or wide else 0.05)))
        _collect(recorder, candidate, numbered, min(recorder.steps + length, recorder.budget))


def _collect(
    recorder: FrameRecorder, candidate: Candidate, numbered: Transitions, until: int
) -> None:
    """Head for the least tried actions, with random spells that reach past what is known."""
    n_states, k = int(candidate.labels.max()) + 1, recorder.n_actions
    if n_states == 1:
        walk_uniformly(recorder, until - recorder.steps)
        return
    counts = FrameTransitions.of(numbered, k).counts(candidate.labels)
    usual = np.where(np.diff(counts.indptr), counts.argmax(axis=1), -1).reshape(n_states, k)
    # An observation that a table does not list gets one further state, with all actions alike.
    usual = np.pad(usual, ((0, 1), (0, 0)))
    recorder.read_with(lambda rows: candidate.encoder(rows) % (n_states + 1), usual)
    since = recorder.steps
    known = TransitionCounts.of(numbered.encoded(candidate.labels.__getitem__), n_states + 1, k)
    while recorder.steps < until:
        recent = replace(
            TransitionCounts.of(recorder.transitions(since), n_states + 1, k), starts=np.zeros(1)
        )
        sample_uncertain(recorder, known + recent, min(recorder.steps + _PLANNED_SPELL, until))
        walk_uniformly(recorder, min(_RANDOM_SPELL, until - recorder.steps))


def _settled(candidate: Candidate, steps: FrameTransitions, thorough: bool) -> bool:
    """Whether every action has been tried so often that nothing can be hiding behind it."""
    if (
        isinstance(candidate.encoder, TableEncoder)
        and (np.bincount(candidate.representation) == 1).any()
    ):
        # While some observations were seen once, others were missed, and those have no state.
        return False
    tries = steps.counts(candidate.labels).sum(axis=1).reshape(-1, steps.n_actions)
    least = tries[tries.any(axis=1)].min()
    if steps.is_deterministic(candidate.labels):
        return bool(candidate.labels.any() and least >= _ENOUGH_TRIES)
    return bool(
        not thorough
        and least >= _ENOUGH_NOISY_TRIES
        and not has_collapsed_state(candidate.labels, steps)
    )


def _is_undistracted(candidate: Candidate, steps: FrameTransitions) -> bool:
    """Whether every distinct observation is a controlled state of its own."""
    if not (isinstance(candidate.encoder, TableEncoder) and candidate.labels.any()):
        return False
    return bool(drop_clock(steps.counts(candidate.labels)).max() == candidate.representation.max())


def _explore_plainly(
    recorder: FrameRecorder, learner: StateLearner, aim: Aim, thorough: bool
) -> None:
    identity = Identity(learner.observation_space, learner.action_space)
    numbers = identity.add(recorder.frames)
    known = recorder.numbered().encoded(numbers.__getitem__)
    recorder.read_with(identity.add)
    recorder.budget = recorder.budget if thorough else DEFAULT_BUDGET
    tally = TransitionCounts.of(known, identity.n_states, recorder.n_actions)
    Exploration(recorder, lambda: identity.n_states, tally, learner.monitor).planned(aim, thorough)
