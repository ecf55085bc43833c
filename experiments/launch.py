"""Running one command inside a run folder."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib import import_module

from .parsing import parse
from .run import Run


def launch(name: str, job: str, arguments: Sequence[str]) -> None:
    command = import_module(f".commands.{name}", __package__)
    options = parse(command.Options, name, job, arguments)
    # Without `out`, the saved config repeats the run in a new folder.
    config = {key: value for key, value in asdict(options).items() if key != "out"}
    with Run(options.out, wandb=options.wandb, config=config, name=name) as run:
        command.execute(options, run)
