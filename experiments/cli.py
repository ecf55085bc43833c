"""The `invmdp` command. It imports only the command that is asked for."""

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from ..contracts.errors import InvmdpError

COMMANDS = {
    "plan": "explore, learn, infer, then play episodes towards the goal",
    "infer": "dynamics and a uniqueness verdict from given inverse models",
    "skills": "discover skills: inferred, or by VIC or DIAYN",
    "abstract": "learn an abstraction: EX-BMDP or a homomorphism",
    "control": "train the homomorphic actor-critic",
    "collect": "save experience",
    "reproduce": "measure the published results",
    "bench": "time each feature beside its peer",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Bad input is one line, with no traceback."""
    listing = "\n".join(f"  {name:<11}{job}" for name, job in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="invmdp",
        description="Planning and skill discovery built on inverse models.",
        epilog=f"commands:\n{listing}\n\n`invmdp COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those below")
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    name = parser.parse_args(arguments[:1] or ["--help"]).command
    try:
        from .launch import launch

        launch(name, COMMANDS[name], arguments[1:])
    except InvmdpError as error:
        print(f"invmdp: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("invmdp: interrupted", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
