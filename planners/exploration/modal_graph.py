"""The map that exploration walks by: where each action usually leads, updated step by step."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from ...contracts.arrays import Action, Array, Bools, Ints
from ...contracts.explorer import RESET, Command, Situation
from ...contracts.step import Step
from ...models.inference.recursion.breadth_first import BreadthFirst
from ...models.inverse.evidence import CONFIRMING_TRIES
from ...models.inverse.transition_counts import UNLABELLED, TransitionCounts

FAR = 2**30
"""The depth of a state to which no way is known."""
_UNTRIED = -1
_CUTS_TO_GIVE_UP = 3
"""One early truncation may be a time limit that is not yet known."""
_MOST_SURPRISES = 0.35
"""Past this share of unusual outcomes, a walk is off its route within three steps."""
_MOST_STARTS_SEARCHED = 100
"""More starts than this lie all over the world, so that no part of it is too far to matter."""
_OFTEN_STOPPED, _LEAST_STOPS = 0.2, 6
"""An ordinary slip seldom stops a move both in this share of its tries and this many times."""
_PASSABLE = 0.1
"""An action that gets through this often is worth repeating until it does."""
_STATUSES = 4
"""An outcome is this times the successor, plus 0 if the episode goes on, or 1 to 3 by its pay."""


class ModalGraph:
    """An untried action, or one that stays or terminates, is an edge back to its own state.

    Pairs are numbered s·k + a. Arrays have room for more states than were seen.
    """

    def __init__(self, n_actions: int) -> None:
        self.n_actions = n_actions
        self.starts: Ints = np.zeros(0, np.int64)
        self.pairs_tried = self.states_seen = 0
        self.novelties = 0
        """Rises with each new state, and with each action that shows a second outcome."""
        self.tries: Ints = np.zeros((0, n_actions), np.int64)
        self.edges: Ints = np.zeros((0, n_actions), np.int32)
        self.depth: Ints = np.zeros(0, np.int64)
        """An upper bound on each state's steps from a start. `measure` makes it exact."""
        self._outcome: Ints = np.zeros((0, n_actions), np.int64)
        self._varied: dict[int, Counter[int]] = {}
        self._failures: Counter[int] = Counter()
        self._cuts: Counter[int] = Counter()
        self._repeats = self._unusual = 0
        self._make_room(0)

    @property
    def stochastic(self) -> bool:
        """Whether an action has had two different outcomes."""
        return bool(self._varied)

    @property
    def misleading(self) -> bool:
        """Whether the usual outcome fails so often that walking by it wastes steps."""
        return self._unusual > _MOST_SURPRISES * self._repeats

    @property
    def terminates(self) -> Bools:
        """`[n, k]`: whether an action's first outcome ended the episode."""
        return np.asarray((self._outcome != _UNTRIED) & (self._outcome % _STATUSES > 0))

    @property
    def leads_on(self) -> Bools:
        """`[n, k]`: whether an action is a way to another state."""
        return np.asarray(self.edges != np.arange(len(self.edges))[:, None])

    @property
    def unreliable_passages(self) -> Bools:
        """`[n, k]`: actions that often fail to move on, but are the only way to some successor."""
        mask = np.zeros(self.tries.shape, bool)
        for pair, seen in self._varied.items():
            state, action = divmod(pair, self.n_actions)
            onward = [
                outcome
                for outcome in seen
                if outcome % _STATUSES == 0 and outcome != _STATUSES * state
            ]
            stopped = seen.total() - sum(seen[outcome] for outcome in onward)
            if stopped >= max(_LEAST_STOPS, _OFTEN_STOPPED * seen.total()):
                others = np.delete(self.edges[state], action).tolist()
                mask[state, action] = any(outcome // _STATUSES not in others for outcome in onward)
        return mask

    def measure(self) -> None:
        self.search.search(self.starts)
        # A state that was seen keeps a depth below FAR, and so is never new again.
        self.depth[:] = np.minimum(self.search.distances(), np.maximum(self.depth, FAR - 1))

    def recall(self, counts: TransitionCounts, trusted: bool) -> None:
        """Take each action's commonest outcome as its edge. Only trusted counts are tries."""
        self._make_room(counts.n_states - 1)
        rows = np.flatnonzero(counts.action != UNLABELLED)
        rows = rows[np.argsort(counts.count[rows], kind="stable")]
        state, action, successor = counts.state[rows], counts.action[rows], counts.successor[rows]
        self.edges[state, action] = np.where(counts.terminated[rows], state, successor)
        if trusted:
            counts = counts.recorded()
            self.tries[: counts.n_states] += counts.by_state_and_action(counts.count).astype(int)
            self.pairs_tried = int((self.tries > 0).sum())

    def learning(
        self, situation: Situation[int], actions: Iterable[Action | Command]
    ) -> Iterator[Action | Command]:
        """Pass on another explorer's actions, and learn from what each of them does."""
        k = self.n_actions
        if situation.episode_steps:
            yield RESET
        self._begin(situation.current)
        for action in actions:
            state, steps = situation.current, situation.episode_steps
            yield action
            goes_on = situation.episode_steps
            if action is not RESET:
                pair = state * k + action
                outcome = _STATUSES * situation.current if goes_on else _outcome(situation.last)
                self._tries[pair] += 1
                if self._outcomes[pair] == outcome and pair not in self._varied:
                    self._repeats += 1
                else:
                    self._learn(pair, outcome)
                if not goes_on and situation.last.truncated and steps + 1 != situation.step_limit:
                    self._cut_short(pair)
            if not goes_on:
                self._begin(situation.current)

    def walk(self, situation: Situation[int], path: Ints) -> Iterator[int]:
        """`follow` a path of states."""
        states = path.tolist()
        return follow(situation, map(self._action_to, states, onward := states[1:]), onward)

    def steps_to(self, targets: Bools) -> int:
        """The most steps that a start needs to reach a target; `FAR` if one cannot."""
        if len(self.starts) > _MOST_STARTS_SEARCHED:
            return FAR
        ways = (self.search.search(start, targets) for start in self.starts[:, None])
        return max(len(self.search.path()) - 1 if found else FAR for found in ways)

    def _action_to(self, state: int, successor: int) -> int:
        first = state * self.n_actions
        row = self._edges[first : first + self.n_actions].tolist()
        if not self._varied or row.count(successor) == 1:
            return row.index(successor)
        ways = (action for action, target in enumerate(row) if target == successor)
        return max(ways, key=lambda action: self._share(first + action, _STATUSES * successor))

    def _share(self, pair: int, outcome: int) -> float:
        seen = self._varied.get(pair)
        return 1.0 if seen is None else seen[outcome] / seen.total()

    def _begin(self, start: int) -> None:
        if not self._is_start(start):
            self.starts = np.append(self.starts, start)
            self._reach(start, 0)

    def _is_start(self, state: int) -> bool:
        return state < len(self._depth) and self._depth[state] == 0

    def _reach(self, state: int, depth: int) -> None:
        self._make_room(state)
        if self._depth[state] == FAR:
            self.novelties, self.states_seen = self.novelties + 1, self.states_seen + 1
        self._depth[state] = min(self._depth[state], depth, FAR - 1)

    def _learn(self, pair: int, outcome: int) -> None:
        state, (successor, ends) = pair // self.n_actions, divmod(outcome, _STATUSES)
        self._reach(successor, self._depth[state] + 1)
        if (first := self._outcomes[pair]) == _UNTRIED:
            self.pairs_tried += self._tries[pair] == 1
            self._outcomes[pair], self._edges[pair] = outcome, state if ends else successor
            return
        if pair not in self._varied:
            self._varied[pair] = Counter({first: self._tries[pair] - 1})
            self.novelties += 1
        seen = self._varied[pair]
        self._repeats += 1
        self._unusual += seen[outcome] < max(seen.values())
        seen[outcome] += 1
        self._failures[pair] = self._failures[pair] + 1 if ends or successor == state else 0
        onward = (other for other in seen if other % _STATUSES == 0 and other != _STATUSES * state)
        best = max(onward, key=seen.__getitem__, default=_STATUSES * state)
        passable = seen[best] >= _PASSABLE * self._tries[pair]
        shut = self._failures[pair] >= CONFIRMING_TRIES or self._truncates(pair)
        self._edges[pair] = best // _STATUSES if passable and not shut else state

    def _cut_short(self, pair: int) -> None:
        """The action truncated an episode before its time. One that mostly does is no way on."""
        self._cuts[pair] += 1
        if self._truncates(pair):
            self._edges[pair] = pair // self.n_actions

    def _truncates(self, pair: int) -> bool:
        return self._cuts[pair] >= _CUTS_TO_GIVE_UP and 2 * self._cuts[pair] > self._tries[pair]

    def _make_room(self, state: int) -> None:
        known, k = len(self.depth), self.n_actions
        if state < known:
            return
        size = max(2 * known, state + 1, 64)
        loops = np.arange(known, size, dtype=np.int32)[:, None].repeat(k, axis=1)
        self.edges = np.concatenate([self.edges, loops])
        self.tries, self.depth = grown(self.tries, size, 0), grown(self.depth, size, FAR)
        self._outcome = grown(self._outcome, size, _UNTRIED)
        self.search = BreadthFirst(np.arange(size + 1) * k, self.edges.reshape(-1))
        # A memoryview reads and writes one number three times as fast as an array does.
        self._tries, self._edges, self._depth, self._outcomes = (
            array.reshape(-1).data for array in (self.tries, self.edges, self.depth, self._outcome)
        )


def _outcome(step: Step[int]) -> int:
    worth = np.sign(step.reward) if step.success is None else step.success
    return _STATUSES * step.observation + (2 + int(worth) if step.terminated else 0)


def follow(situation: Situation[int], actions: Iterable[int], states: list[int]) -> Iterator[int]:
    """The actions, until the episode ends or one does not lead to its state."""
    for expected, action in zip(states, actions, strict=True):
        yield action
        if situation.current != expected or not situation.episode_steps:
            return


def grown(array: Array, size: int, fill: int) -> Array:
    """A copy with `size` rows, of which the new ones hold `fill`."""
    more = np.full((size - len(array), *array.shape[1:]), fill, array.dtype)
    return np.concatenate([array, more])
