"""Named measurements, as `invmdp reproduce` and `invmdp bench` run them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from .runs.run import Run

Row: TypeAlias = Mapping[str, object]
Seeds: TypeAlias = Callable[[int], Sequence[int]]
"""`seeds(n)` gives the seeds to use: n of them, unless the user asked for another number."""
Case: TypeAlias = Callable[[Run, Seeds], Iterable[Row]]
