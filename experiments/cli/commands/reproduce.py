"""`invmdp reproduce`: measure the published results."""

import pkgutil
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from inspect import signature

from ....contracts.errors import InvmdpError
from ....contracts.settings import Count
from ... import reproductions
from ...cases import Case
from ...runs.run import Run
from ..case_runner import CaseOptions, run_cases
from ..options import POSITIONAL


@dataclass(frozen=True, kw_only=True)
class Options(CaseOptions):
    name: str | None = field(default=None, metadata=POSITIONAL)
    """What to reproduce. Leave it out to see the choices."""
    seed: int = 0
    """The first seed."""
    levels: Count | None = None
    """For grids: how many levels each row plays, in place of its own number."""
    boxoban: str | None = None
    """For grids: a folder whose .txt files hold Boxoban levels."""


def execute(options: Options, run: Run) -> None:
    modules = pkgutil.iter_modules(reproductions.__path__)
    names = {module.name.replace("_", "-"): module.name for module in modules}
    if options.name not in names:
        given = "" if options.name is None else f", not {options.name!r}"
        raise InvmdpError(f"name one of {', '.join(names)} to reproduce{given}")
    module = import_module(f".{names[options.name]}", reproductions.__name__)
    cases = {name: _with_options(case, options) for name, case in module.CASES.items()}
    run_cases(cases, options, options.seed, run)


def _with_options(case: Case, options: Options) -> Case:
    """A case takes an option by having a keyword of its name."""
    given = {"levels": options.levels, "boxoban": options.boxoban}
    taken = signature(case).parameters
    return partial(
        case, **{name: value for name, value in given.items() if value and name in taken}
    )
