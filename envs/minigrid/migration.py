"""Reading the local models that version 0.1 saved, in which a MiniGrid cell was one byte."""

import numpy as np

from ...contracts.arrays import Tree
from ..spaces import space_to_tree
from .grid import FullViewGrid

_BYTE_SIZES = (14, 6, 3)
"""A byte was the flat index of (kind, colour, state) in an array of this shape."""
_OUTSIDE_BYTE, _KEPT = 0, -1
_CONTINUED, _SUCCEEDED = 0, 2
_UNKNOWN = -1


def migrated(navigator: Tree) -> Tree:
    """A saved local navigator in today's form."""
    if "steps" not in (model := navigator["model"]):
        return navigator
    from .full_view import grid_space
    from .missions import EMPTY, mission_reader

    steps, read = model["steps"], mission_reader().read
    first = [_OUTSIDE_BYTE, int(np.ravel_multi_index(EMPTY, _BYTE_SIZES))]
    listed = np.r_[first, np.setdiff1d(steps["contexts"], first)]
    ids = np.zeros(np.prod(_BYTE_SIZES), int)
    ids[listed] = np.arange(len(listed))
    action, effect, task, ending, episode = steps["rows"].reshape(-1, 5).T
    success, terminated = ending == _SUCCEEDED, ending != _CONTINUED
    # A success was recorded only under a mission that could be read.
    readable = (
        np.isin(task, task[success]) | np.array([bool(read(t).goal) for t in steps["tasks"]])[task]
    )
    met, unflagged = np.where(readable, success, _UNKNOWN), np.full(len(task), _UNKNOWN)
    transitions = {
        "contexts": ids[steps["contexts"]],
        "rows": np.c_[action, effect, episode, task, success, met, terminated, unflagged],
        "rewards": success.astype(float),
        "effects": [[*motion, list(map(_write, writes))] for *motion, writes in steps["effects"]],
        "tasks": steps["tasks"],
    }
    added = {
        "cells": np.transpose(np.unravel_index(listed, _BYTE_SIZES)),
        "saw_distant_change": False,
        "step_limits": [],
        "calibration": np.zeros((0, 3)),
        "transitions": transitions,
    }
    return navigator | {
        "model": model | added,
        "grid_format": FullViewGrid.__name__,
        "observation_space": space_to_tree(grid_space(1, 1)),
    }


def _write(write: list[int]) -> list[object]:
    slot, source, *values = write
    return [slot, source, [[index, value] for index, value in enumerate(values) if value != _KEPT]]
