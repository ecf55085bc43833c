"""Teaching a local model its goal from episodes that were recorded without actions."""

from collections.abc import Sequence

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
    episodes = [[model.perceive(frames[0])]]
    for frame in frames[1:]:
        if (percept := _sequel(model, episodes[-1][-1], frame)) is None:
            episodes.append([model.perceive(frame)])
        else:
            episodes[-1].append(percept)
    return episodes


def _sequel(model: LocalInverseModel, before: Percept, frame: Observation) -> Percept | None:
    """The percept after an action that the rules expect to do this, or else after any."""
    possible = None
    for action in range(model.n_actions):
        after = model.perceive.after(before, action, frame)
        if not after.follows(before):
            continue
        moved, changed = model.distant.reach(earlier := after.since(before), after)
        if max(moved, changed * model.closed) > model.radius:
            continue
        expected = model.actions.expected(earlier.context(), action)
        if model.effect_of(earlier, action, after) in expected:
            return after
        possible = possible or after
    return possible
