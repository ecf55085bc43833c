"""Running one command inside a run folder, new or resumed."""

import shlex
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError
from .config import config_of
from .display import Display
from .folders import is_finished, read_summary
from .options import EnvOptions, RunOptions
from .parsing import parse
from .run import Run

_MAY_CHANGE = ("steps", "episodes", "trainer", "seeds", "cluster", "cluster_settings")
"""The options that a resumed run can take anew without spoiling its checkpoints."""


def launch(name: str, job: str, arguments: Sequence[str]) -> None:
    command = import_module(f".commands.{name}", __package__)
    options = parse(command.Options, name, job, arguments)
    config, resumed = config_of(name, options), options.resume is not None
    if options.resume is not None:
        earlier = parse(command.Options, name, job, [f"--resume={options.resume}"])
        folder, changed = Path(options.resume), _changes(options, config, config_of(name, earlier))
        if is_finished(folder) and not changed:
            Display().say(f"{folder} had already finished.")
            Display().summary(read_summary(folder), folder)
            return
    run = Run(options.resume or options.out, options.wandb, config, name, resume=resumed)
    try:
        with run:
            if isinstance(options, EnvOptions) and options.seeds:
                from .seeds import fan_out

                fan_out(options, config, run)
            else:
                command.execute(options, run)
                _note_unused_trainer(config, run)
    except KeyboardInterrupt:
        again = f"invmdp {name} --resume {shlex.quote(str(run.folder))}"
        raise KeyboardInterrupt(f"interrupted; continue with `{again}`") from None


def _changes(options: RunOptions, config: Tree, earlier: Tree) -> list[str]:
    if (
        options.out is not None
        and Path(options.out).resolve() != Path(options.resume or "").resolve()
    ):
        raise InvmdpError("a resumed run stays in its folder; leave out --out, or use --from")
    changed = [name for name, value in config.items() if value != earlier[name]]
    if fixed := [name for name in changed if name not in _MAY_CHANGE]:
        raise InvmdpError(
            f"{options.resume} ran with {fixed[0]} {earlier[fixed[0]]!r}, not "
            f"{config[fixed[0]]!r}; keep to that, or begin a new run with --from"
        )
    return changed


def _note_unused_trainer(config: Tree, run: Run) -> None:
    if config.get("trainer") and not any(run.folder.glob("checkpoints/*")):
        run.note("No network was trained, so --trainer had no effect.")
