"""Running one command inside a run folder, new or resumed."""

import shlex
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ..runs.display import Display
from ..runs.folders import is_finished, read_summary
from ..runs.run import Run
from .commands import COMMANDS
from .flags import with_flags
from .options import EnvOptions, RunOptions, config_of
from .parsing import parse
from .seeds import fan_out

_MAY_CHANGE = ("steps", "episodes", "trainer", "seeds", "cluster", "cluster_settings")
"""The options that a resumed run can take anew without spoiling its checkpoints."""


def launch(name: str, arguments: Sequence[str]) -> None:
    """Run the command `name`. Its errors and notes name its flags."""
    command = import_module(f".commands.{name}", __package__)
    reword = partial(with_flags, options=command.Options)
    try:
        _launch(command, name, arguments, reword)
    except InvmdpError as error:
        error.args = (reword(str(error)),)
        raise


def _launch(
    command: ModuleType, name: str, arguments: Sequence[str], reword: Callable[[str], str]
) -> None:
    options = parse(command.Options, name, COMMANDS[name], arguments)
    config, resumed = config_of(name, options), options.resume is not None
    clustered = config.get("cluster", "local") != "local" or config.get("cluster_settings")
    if clustered and not config.get("seeds"):
        raise InvmdpError("the cluster options apply to --seeds only; add --seeds 1 for one job")
    if options.resume is not None and _has_nothing_left(name, options):
        folder = Path(options.resume).expanduser()
        Display().say(f"{folder} had already finished.")
        Display().summary(read_summary(folder), folder)
        return
    run = Run(options.resume or options.out, options.wandb, config, name, resume=resumed)
    run.reword = reword
    try:
        with run:
            if isinstance(options, EnvOptions) and options.seeds:
                fan_out(options, config, run, launch)
            else:
                command.execute(options, run)
                _note_unused_trainer(config, run)
    except KeyboardInterrupt:
        again = f"invmdp {name} --resume {shlex.quote(str(run.folder))}"
        raise KeyboardInterrupt(f"interrupted; continue with `{again}`") from None


def _has_nothing_left(name: str, options: RunOptions) -> bool:
    """Whether the run to resume had finished with these options. Harmful changes are refused."""
    folder = Path(options.resume or "").expanduser()
    if options.out is not None and Path(options.out).expanduser().resolve() != folder.resolve():
        raise InvmdpError("a resumed run stays in its folder; leave out --out, or use --from")
    config = config_of(name, options)
    earlier = config_of(name, parse(type(options), name, "", [f"--resume={folder}"]))
    changed = [name for name, value in config.items() if value != earlier[name]]
    if fixed := [name for name in changed if name not in _MAY_CHANGE]:
        raise InvmdpError(
            f"{options.resume} ran with {fixed[0]} {earlier[fixed[0]]!r}, not "
            f"{config[fixed[0]]!r}; keep to that, or begin a new run with --from"
        )
    spent = read_summary(folder).get("env_steps", 0)
    if "steps" in changed and config["steps"] is not None and config["steps"] < spent:
        raise InvmdpError(
            f"{folder} has {spent:,.0f} steps already, which --steps {config['steps']} would throw "
            "away; give the new total, or begin another run"
        )
    return is_finished(folder) and not changed


def _note_unused_trainer(config: Tree, run: Run) -> None:
    if config.get("trainer") and not any(run.folder.glob("checkpoints/*")):
        run.note("No network was trained, so --trainer had no effect.")
