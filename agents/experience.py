"""`collect_experience`: transitions to save and to learn from later."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..contracts.errors import InvmdpError
from ..contracts.limits import check_memory
from ..contracts.monitor import Monitor
from ..contracts.settings import Count, NonNegative, Settings
from ..envs.recorder import Recorder, uniform_chunks
from ..envs.source import DataLike, EnvLike, Source
from ..envs.spaces import discrete_actions
from ..envs.transitions import Transitions
from ..models.abstraction.identity import identity_for
from ..models.inverse.transition_counts import TransitionCounts
from ..planners.exploration.frontier import Aim
from ..planners.exploration.running_counts import RunningCounts
from ..planners.exploration.tabular import DEFAULT_BUDGET, PlannedExplorer
from .identity import state_table
from .settings import ExplorationName

UNIFORM_STEPS = 100_000


@dataclass(frozen=True, kw_only=True)
class CollectSettings(Settings):
    seed: NonNegative = 0
    """Seeds the env and the actions."""
    steps: Count | None = None
    """The environment steps to take. By default, uniform exploration takes 100,000."""
    exploration: ExplorationName = "uniform"
    """uniform: take random actions. planned: head for what is untried, until nothing is."""


def collect_experience(
    env: EnvLike | None = None,
    *,
    data: DataLike | Sequence[DataLike] | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> Transitions:
    """Step an env and keep what happened, for `data=` or `save_transitions`.

    Args:
        data: Saved experience to put first. The env is then stepped only if `steps` is given.
        **settings: Those of `CollectSettings`: `seed`, `steps` and `exploration`.
    """
    chunks: list[Transitions] = []
    source = Source.of(env, data)
    explore(source, CollectSettings.of(settings), monitor or Monitor(), chunks.append)
    return after_data(source, chunks)


def explore(
    source: Source, settings: CollectSettings, monitor: Monitor, keep: Callable[[Transitions], None]
) -> None:
    """Hand each stretch of experience to `keep`, so that an interruption loses only the last."""
    planned = settings.exploration == "planned"
    if not (budget := source.budget(settings.steps, DEFAULT_BUDGET if planned else UNIFORM_STEPS)):
        return
    if source.env.observation_space != source.observation_space:
        raise InvmdpError("the data is of a grid of another size; collect into a file of its own")
    if planned:
        _explore_by_planning(source, settings, budget, monitor, keep)
        return
    steps = 0
    for chunk in uniform_chunks(source.env, budget, settings.seed):
        keep(chunk)
        steps += len(chunk)
        monitor.progress("collect", steps, budget)
        monitor.log(
            {"collect/env_steps": steps, "collect/mean_reward": float(chunk.rewards.mean())}
        )


def after_data(source: Source, chunks: Sequence[Transitions]) -> Transitions:
    """The source's saved experience, followed by what was newly collected."""
    parts = [] if source.data is None else [source.data]
    if not (parts := parts + ([Transitions.chain(chunks)] if chunks else [])):
        raise InvmdpError("nothing was collected; allow more `steps`")
    return Transitions.join(parts)


def _explore_by_planning(
    source: Source,
    settings: CollectSettings,
    budget: int,
    monitor: Monitor,
    keep: Callable[[Transitions], None],
) -> None:
    identity = identity_for(source.observation_space, source.action_space)
    nothing = np.zeros(0, np.int64)
    known = (
        Transitions.of(nothing, nothing, nothing)
        if source.data is None
        else source.data.encoded(identity.add)
    )
    counts = TransitionCounts.of(
        known, identity.n_states, len(discrete_actions(source.action_space))
    )
    recorder = Recorder(source.env, identity.add_one, settings.seed, budget)
    try:
        running = RunningCounts(recorder, state_table(identity), counts)
        whole_budget = settings.steps is not None
        recorder.explore(PlannedExplorer(running, monitor, whole_budget, Aim(cover=True)))
    finally:
        rows = identity.examples()
        check_memory(2 * recorder.steps * rows[:1].nbytes, "the experience", "allow fewer `steps`")
        keep(recorder.transitions().encoded(rows.__getitem__))
