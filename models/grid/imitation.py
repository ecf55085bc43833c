"""Teaching a local model its goal from episodes that were recorded without actions."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

from ...contracts.arrays import Observation
from ...contracts.errors import InvmdpError
from .demonstrations import Demonstrations
from .effects import Aftermath
from .model import LocalInverseModel
from .percept import Percept


def imitate(model: LocalInverseModel, recordings: Sequence[Sequence[Observation]]) -> None:
    """From now on, success is to end as these episodes do. The model must know the rules."""
    episodes: list[list[Aftermath]] = []
    for frames in recordings:
        for percepts in _episodes(model, frames):
            states = list(map(model.state_of, percepts))
            if len(states) == 1 and episodes:
                # A flag stood on the last step, and so one frame before its episode's end.
                episodes[-1] += states
            else:
                episodes.append(states)
    model.adopt(Demonstrations(episodes))
    if model.terminations.goal_of("") is None:
        raise InvmdpError(
            "nothing that the agent is on, holds or faces, and nothing gone or made, tells the "
            f"last frames of the {len(episodes)} `demonstrations` from the others; give only "
            "successful episodes of one task, each with its final frame"
        )


def _episodes(model: LocalInverseModel, frames: Sequence[Observation]) -> list[list[Percept]]:
    """Frames that no step could join are taken to have a reset between them."""
    perceive, grid, episodes = model.perceive, model.perceive.grid, list[list[Percept]]()
    # A format learns from each step that it follows, so guesses are tried on a copy.
    perceive.grid = deepcopy(grid)
    try:
        actions = list(_actions(model, frames))
    finally:
        perceive.grid = grid
    for action, frame in zip(actions, frames, strict=True):
        if action is None:
            episodes.append([perceive(frame)])
        else:
            episodes[-1].append(perceive.after(episodes[-1][-1], action, frame))
    return episodes


def _actions(model: LocalInverseModel, frames: Sequence[Observation]) -> Iterator[int | None]:
    """For each frame, an action that may have led to it; `None` if it begins an episode."""
    latest = None
    for frame in frames:
        action, latest = (latest and _sequel(model, latest, frame)) or (None, model.perceive(frame))
        yield action


def _sequel(
    model: LocalInverseModel, before: Percept, frame: Observation
) -> tuple[int, Percept] | None:
    """An action that the rules expect to do this, or else any that fits, and the percept after."""
    possible = None
    for action in range(model.n_actions):
        after = model.perceive.after(before, action, frame)
        placed = after.follows(before) if after.egocentric else after.frame is before.frame
        if not placed or not after.history.stepped:
            continue
        moved, changed = model.distant.reach(earlier := after.since(before), after)
        if max(moved, changed * model.closed) > model.radius:
            continue
        expected = model.actions.expected(earlier.context(), action)
        if model.effect_of(earlier, action, after) in expected:
            return action, after
        possible = possible or (action, after)
    return possible
