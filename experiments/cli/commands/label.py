"""`invmdp label`: the actions behind a recording that has none."""

from dataclasses import dataclass, field

from ....agents.loading import load_as
from ....agents.planner.agent import PlannerAgent
from ....agents.planner.labelling import LabelledRecording, label_experience
from ....contracts.errors import InvmdpError
from ....envs.data import npz
from ....envs.data.files import EXPERIENCE_FILE
from ....envs.grid_formats import observed
from ....envs.spaces import discrete_actions
from ....storage.archives import write_npz
from ...runs.run import Run
from ..options import POSITIONAL, RunOptions

LABELS_FILE = "labels.npz"


@dataclass(frozen=True, kw_only=True)
class Options(RunOptions):
    file: str | None = field(default=None, metadata=POSITIONAL)
    """The recording: an .npz or HDF5 file with observations, a `collect` run or Minari data."""
    start_from: str | None = None
    """The `plan` run whose model names the actions."""
    gap: int = 1
    """The steps from each frame to the next."""


def execute(options: Options, run: Run) -> None:
    if options.file is None or options.start_from is None:
        raise InvmdpError("name a recording and a model, as in `invmdp label FILE --from RUN`")
    if (agent := load_as(PlannerAgent, options.start_from)) is None:
        raise InvmdpError(f"{options.start_from} holds no planner; give the folder of a `plan` run")
    result = label_experience(agent, options.file, options.gap)
    labels = result.labels
    run.report({"observation": observed(result.spaces[0])})
    run.report({"gaps": len(labels.labelled), "labelled": int(labels.labelled.sum())})
    if not labels.labelled.any():
        raise InvmdpError(
            "the model explains none of the gaps; check `gap`, and that the run learned on the env "
            "of this recording"
        )
    columns = {name: vars(labels)[name] for name in ("actions", "probabilities", "labelled")}
    write_npz(run.folder / LABELS_FILE, columns)
    npz.write(path := run.folder / EXPERIENCE_FILE, result.experience, result.spaces)
    run.report({"transitions": len(result.experience), **_agreement(result)})
    run.say(f"The experience is in {path}")


def _agreement(result: LabelledRecording) -> dict[str, float]:
    """Where the recording has actions of its own, how often the first label is the same."""
    labels, recorded = result.labels, result.recorded
    if not (both := labels.labelled & recorded.labelled).any():
        return {}
    given = recorded.actions[both] + discrete_actions(result.spaces[1]).start
    return {"agreement_with_recorded_actions": float((labels.actions[both, 0] == given).mean())}
