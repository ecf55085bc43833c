"""Gathering experience whose states are what the agent controls."""

from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np

from ..contracts.arrays import Array, Ints
from ..contracts.errors import InvmdpError
from ..envs.source import DataLike, EnvLike, Source
from ..envs.spaces import discrete_actions
from ..envs.transitions import Transitions
from ..envs.uniform import Uniform
from ..models.abstraction.exbmdp.candidate import Candidate
from ..models.abstraction.exbmdp.check import EncoderCheck
from ..models.abstraction.exbmdp.controlled_states import ControlledStates
from ..models.abstraction.exbmdp.frames import FrameTransitions, number_frames
from ..models.abstraction.exbmdp.learner import MIN_STEPS, StateLearner
from ..models.abstraction.exbmdp.scores import FAULTY_SHARE
from ..models.abstraction.exbmdp.settings import ExbmdpSettings
from ..models.inverse.evidence import FAULTY_STATES
from ..models.inverse.transition_counts import TransitionCounts
from ..planners.exploration.latent import FrameRecorder, LatentExplorer
from .gathering import Gathered, Request

DEFAULT_BUDGET = 30_000
"""A ceiling: planned exploration ends sooner once the model is settled."""

restore = ControlledStates.from_tree


def gather(request: Request) -> Gathered:
    """Learn the encoder from the data and from any steps allowed, and count over its states."""
    source, settings = request.source, request.settings
    k = len(discrete_actions(source.action_space))
    learner = StateLearner(
        source.observation_space,
        source.action_space,
        ExbmdpSettings.of(settings.abstraction_settings),
        settings.seed,
        request.monitor,
        settings.trainer,
    )
    frames, numbered, candidate, env_steps = _experience(request, learner)
    steps = FrameTransitions.of(numbered, k)
    states, labels = learner.finish(frames, steps, candidate)
    check = states.check
    if check.verdict == "uncontrolled":
        request.monitor.note(f"In {len(steps):,} steps, {check.reason}.")
    counts = TransitionCounts.of(numbered.encoded(labels.__getitem__), states.n_states, k)
    report = {"method": states.method, "encoder": states.encoder.kind, **asdict(check)}
    if check.verdict == "uncontrolled" and check.network_gain is not None:
        # A network that never left chance proves too little for a certain plan.
        return Gathered(states, counts, env_steps, report=report, state_doubt=FAULTY_SHARE)
    if check.passed:
        return Gathered(states, counts, env_steps, report=report, state_doubt=check.misread)
    obstacle = f"the encoder is {check.verdict}: {check.reason}; {_remedy(states)}"
    if check.failed or states.n_states == 1:
        report["failure"] = obstacle
    doubt = FAULTY_STATES if check.failed else FAULTY_SHARE
    return Gathered(states, counts, env_steps, report=report, obstacle=obstacle, state_doubt=doubt)


def check_encoder(
    encode: Callable[[Array], Ints], data: DataLike, env: EnvLike | None = None
) -> EncoderCheck:
    """Check any encoder, with no true state, on experience that it was not trained on.

    Args:
        encode: A batch of observations, as the data holds them → a whole number for each.
        env: Gives the spaces, where the data does not.
    """
    source = Source.of(env, data)
    assert source.data is not None
    _require_steps(int(source.data.labelled.sum()))
    frames, numbered = number_frames(source.data.with_successors())
    labels = np.asarray(encode(frames))
    if labels.shape != (len(frames),):
        raise InvmdpError(f"encode gave the shape {labels.shape}; give one state for each frame")
    steps = FrameTransitions.of(numbered, len(discrete_actions(source.action_space)))
    learner = StateLearner(source.observation_space, source.action_space)
    return learner.check_states(frames, steps, np.unique(labels, return_inverse=True)[1])


def _require_steps(usable: int) -> None:
    if usable < MIN_STEPS:
        raise InvmdpError(
            f"exbmdp needs at least {MIN_STEPS} steps with known actions, not {usable}; "
            "allow more `steps`, or give more `data`"
        )


def _experience(
    request: Request, learner: StateLearner
) -> tuple[Array, Transitions, Candidate | None, int]:
    """Frames, the transitions between them, any encoder made on the way, and the steps spent."""
    source, settings = request.source, request.settings
    budget = source.budget(settings.steps, DEFAULT_BUDGET)
    _require_steps(budget + (0 if source.data is None else int(source.data.labelled.sum())))
    if source.data is not None and not budget:
        return *number_frames(source.data.with_successors()), None, 0
    recorder, candidate = FrameRecorder(source, settings.seed, budget), None
    if settings.exploration == "uniform":
        recorder.explore(Uniform(source.action_space, budget))
    else:
        aim = replace(request.aim, cover=request.aim.cover or request.is_goal is not None)
        explorer = LatentExplorer(recorder, learner, aim, whole_budget=settings.steps is not None)
        recorder.explore(explorer)
        candidate = explorer.candidate
    return recorder.frames, recorder.numbered(), candidate, recorder.steps


def _remedy(states: ControlledStates) -> str:
    more = "allow more `steps`, or give more `data` from a policy that ignores the distractors"
    if not states.check.failed or states.encoder.kind == "table" or states.codec.dtype.kind != "f":
        return more
    return (
        "if actions move something continuous, such as a position or a speed, no number of steps "
        f"will do: exbmdp needs finitely many controlled states. Otherwise {more}"
    )
