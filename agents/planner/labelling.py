"""`label_experience`: from a recording with no actions to experience that learners can read."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...contracts.arrays import Array, Bools, Ints, Observation
from ...contracts.limits import check_memory
from ...envs.codec import Codec
from ...envs.data.episodes import ends_that_run_on, following
from ...envs.data.files import DataLike
from ...envs.data.moves import mostly
from ...envs.data.recordings import RecordedGaps, load_frames
from ...envs.spaces import Space, discrete_actions
from ...envs.transitions import Transitions
from ...models.inference.endings import FAILS, GOES_ON, NO_FRAME, SUCCEEDS, TERMINATES, UNTOLD
from ...models.inference.labels import Gaps, Labels, checked_gap
from .agent import PlannerAgent
from .navigator import Navigator

_JUDGED_GAPS = 200
"""Where a recorder puts its flags shows in this many episodes."""


@dataclass(frozen=True)
class LabelledRecording:
    labels: Labels
    """One row for each gap of the recording, with actions as the env takes them."""
    experience: Transitions
    """One row for each step, for `data=` or for behaviour cloning. Its actions count from 0."""
    recorded: Transitions
    """The gaps as they were read, with any actions that the file had."""
    spaces: tuple[Space, Space]


def label_experience(
    agent: PlannerAgent, data: DataLike | list[Observation] | Array, gap: int = 1
) -> LabelledRecording:
    """Label a recording whose frames are `gap` steps apart, and fill in the frames it skipped.

    Args:
        data: The frames, or a file or arrays with `observations`. Episode flags, rewards and
            `next_observations` are used if they are there. At a gap of 1, its actions are kept.
    """
    gap, navigator = checked_gap(gap), agent.navigator
    action_space, terminates = navigator.spaces[1], partial(_terminates, navigator, gap)
    given = {"observations": data} if isinstance(data, list | np.ndarray) else data
    read = load_frames(given, navigator.spaces, agent.world is None, terminates)
    size = 3 * gap * read.rows.observations.nbytes
    check_memory(size, "the labelled experience", "label it in parts")
    labels, resets = _labelled_as_told(navigator, read, gap), read.resets
    if "terminated" not in read.columns:
        foreseen = replace(read.rows, terminated=labels.terminated & ~resets)
        resets = resets | following(
            ends_that_run_on(foreseen) & foreseen.terminated & foreseen.linked()
        )
    # With no final frame, a longer gap may have ended after any of its steps.
    left_out = resets | (~read.rows.has_successor() & (gap > 1))
    labels.erase(left_out)
    experience = _steps(read.rows, labels, left_out, "truncated" in read.columns)
    labels = replace(labels, actions=labels.actions + discrete_actions(action_space).start)
    return LabelledRecording(labels, experience, read.rows, (read.space, action_space))


def _labelled_as_told(navigator: Navigator, read: RecordedGaps, gap: int) -> Labels:
    """A label must terminate just where its row does. A reward or a success flag says how."""
    rows, ended = read.rows, read.rows.terminated
    endings = np.where(ended, TERMINATES, GOES_ON if "terminated" in read.columns else UNTOLD)
    if rows.success is not None:
        endings[ended] = np.where(rows.success[ended], SUCCEEDS, FAILS)
    elif "rewards" in read.columns and ended.any():
        shown = _observations(navigator, rows.observations[ended], read.space)
        paid = navigator.paid_as_success(shown, rows.rewards[ended])
        endings[ended] = np.where(paid, SUCCEEDS, FAILS)
    labels = _labelled(navigator, rows, read.space, gap, endings + NO_FRAME * ~rows.has_successor())
    # The rewards may be those of another task, so the frames overrule them.
    again = np.flatnonzero(
        ended & (endings != TERMINATES) & rows.has_successor() & ~labels.labelled
    )
    if len(again):
        labels.put(again, _labelled(navigator, rows[again], read.space, gap, TERMINATES))
    return labels


def _terminates(navigator: Navigator, gap: int, rows: Transitions, space: Space) -> bool | None:
    """Whether most of these gaps can be terminations, of those that the model can judge."""
    rows = rows[:_JUDGED_GAPS]
    as_ends = _labelled(navigator, rows, space, gap, TERMINATES)
    as_steps = _labelled(navigator, rows, space, gap, GOES_ON)
    # A network labels either without telling them apart.
    judged = as_ends.terminated | (as_steps.labelled & ~as_ends.labelled)
    return mostly(as_ends.terminated[judged]) if judged.any() else None


def _labelled(
    navigator: Navigator, rows: Transitions, space: Space, gap: int, endings: Ints | int
) -> Labels:
    # Each frame stands once: a row's successor is inserted only where the next row lacks it.
    apart = ~rows.linked()
    frames = np.insert(
        rows.observations, np.flatnonzero(apart) + 1, rows.next_observations[apart], 0
    )
    firsts = np.arange(len(rows)) + np.cumsum(apart) - apart
    gaps = Gaps(gap, firsts, np.broadcast_to(endings, len(rows)))
    return navigator.label(_observations(navigator, frames, space), gaps, Codec(space))


def _observations(navigator: Navigator, rows: Array, space: Space) -> Array | list[Observation]:
    """The navigator reads rows of its own space only."""
    return rows if space == navigator.spaces[0] else list(map(Codec(space).observation, rows))


def _steps(recorded: Transitions, labels: Labels, left_out: Bools, flagged: bool) -> Transitions:
    """A gap with no label is kept, unlabelled, only if it is known to be one step and no reset."""
    gap = labels.actions.shape[1]
    given = recorded.labelled & (gap == 1)
    no_reset = recorded.terminated | flagged
    kept = ~left_out & (labels.labelled | given | (no_reset & (gap == 1)))
    terminated = recorded.terminated | labels.terminated
    truncated = recorded.truncated | (np.append(~kept[1:], False) & ~terminated)
    ends = (recorded.observations[:, None], recorded.next_observations[:, None])
    frames = np.concatenate([ends[0], labels.between, ends[1]], axis=1)[kept]

    def each_step(column: Array) -> Array:
        return np.repeat(column[kept], gap)

    def last_step(column: Array) -> Array:
        return np.pad(column[kept, None], ((0, 0), (gap - 1, 0))).ravel()

    actions = np.where(given[:, None], recorded.actions[:, None], labels.actions.clip(0))
    return Transitions(
        frames[:, :-1].reshape(-1, *frames.shape[2:]),
        actions[kept].ravel(),
        frames[:, 1:].reshape(-1, *frames.shape[2:]),
        last_step(recorded.rewards),
        last_step(terminated),
        last_step(truncated),
        labelled=each_step(given | labels.labelled),
        success=None if recorded.success is None else last_step(recorded.success),
        successor_known=None if (known := each_step(recorded.has_successor())).all() else known,
        inferred=each_step(~given | recorded.is_inferred()),
    )
