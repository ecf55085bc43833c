"""What `invmdp reproduce` and `invmdp bench` share: choosing cases, and running them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...contracts.errors import InvmdpError
from ...contracts.settings import Count
from ..cases import Case
from ..runs.run import Run
from .options import RunOptions


@dataclass(frozen=True, kw_only=True)
class CaseOptions(RunOptions):
    cases: list[str] = field(default_factory=list)
    """Run only these cases."""
    repeats: Count | None = None
    """How many seeds each case uses, in place of its own number."""


def run_cases(cases: Mapping[str, Case], options: CaseOptions, first_seed: int, run: Run) -> None:
    """Run the chosen cases, or all, and put each one's rows in a table and in the summary."""
    if unknown := [name for name in options.cases if name not in cases]:
        raise InvmdpError(f"unknown case {unknown[0]!r}; choose from {', '.join(cases)}")

    def seeds(usual: int) -> Sequence[int]:
        return range(first_seed, first_seed + (options.repeats or usual))

    for name in options.cases or cases:
        began, rows = time.monotonic(), []
        try:
            for row in cases[name](run, seeds):
                rows.append(row)
                run.report({name: rows})
        except ModuleNotFoundError as error:
            raise InvmdpError(f"{name} needs {error.name}; install invmdp's dev extra") from error
        run.table(f"{name} ({time.monotonic() - began:.0f} s)", rows)
