"""`invmdp bench`: time each feature beside its peer."""

import platform
import secrets
from dataclasses import dataclass

from ...runs.run import Run
from ..case_runner import CaseOptions, run_cases


@dataclass(frozen=True, kw_only=True)
class Options(CaseOptions):
    seed: int | None = None
    """The first seed of the inputs. By default it is fresh, and the summary gives it."""


def execute(options: Options, run: Run) -> None:
    from ...benchmarks import CASES

    seed = secrets.randbelow(10**6) if options.seed is None else options.seed
    run.report({"seed": seed, "machine": platform.machine()})
    run_cases(CASES, options, seed, run)
