"""`invmdp reproduce`: measure the published results."""

import pkgutil
from dataclasses import dataclass, field
from importlib import import_module

from ....contracts.errors import InvmdpError
from ... import reproductions
from ...runs.run import Run
from ..case_runner import CaseOptions, run_cases
from ..options import POSITIONAL


@dataclass(frozen=True, kw_only=True)
class Options(CaseOptions):
    name: str | None = field(default=None, metadata=POSITIONAL)
    """What to reproduce. Leave it out to see the choices."""
    seed: int = 0
    """The first seed."""


def execute(options: Options, run: Run) -> None:
    modules = pkgutil.iter_modules(reproductions.__path__)
    names = {module.name.replace("_", "-"): module.name for module in modules}
    if options.name not in names:
        given = "" if options.name is None else f", not {options.name!r}"
        raise InvmdpError(f"name one of {', '.join(names)} to reproduce{given}")
    module = import_module(f".{names[options.name]}", reproductions.__name__)
    run_cases(module.CASES, options, options.seed, run)
