"""`invmdp reproduce homomorphism`. The learned cases import torch only when they run."""

import pkgutil
from collections.abc import Iterable

from ...cases import Case, Row, Seeds
from ...runs.run import Run
from . import reductions


def _lazy(home: str) -> Case:
    def case(run: Run, seeds: Seeds) -> Iterable[Row]:
        found: Case = pkgutil.resolve_name(f"{__name__}.{home}")
        return found(run, seeds)

    return case


CASES = {
    **reductions.CASES,
    "pendulum": _lazy("race:pendulum"),
    "update-rate": _lazy("race:update_rate"),
    "bfloat16": _lazy("race:bfloat16"),
    "symmetry": _lazy("symmetry:symmetry"),
    "swingup": _lazy("race:swingup"),
    "maze": _lazy("maze:maze"),
}
