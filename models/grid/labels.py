"""Labelling frames of any layouts with a local model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...envs.codec import Codec
from ..inference.dynamics import Successors
from ..inference.endings import ending_as_told
from ..inference.labels import Gaps, Labels, label_gaps
from .dynamics import LocalDynamics
from .frame import UNDERFOOT
from .model import LocalInverseModel
from .outcomes import Predictor
from .percept import Percept
from .termination import SUCCESS

_MOST_CHANGES = 64
"""Frames share one numbering of states while they differ from the first in so few cells, since
each cell that differs slows every look-up."""
_MOST_STEPS = 2048
"""The steps of all the gaps that share a numbering. It bounds the states that pile up in it."""


def label_on_layouts(
    predictor: Predictor, percepts: Sequence[Percept], gaps: Gaps, codec: Codec | None
) -> Labels:
    """The gaps between these frames.

    Args:
        codec: If it is given, skipped frames are found too, and are returned as its rows.
    """
    labels = Labels.blank(len(gaps), gaps.steps, predictor.model.n_actions, codec is not None)
    if codec is not None:
        rows = np.zeros((*labels.between.shape, *codec.shape), codec.dtype)
        labels = replace(labels, between=rows)
    for run in _alike(percepts, gaps.firsts.tolist(), _MOST_STEPS // gaps.steps):
        alike = gaps[run]
        ends = [percepts[frame] for frame in np.r_[alike.firsts, alike.firsts + 1].tolist()]
        labels.put(np.array(run), _labelled(LocalDynamics(predictor, ends[0]), ends, alike, codec))
    underfoot = [_underfoot(percepts[frame]) for frame in gaps.firsts.tolist()]
    fatal = {cell for cell in set(underfoot) if _ends_episodes(predictor.model, cell)}
    labels.erase(np.array([cell in fatal for cell in underfoot], bool))
    return labels


def _underfoot(percept: Percept) -> int:
    return int(np.frombuffer(percept.scene, np.int32)[percept.pose >> 2])


def _ends_episodes(model: LocalInverseModel, cell: int) -> bool:
    """Whether steps onto such a cell ended episodes, and none ever set out from one."""
    steps = model.transitions or model.inference.transitions
    return not any(each.context[UNDERFOOT] == cell for each in steps) and any(
        each.terminated and each.context[each.effect.landing(model.radius)] == cell
        for each in steps
    )


def _labelled(
    dynamics: LocalDynamics, ends: list[Percept], gaps: Gaps, codec: Codec | None
) -> Labels:
    def hopeful(goal: Ints, found: Successors, left: int) -> Bools:
        return dynamics.steps_between(found.state, goal) <= left

    def succeeds(states: Ints) -> Bools:
        return dynamics.statuses(states) & SUCCESS > 0

    starts, goals = dynamics.number(ends).reshape(2, -1)
    told, as_told = ending_as_told(goals, hopeful, gaps.endings, succeeds)
    labels = label_gaps(dynamics, starts, told, gaps.steps, as_told, codec is not None)
    if codec is None:
        return labels
    states, which = np.unique(labels.between, return_inverse=True)
    rows = codec.rows(list(map(dynamics.observation, states.tolist())))
    return replace(labels, between=rows[which])


def _alike(percepts: Sequence[Percept], firsts: list[int], most: int) -> Iterator[list[int]]:
    """Runs of gaps with one size, one mission and much the same cells. Others have no label."""
    run: list[int] = []
    for number, frame in enumerate(firsts):
        before, after = percepts[frame : frame + 2]
        if (before.frame, before.mission) != (after.frame, after.mission):
            continue
        if run and (len(run) >= most or _differ(percepts[firsts[run[0]]], before)):
            yield run
            run = []
        run.append(number)
    if run:
        yield run


def _differ(one: Percept, other: Percept) -> bool:
    if (one.frame, one.mission) != (other.frame, other.mission):
        return True
    scenes = (np.frombuffer(each.scene, np.int32) for each in (one, other))
    return int(np.count_nonzero(np.not_equal(*scenes))) > _MOST_CHANGES
