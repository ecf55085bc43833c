"""Named measurements, as `invmdp reproduce` and `invmdp bench` run them."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from ..contracts.errors import InvmdpError
from .run import Run

Row: TypeAlias = Mapping[str, object]
Seeds: TypeAlias = Callable[[int], Sequence[int]]
"""`seeds(n)` gives the seeds to use: n of them, unless the user asked for another number."""
Case: TypeAlias = Callable[[Run, Seeds], Iterable[Row]]


def run_cases(
    cases: Mapping[str, Case], chosen: Sequence[str], first_seed: int, repeats: int | None, run: Run
) -> None:
    """Run the chosen cases, or all, and put each one's rows in a table and in the summary."""
    if unknown := [name for name in chosen if name not in cases]:
        raise InvmdpError(f"unknown case {unknown[0]!r}; choose from {', '.join(cases)}")

    def seeds(usual: int) -> Sequence[int]:
        return range(first_seed, first_seed + (repeats or usual))

    for name in chosen or cases:
        began, rows = time.monotonic(), []
        for row in cases[name](run, seeds):
            rows.append(row)
            run.report({name: rows})
        run.table(f"{name} ({time.monotonic() - began:.0f} s)", rows)
