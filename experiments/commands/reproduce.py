"""`invmdp reproduce`: measure the published results."""

import pkgutil
from dataclasses import dataclass, field
from importlib import import_module

from ...contracts.errors import InvmdpError, require_at_least
from .. import reproductions
from ..cases import run_cases
from ..options import POSITIONAL, RunOptions
from ..run import Run


@dataclass(frozen=True, kw_only=True)
class Options(RunOptions):
    name: str | None = field(default=None, metadata=POSITIONAL)
    """What to reproduce. Leave it out to see the choices."""
    cases: list[str] = field(default_factory=list)
    """Run only these cases."""
    seed: int = 0
    """The first seed."""
    repeats: int | None = None
    """How many seeds each case uses, in place of its own number."""


def execute(options: Options, run: Run) -> None:
    require_at_least("repeats", options.repeats, 1)
    modules = pkgutil.iter_modules(reproductions.__path__)
    names = {module.name.replace("_", "-"): module.name for module in modules}
    if options.name not in names:
        given = "" if options.name is None else f", not {options.name!r}"
        raise InvmdpError(f"name one of {', '.join(names)} to reproduce{given}")
    module = import_module(f".{names[options.name]}", reproductions.__name__)
    run_cases(module.CASES, options.cases, options.seed, options.repeats, run)
