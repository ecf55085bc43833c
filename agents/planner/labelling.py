"""`label_experience`: from a recording with no actions to experience that learners can read."""

from dataclasses import dataclass, replace

import numpy as np

from ...contracts.arrays import Array, Bools
from ...contracts.limits import check_memory
from ...envs.codec import Codec
from ...envs.data.files import DataLike
from ...envs.data.recordings import load_frames
from ...envs.spaces import Space, discrete_actions
from ...envs.transitions import Transitions
from ...models.inference.labels import Labels, checked_gap
from .agent import PlannerAgent


@dataclass(frozen=True)
class LabelledRecording:
    labels: Labels
    """One row for each gap of the recording, as `agent.label` gives them."""
    experience: Transitions
    """One row for each step, for `data=` or for behaviour cloning."""
    recorded: Transitions
    """The gaps as they were read, with any actions that the file had."""
    spaces: tuple[Space, Space]


def label_experience(agent: PlannerAgent, data: DataLike, gap: int = 1) -> LabelledRecording:
    """Label a recording whose frames are `gap` steps apart, and fill in the frames it skipped.

    Args:
        data: A file or arrays with `observations`. Episode flags, rewards and `next_observations`
            are used if they are there. At a gap of 1, actions that it already has are kept.
    """
    gap, navigator = checked_gap(gap), agent.navigator
    own_space, action_space = navigator.spaces
    recorded, space, flagged = load_frames(
        data, own_space, action_space, any_size=agent.world is None
    )
    size = 3 * gap * recorded.observations.nbytes
    check_memory(size, "the labelled experience", "label it in parts")
    # Each frame stands once: a row's successor is inserted only where the next row lacks it.
    linked, codec = recorded.linked(), Codec(space)
    breaks = np.flatnonzero(~linked)
    frames = np.insert(recorded.observations, breaks + 1, recorded.next_observations[breaks], 0)
    firsts = np.arange(len(recorded)) + np.cumsum(~linked) - ~linked
    observations = frames if space == own_space else list(map(codec.observation, frames))
    labels = navigator.label(observations, gap, firsts, codec)
    # A row that runs on from an episode's end is a reset. So may be the row that was cut short.
    resets = ~recorded.has_successor() | (recorded.truncated & ~recorded.terminated & linked)
    ended = recorded.has_successor() & (recorded.truncated | labels.terminated)
    ended |= recorded.has_successor() & recorded.terminated & labels.labelled
    resets |= np.roll(ended & linked, 1) | (recorded.terminated & linked & ~labels.labelled)
    labels.erase(resets)
    experience = _steps(recorded, labels, resets, flagged)
    labels = replace(labels, actions=labels.actions + discrete_actions(action_space).start)
    return LabelledRecording(labels, experience, recorded, (space, action_space))


def _steps(recorded: Transitions, labels: Labels, resets: Bools, flagged: bool) -> Transitions:
    """A gap with no label is kept, unlabelled, only if it is known to be one step and no reset."""
    gap = labels.actions.shape[1]
    given = recorded.labelled & (gap == 1)
    kept = ~resets & (labels.labelled | given | (gap == 1 and flagged))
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
        inferred=each_step(~given | recorded.is_inferred()),
    )
