"""`invmdp infer`: dynamics and a uniqueness verdict from inverse models."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np

from ....contracts.arrays import Array
from ....contracts.errors import InvmdpError
from ....models.inference.identify import Inference, infer_dynamics
from ....models.inverse.two_step import learn_inverse_models
from ....storage.archives import read_npz
from ....storage.atomic import atomic_write
from ...pictures.inference import draw_inference
from ...runs.run import Run
from ..options import POSITIONAL, RunOptions

_NAMES = ("inverse", "policy", "inverse2", "successors", "counts", "counts2")
_QUESTIONS = {
    "i": ("the dynamics", "one step"),
    "ii": ("the dynamics", "two-step sequences"),
    "iii": ("longer sequences", "one step"),
    "iv": ("longer sequences", "two-step sequences"),
    "v": ("first of two actions", "one step"),
    "vi": ("first of three actions", "first of two actions"),
}


@dataclass(frozen=True, kw_only=True)
class Options(RunOptions):
    file: str | None = field(default=None, metadata=POSITIONAL)
    """An .npz with inverse[a, s, s'], and optionally policy[s, a] and inverse2."""
    tolerance: float = 0.0
    """The absolute error of the probabilities, if it is more than their digits show."""
    exact: bool = False
    """Take the numbers as they stand, even if they look rounded or sampled."""
    seed: int = 0
    """Seeds restarts, the search for a second solution, and the neural model."""
    data: list[str] = field(default_factory=list)
    """Files of saved experience to learn the inverse models from, in place of the file."""
    model: str = "counts"
    """How to learn them from --data: counts or neural."""
    first_only: bool = False
    """Learn only the first of two actions from --data."""
    trainer: dict[str, Any] = field(default_factory=dict)
    """Options for Lightning's Trainer, for the neural model."""


def execute(options: Options, run: Run) -> None:
    arguments, saved = _gather(options, run)
    result = infer_dynamics(
        **arguments, tolerance=options.tolerance, exact=options.exact, seed=options.seed
    )
    with atomic_write(run.folder / "dynamics.npz") as file:
        np.savez(file, allow_pickle=False, **saved, **_arrays(result))
    if arguments.get("policy") is None:
        run.note("no policy is given, so it is inferred too, and the verdict covers it")
    if untried := int(np.isnan(result.transition[:, :, 0]).sum()):
        run.note(f"{untried:,} rows of transition are NaN: the action is never taken in that state")
    _report(result, run)
    run.picture("dynamics", draw_inference(result))


def _gather(options: Options, run: Run) -> tuple[dict[str, Any], dict[str, Array]]:
    """The arguments of `infer_dynamics`, and what else to save with its result."""
    if options.file is not None and not options.data:
        if options.model != "counts" or options.first_only or options.trainer:
            raise InvmdpError("--model, --first-only and --trainer need --data; leave them out")
        return _arguments(options.file, run), {}
    if not options.data or options.file is not None:
        raise InvmdpError("give either an .npz file of inverse models, or --data with experience")
    learned = learn_inverse_models(
        options.data,
        model=options.model,
        first_only=options.first_only,
        seed=options.seed,
        monitor=run,
        trainer=options.trainer,
    )
    return learned.arguments(), {"observations": learned.observations}


def _arguments(path: str, run: Run) -> dict[str, Any]:
    arrays = read_npz(path)
    if "inverse" not in arrays:
        remedy = "pass experience as --data" if "actions" in arrays else "save it as inverse=array"
        raise InvmdpError(f"{path} has no array 'inverse', only {sorted(arrays)}; {remedy}")
    arguments: dict[str, Any] = {"longer": {}, "counts": {}}
    for name, array in arrays.items():
        if name in ("inverse", "policy", "successors"):
            arguments[name] = array
        elif match := re.fullmatch(r"(inverse|counts)([0-9]{0,3})", name):
            arguments["longer" if match[1] == "inverse" else "counts"][int(match[2] or 1)] = array
        elif meant := get_close_matches(name.lower(), set(_NAMES) - set(arrays), 1, 0.8):
            raise InvmdpError(f"{path} has an array {name!r}; name it {meant[0]!r}, or remove it")
        else:
            run.note(f"the array {name!r} is not used")
    return arguments


def _arrays(result: Inference) -> dict[str, Array]:
    arrays: dict[str, Array] = {"transition": result.transition, "policy": result.policy}
    if result.alternative is not None:
        arrays["alternative_transition"] = result.alternative.transition
        arrays["alternative_policy"] = result.alternative.policy
    for number, answer in result.answers.items():
        if answer.witnesses is not None:
            arrays[f"{number}_transitions"] = np.stack([w.transition for w in answer.witnesses])
            arrays[f"{number}_policies"] = np.stack([w.policy for w in answer.witnesses])
    return arrays


def _report(result: Inference, run: Run) -> None:
    rows = [
        {
            "question": number,
            "asks_for": _QUESTIONS[number][0],
            "from": _QUESTIONS[number][1],
            "verdict": str(answer.verdict),
            "dimension": "" if answer.dimension is None else answer.dimension,
        }
        for number, answer in result.answers.items()
    ]
    run.table("The questions of Hutter and Hansen", rows)
    run.log({"inference/residual": result.residual})
    run.report(
        {
            "verdict": str(result.verdict),
            "dimension": result.dimension,
            "residual": result.residual,
            "method": result.method,
            "reason": result.reason,
            "states": result.policy.shape[0],
            "actions": result.policy.shape[1],
            "questions": {number: str(verdict) for number, verdict in result.questions.items()},
            "reasons": {number: answer.reason for number, answer in result.answers.items()},
        }
    )
