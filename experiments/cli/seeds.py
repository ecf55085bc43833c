"""`--seeds`: one run for each seed, through submitit, and their summary."""

import os
import re
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...storage.atomic import write_text
from ..runs.config import CONFIG_FILE, config_text, read_config
from ..runs.folders import is_finished, read_summary
from ..runs.intervals import intervals
from ..runs.run import Run
from ..runs.tracking import saved_state
from .interrupts import interrupt_on
from .options import EnvOptions

if TYPE_CHECKING:
    import submitit

Launch: TypeAlias = Callable[[str, Sequence[str]], None]
"""Runs a command, given its name and its arguments."""

MAX_SEEDS = 10_000
_MINUTES = {"local": 365 * 24 * 60, "slurm": 24 * 60}
"""submitit's own default would end a job after a few minutes."""
_POLL_SECONDS = 0.2
"""Short beside the seconds that a job takes to start."""
_OWN_WANDB = ("WANDB_RUN_ID", "WANDB_SWEEP_ID", "WANDB_SWEEP_PARAM_PATH", "WANDB_SERVICE")
"""Inherited from a sweep or the parent, these would make every seed write to one wandb run."""
_FAN_OUT = ("seeds", "cluster", "cluster_settings")
_SUCCESSES = ("success_rate", "goal_reached")
"""A seed that lacks one of these, where others have it, has seen no success and counts as 0."""


@dataclass(frozen=True)
class SeedJob:
    """One seed's run. Called again, as after a preemption, it resumes."""

    launch: Launch
    seed: int
    command: str
    config: Path
    folder: Path
    wandb: Tree
    """The mode, project and group of the run that fans out, if it has any."""

    def is_done(self) -> bool:
        """Whether it has finished with the options that it would be given now."""
        wanted = read_config(self.config) | {"seed": self.seed}
        return is_finished(self.folder) and wanted.items() <= read_config(self.folder).items()

    def __call__(self) -> str | None:
        """Why the seed failed, if it did."""
        interrupt_on(signal.SIGINT)
        for name in _OWN_WANDB:
            os.environ.pop(name, None)
        place = "--resume" if (self.folder / CONFIG_FILE).exists() else "--out"
        arguments = [f"--config={self.config}", f"--seed={self.seed}", f"{place}={self.folder}"]
        if self.wandb:
            os.environ.update(
                WANDB_RUN_GROUP=self.wandb["group"], WANDB_PROJECT=self.wandb["project"]
            )
            arguments.append(f"--wandb={self.wandb['mode']}")
        try:
            self.launch(self.command, arguments)
        except InvmdpError as error:
            return " ".join(str(error).split())
        return None

    def checkpoint(self) -> "submitit.helpers.DelayedSubmission":
        """submitit asks this for the job to queue in place of one that ran out of time."""
        import submitit

        return submitit.helpers.DelayedSubmission(self)


def fan_out(options: EnvOptions, config: Tree, run: Run, launch: Launch) -> None:
    """Run each seed in `seed-N` inside the run's folder. A failed seed does not stop the rest."""
    seeds, folder = read_seeds(options.seeds, config.get("seed", 0)), run.folder.resolve()
    options.make_env()  # A misspelled env is refused once, here, and not in every job.
    executor, at_once = _executor(options, folder / "jobs")
    if options.cluster == "local":
        threads = max(1, (os.cpu_count() or 1) // min(at_once, len(seeds)))
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    shared = folder / "jobs" / CONFIG_FILE
    write_text(shared, config_text({k: v for k, v in config.items() if k not in _FAN_OUT}))
    wandb = saved_state(folder)
    work = [
        SeedJob(launch, s, config["command"], shared, folder / f"seed-{s}", wandb) for s in seeds
    ]
    left = [each for each in work if not each.is_done()]
    run.say(f"Running the seeds {', '.join(str(each.seed) for each in left) or '(none left)'}.")
    try:
        errors = _run_all(executor, left, at_once, run)
    finally:
        for message in folder.glob("jobs/*.pkl"):
            message.unlink(missing_ok=True)
    outcomes = [_outcome(each, errors.get(each.seed)) for each in work]
    report_means(outcomes, run)
    if failed := [outcome for outcome in outcomes if "error" in outcome]:
        raise InvmdpError(
            f"{len(failed)} of {len(outcomes)} seeds failed, and --resume {run.folder} tries only "
            f"those again. Seed {failed[0]['seed']}: {failed[0]['error']}"
        )


def read_seeds(words: Sequence[str], first: int) -> list[int]:
    """`0 1 2`, `0,1,2`, `0-2` or `[7]`. A lone number is a count of seeds from `first` on."""
    text = " ".join(words).strip()
    parts = re.split(r"[\s,]+", text.strip("[], "))
    if re.fullmatch(r"\d{1,9}", text) and int(text):
        parts = [f"{first}-{first + int(parts[0]) - 1}"]
    seeds: list[int] = []
    for part in parts:
        ends = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", part)
        if not ends or not (span := range(int(ends[1]), int(ends[2] or ends[1]) + 1)):
            raise InvmdpError(f"cannot read the seeds {part!r}; write 0 1 2, or 0-2, or a count")
        if len(seeds) + len(span) > MAX_SEEDS:
            raise InvmdpError(f"--seeds is past the limit of {MAX_SEEDS:,} seeds; ask for fewer")
        seeds += span
    return list(dict.fromkeys(seeds))


def _executor(options: EnvOptions, folder: Path) -> "tuple[submitit.Executor, int]":
    """The executor, and how many jobs it may run at once."""
    cluster, settings = options.cluster, dict(options.cluster_settings)
    if cluster not in _MINUTES:
        raise InvmdpError(f"--cluster must be local or slurm, not {cluster!r}")
    cores = os.cpu_count() or 1
    at_once = settings.pop("jobs", cores if cluster == "local" else MAX_SEEDS)
    if not isinstance(at_once, int) or at_once < 1:
        raise InvmdpError(f"jobs must be a whole number of at least 1, not {at_once!r}")
    try:
        import submitit

        executor = submitit.AutoExecutor(folder, cluster=cluster)
        executor.update_parameters(
            **{"name": "invmdp", "timeout_min": _MINUTES[cluster]} | settings
        )
    except ImportError as error:
        raise InvmdpError("--seeds needs submitit; install invmdp's cluster extra") from error
    except (NameError, ValueError, RuntimeError, AssertionError) as error:
        if folder.exists() and not any(folder.iterdir()):
            folder.rmdir()
        raise InvmdpError(f"submitit cannot use --cluster {cluster} so: {error}") from error
    return executor, at_once


def _run_all(
    executor: "submitit.Executor", work: Sequence[SeedJob], at_once: int, run: Run
) -> dict[int, str | None]:
    """Each seed's error, or `None`. A job that the cluster refuses fails alone."""
    from submitit.core.utils import FailedJobError, FailedSubmissionError

    errors: dict[int, str | None] = {}
    running: dict[int, submitit.Job[Any]] = {}
    waiting = list(work)
    try:
        while running or waiting:
            while waiting and len(running) < at_once:
                each = waiting.pop(0)
                try:
                    running[each.seed] = _submit(executor, each)
                except (FailedJobError, FailedSubmissionError) as error:
                    errors[each.seed] = f"the cluster refused the job: {error}"
            time.sleep(_POLL_SECONDS)
            for seed in [seed for seed, job in running.items() if job.done()]:
                errors[seed] = _error_of(running.pop(seed))
            run.progress("seeds", len(errors), len(work))
    finally:
        for job in running.values():
            job.cancel(check=False)
    return errors


def _submit(executor: "submitit.Executor", work: SeedJob) -> "submitit.Job[Any]":
    """A local job's controller inherits stderr, and would print a traceback there at Ctrl-C."""
    terminal = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        return executor.submit(work)
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


def _error_of(job: "submitit.Job[Any]") -> str | None:
    """What an ended job returned. One that crashed has the last line of its log."""
    from submitit.core.utils import UncompletedJobError

    if job.paths.result_pickle.exists():
        with suppress(UncompletedJobError):
            error: str | None = job.result()
            return error
    log = (job.stderr() or "").strip().splitlines()
    return log[-1] if log else f"it was killed; see {job.paths.stdout}"


def _outcome(work: SeedJob, error: str | None) -> Tree:
    """A job that failed early may leave the summary of an earlier sitting, which is no success."""
    summary = {"seed": work.seed} | read_summary(work.folder)
    return summary if work.is_done() else summary | {"error": error or "it did not finish"}


def report_means(outcomes: list[Tree], run: Run) -> None:
    """A mean that would leave a seed out is `None`; its interval names the seeds that it lacks."""
    failed = [outcome for outcome in outcomes if "error" in outcome]
    zeros = {name: 0.0 for name in _SUCCESSES if any(name in each for each in outcomes)}
    found = intervals({each["seed"]: zeros | each for each in outcomes})
    found.pop("seed", None)
    partial = [name for name, interval in found.items() if interval["missing_seeds"]]
    run.report({name: None if name in partial else found[name]["mean"] for name in found})
    run.report({"failed_seeds": [o["seed"] for o in failed], "intervals": found, "runs": outcomes})
    if found:
        rows = [{"measure": name, **interval} for name, interval in found.items()]
        run.table("Means over seeds, with 95% confidence intervals", rows)
    if partial:
        run.note(f"Some seeds have no {', '.join(partial)}, so there is no mean over all seeds.")
