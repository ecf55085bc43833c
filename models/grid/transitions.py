"""The transitions from which a local model has learned. Its rules are induced anew from them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...contracts.arrays import Ints, Tree
from .census import NO_CENSUS, censuses_from_tree, censuses_to_tree
from .effects import Effect, Write
from .frame import CENSUS, Context

_UNKNOWN = -1
_TRUTHS = {0: False, 1: True, _UNKNOWN: None}


class LocalTransition(NamedTuple):
    context: Context
    action: int
    effect: Effect
    episode: int
    task: str
    completes: bool
    """Whether the context shows that it brings about what the mission seeks."""
    mission_met: bool | None
    """`None` if there is no mission that can be read."""
    terminated: bool | None
    """`None` if that is not known."""
    flagged: bool | None
    """The env's own success flag."""
    reward: float | None
    """`None` if the learner was not told."""
    sequential: bool = False
    """Whether its mission is. `completes` then speaks of a part, which may not be the last."""


def transitions_to_tree(transitions: Sequence[LocalTransition], n_slots: int) -> Tree:
    effects: dict[Effect, int] = {}
    tasks: dict[str, int] = {}
    rows = [
        (
            each.action,
            effects.setdefault(each.effect, len(effects)),
            each.episode,
            tasks.setdefault(each.task, len(tasks)),
            each.completes,
            _UNKNOWN if each.mission_met is None else each.mission_met,
            _UNKNOWN if each.terminated is None else each.terminated,
            _UNKNOWN if each.flagged is None else each.flagged,
        )
        for each in transitions
    ]
    contexts = np.array([each.context[:CENSUS] for each in transitions], int).reshape(-1, n_slots)
    return {
        "contexts": contexts.astype(np.min_scalar_type(contexts.max(initial=0))),
        "censuses": censuses_to_tree([each.context[CENSUS] for each in transitions]),
        "rows": np.array(rows, np.int32),
        "rewards": np.array([each.reward for each in transitions], float),
        "sequential": np.array([each.sequential for each in transitions], bool),
        "effects": [
            [
                *effect[:3],
                [[*write[:2], list(map(list, write.replaced))] for write in effect.writes],
                [list(map(list, pair)) for pair in effect.conversions],
                list(effect.destination),
                effect.repeats,
            ]
            for effect in effects
        ],
        "tasks": list(tasks),
    }


def _effect(ahead: int, right: int, turn: int, writes: Any, *distant: Any) -> Effect:
    written = tuple(Write(slot, source, tuple(map(tuple, new))) for slot, source, new in writes)
    conversions, destination, repeats = distant or ((), (), False)
    converted = tuple((tuple(old), tuple(new)) for old, new in conversions)
    return Effect(ahead, right, turn, written, converted, tuple(destination), repeats)


def transitions_from_tree(tree: Tree, ids: Ints) -> Iterator[LocalTransition]:
    """`ids` gives each saved cell's id now."""
    effects = [_effect(*saved) for saved in tree["effects"]]
    columns = (each.tolist() for each in (ids[tree["contexts"]], tree["rows"], tree["rewards"]))
    censuses = iter(censuses_from_tree(tree["censuses"], ids) if "censuses" in tree else ())
    marks = tree.get("sequential", np.zeros(len(tree["rewards"]), bool)).tolist()
    for context, row, reward, sequential in zip(*columns, marks, strict=True):
        action, effect, episode, task, completes, met, terminated, flagged = row
        yield LocalTransition(
            (*context, next(censuses, NO_CENSUS)),
            action,
            effects[effect],
            episode,
            tree["tasks"][task],
            bool(completes),
            _TRUTHS[met],
            _TRUTHS[terminated],
            _TRUTHS[flagged],
            None if np.isnan(reward) else reward,
            sequential,
        )
