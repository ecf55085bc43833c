"""The steps from which a local model has learned. They are all that is saved of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Tree
from .effects import Effect, Write
from .termination import Ending


class Step(NamedTuple):
    context: bytes
    action: int
    effect: Effect
    task: str
    ending: Ending
    episode: int


def steps_to_tree(steps: Sequence[Step], n_slots: int) -> Tree:
    effects: dict[Effect, int] = {}
    tasks: dict[str, int] = {}
    rows = [
        (
            step.action,
            effects.setdefault(step.effect, len(effects)),
            tasks.setdefault(step.task, len(tasks)),
            step.ending,
            step.episode,
        )
        for step in steps
    ]
    contexts = np.frombuffer(b"".join(step.context for step in steps), np.uint8)
    return {
        "contexts": contexts.reshape(-1, n_slots),
        "rows": np.array(rows, np.int32),
        "effects": [[*effect[:3], list(map(list, effect.writes))] for effect in effects],
        "tasks": list(tasks),
    }


def steps_from_tree(tree: Tree) -> Iterator[Step]:
    effects = [
        Effect(ahead, right, turn, tuple(Write(*write) for write in writes))
        for ahead, right, turn, writes in tree["effects"]
    ]
    for context, row in zip(tree["contexts"], tree["rows"].tolist(), strict=True):
        action, effect, task, ending, episode = row
        task = tree["tasks"][task]
        yield Step(context.tobytes(), action, effects[effect], task, Ending(ending), episode)
