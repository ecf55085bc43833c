"""Labelling frames with a learned table, and with its network where the table knows no way."""

from dataclasses import replace

import numpy as np

from ...contracts.arrays import Array, Bools, Ints
from ...models.abstraction.protocol import UNSEEN
from ...models.inference.dynamics import Successors
from ...models.inference.labels import Labels, label_gaps
from .world import World


def label_in_table(world: World, rows: Array, firsts: Ints, gap: int, skipped: bool) -> Labels:
    """The gaps from the `Codec` rows `firsts` to those after them. Skipped frames are rows too."""
    dynamics, shows = world.dynamics, world.terminations.shows
    states = world.abstraction.encode(rows)
    starts, goals = states[firsts], states[firsts + 1]
    seen = np.flatnonzero((starts != UNSEEN) & (goals != UNSEEN))

    def hopeful(goal: Ints, found: Successors, left: int) -> Bools:
        return ~found.terminal if left else shows[found.state] == goal

    labels = Labels.blank(len(firsts), gap, dynamics.n_actions, skipped)
    labels.put(seen, label_gaps(dynamics, starts[seen], goals[seen], gap, hopeful, skipped))
    if gap == 1 and world.network and len(left := np.flatnonzero(~labels.labelled)):
        guesses = world.network.probabilities(rows[firsts[left]], rows[firsts[left] + 1])
        named = ~np.isnan(guesses[:, 0])
        labels.probabilities[left], labels.labelled[left] = guesses, named
        labels.actions[left[named], 0] = guesses[named].argmax(axis=1)
    return replace(labels, between=world.rows()[labels.between]) if skipped else labels
