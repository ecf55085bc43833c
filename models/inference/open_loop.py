"""The action sequence that is likeliest to be at a goal after i steps, taken open-loop."""

from dataclasses import replace

import numpy as np

from ...contracts.arrays import Bools, Ints
from .dynamics import TabularDynamics
from .sequences import Sequences, best_sequences
from .trellises import between

WIDTH = 256
"""The search is exact while no more sequences than this contend, and then a beam."""
_LEAST_GAIN = 1e-3
"""Polishing stops at a relative gain that no estimated probability could show."""


class OpenLoopSearch:
    def __init__(self, dynamics: TabularDynamics, start: int, goals: Bools) -> None:
        self._dynamics, self._start, self._goals = dynamics, start, goals
        self._found: dict[int, Sequences] = {}

    def best(self, horizon: int) -> Sequences:
        """The best sequence found, with its probability of arriving; none if none can arrive."""
        if horizon not in self._found:
            trellis = between(self._dynamics, self._start, self._goals, horizon)
            found = best_sequences(trellis, 1, 1 if self._dynamics.deterministic else WIDTH)
            if not found.exact:
                # A shorter horizon's best, padded, is often a better start than the beam's own.
                for guess in (*found.actions, *self.best(horizon // 2).actions):
                    found = self._polished(found, np.pad(guess, (0, horizon - len(guess))))
            self._found[horizon] = found
        return self._found[horizon]

    def _polished(self, found: Sequences, actions: Ints) -> Sequences:
        """Change one of `actions` at a time while that helps; keep `found` if it is still better.

        A beam ranks by what reacting could do, and so favours waiting; these actions cannot react.
        """
        dynamics, goals = self._dynamics, self._goals
        k, arrived, before = dynamics.n_actions, 0.0, -1.0
        backward = [dynamics.transition[action::k] for action in range(k)]
        forward = [matrix.T.tocsr() for matrix in backward]
        while arrived > before * (1 + _LEAST_GAIN):
            worth = [goals.astype(float)]
            for action in actions[:0:-1]:
                worth.append(backward[action] @ worth[-1])
            belief, before = dynamics.mask(self._start).astype(float), arrived
            for step in range(len(actions)):
                options = np.array([matrix @ belief for matrix in forward])
                actions[step] = (options @ worth.pop()).argmax()
                belief = options[actions[step]]
            arrived = float(belief[goals].sum())
        if arrived <= found.probability.max(initial=0):
            return found
        return replace(found, actions=actions[None], log_probability=np.log([arrived]))
