"""Action sequences grown a step at a time, each with the states that it may have led to."""

from dataclasses import dataclass

import numpy as np

from ...contracts.arrays import Floats, Ints
from .dynamics import TabularDynamics
from .recursion.sum_product import log_sum_by


@dataclass(frozen=True)
class Beam:
    actions: Ints
    """`[n, t]`: the sequences so far."""
    sequence: Ints
    """`[m]`: whose entry this is."""
    state: Ints
    log_weight: Floats

    @classmethod
    def at(cls, start: Ints) -> "Beam":
        """The empty sequence."""
        return cls(np.zeros((1, 0), np.int32), np.zeros(1, int), start.reshape(1), np.zeros(1))

    def extended(self, dynamics: TabularDynamics, policy: Floats | None = None) -> "Beam":
        """Every sequence followed by every action, weighted by `policy` if one is given."""
        k, outcomes = dynamics.n_actions, dynamics.successors(self.state)
        probability = outcomes.probability
        if policy is not None:
            probability = probability * policy[self.state[outcomes.origin], outcomes.action]
        longer = self.sequence[outcomes.origin] * k + outcomes.action
        keys, entry = np.unique(longer * dynamics.n_states + outcomes.state, return_inverse=True)
        with np.errstate(divide="ignore"):
            logs = self.log_weight[outcomes.origin] + np.log(probability)
        last = np.tile(np.arange(k, dtype=np.int32), len(self.actions))
        actions = np.column_stack([self.actions.repeat(k, axis=0), last])
        sequence, state = np.divmod(keys, dynamics.n_states)
        return Beam(actions, sequence, state, log_sum_by(entry, logs, len(keys)))

    def log_mean(self, log_values: Floats) -> Floats:
        """`[n]`: log Σ_s weight(s)·value(s) for each sequence."""
        terms = self.log_weight + log_values[self.state]
        return log_sum_by(self.sequence, terms, len(self.actions))

    def only(self, kept: Ints) -> "Beam":
        renumbered = np.full(len(self.actions), -1)
        renumbered[kept] = np.arange(len(kept))
        entries = renumbered[self.sequence] >= 0
        sequence = renumbered[self.sequence[entries]]
        return Beam(self.actions[kept], sequence, self.state[entries], self.log_weight[entries])
