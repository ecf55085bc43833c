"""Labelling frames with a learned table, and with its network where the table knows no way."""

from dataclasses import replace

import numpy as np

from ...contracts.arrays import Array, Bools, Ints
from ...models.abstraction.protocol import UNSEEN
from ...models.inference.dynamics import Successors
from ...models.inference.endings import GOES_ON, TERMINATES, ending_as_told
from ...models.inference.labels import Gaps, Labels, label_gaps
from ...models.inverse.network import InverseNetwork
from .world import World


def label_in_table(world: World, rows: Array, gaps: Gaps, skipped: bool) -> Labels:
    """The gaps between these `Codec` rows. Skipped frames are rows too."""
    dynamics, terminations = world.dynamics, world.terminations
    states = world.abstraction.encode(rows)
    starts, goals = states[gaps.firsts], states[gaps.firsts + 1]
    seen = np.flatnonzero((starts != UNSEEN) & (goals != UNSEEN))

    def hopeful(goal: Ints, found: Successors, left: int) -> Bools:
        return ~found.terminal if left else terminations.shows[found.state] == goal

    told, as_told = ending_as_told(
        goals[seen], hopeful, gaps.endings[seen], terminations.success.__getitem__
    )
    labels = Labels.blank(len(gaps), gaps.steps, dynamics.n_actions, skipped)
    labels.put(seen, label_gaps(dynamics, starts[seen], told, gaps.steps, as_told, skipped))
    if gaps.steps == 1 and world.network:
        # The table has the last word on a state in which it has confirmed every action.
        is_open = (starts == UNSEEN) | dynamics.unconfirmed[starts]
        left = np.flatnonzero(~labels.labelled & is_open)
        labels.put(left, _by_network(world.network, rows, gaps[left]))
    return replace(labels, between=world.rows()[labels.between]) if skipped else labels


def _by_network(network: InverseNetwork, rows: Array, gaps: Gaps) -> Labels:
    """It knows nothing of terminations, so it can name one's action only by what that changed."""
    labels = Labels.blank(len(gaps), 1, network.n_actions, skipped=False)
    before, after = rows[gaps.firsts], rows[gaps.firsts + 1]
    changed = (before != after).any(axis=tuple(range(1, rows.ndim)))
    asked = np.flatnonzero((gaps.endings & GOES_ON > 0) | (changed & (gaps.endings == TERMINATES)))
    if len(asked):
        labels.probabilities[asked] = network.probabilities(before[asked], after[asked])
    labels.labelled[:] = named = ~np.isnan(labels.probabilities[:, 0])
    labels.actions[named, 0] = labels.probabilities[named].argmax(axis=1)
    return labels
