"""The `invmdp` command. It imports only the command that is asked for."""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from ... import __version__
from ...contracts.errors import InvmdpError
from .commands import COMMANDS
from .interrupts import interrupt_on

_MAX_MESSAGE = 1000
"""A longer message quotes a huge input. Its two ends hold the cause and the remedy."""
_OBJECTS_A_COLLECTION = 200_000
"""At Python's default, the libraries' objects are searched again and again as they are imported."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Bad input is one line, with no traceback."""
    if arguments is None:
        # Schedulers stop a job with SIGTERM, which should save as Ctrl-C does.
        interrupt_on(signal.SIGINT, signal.SIGTERM)
        # Frames go to files only; without this, SDL complains where there is no screen.
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        _collect_garbage_seldom()
    try:
        name, arguments = _command(list(sys.argv[1:] if arguments is None else arguments))
        from .launch import launch

        launch(name, arguments)
    except InvmdpError as error:
        print(f"invmdp: {_one_line(str(error))}", file=sys.stderr)
        return 1
    except OSError as error:
        if error.filename is None:
            raise
        print(
            f"invmdp: cannot use {_one_line(str(error.filename))}: {error.strerror}",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt as interrupt:
        print(f"invmdp: {str(interrupt) or 'interrupted'}", file=sys.stderr)
        return 130
    return 0


def _collect_garbage_seldom() -> None:
    """The collector finds next to nothing, yet takes a fifth of a short command's time."""
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)


def _one_line(message: str) -> str:
    line, half = " ".join(message.split()), _MAX_MESSAGE // 2
    return line if len(line) <= _MAX_MESSAGE else f"{line[:half]} … {line[-half:]}"


def _command(arguments: list[str]) -> tuple[str, list[str]]:
    """The command's name and its arguments. A saved config names its own command."""
    parser = _parser()
    flags = {word.partition("=")[0] for word in arguments}
    if flags & {"--config", "--resume"} and arguments[0].startswith("-"):
        from .parsing import saved_values

        if not (name := saved_values(arguments).get("command")):
            raise InvmdpError("the config names no command; put one first, as in `invmdp plan`")
        arguments = [str(name), *arguments]
    return parser.parse_args(arguments[:1] or ["--help"]).command, arguments[1:]


def _parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<11}{job}" for name, job in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="invmdp",
        description="Planning and skill discovery built on inverse models.",
        epilog=f"commands:\n{listing}\n\n`invmdp COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those below")
    return parser
