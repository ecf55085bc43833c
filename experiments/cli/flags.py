"""Messages name settings as Python does, such as `start_from`. The command line shows flags."""

import re
from dataclasses import fields

from .options import RunOptions

_SETTING = re.compile(r"""`([a-z_]+)((?:\.\w+)*)(?:=["']?([^`"'\s]+)["']?)?`""")


def flag_of(name: str) -> str:
    """The flag of an option. `from` is a Python keyword, so Python says `start_from`."""
    return "--from" if name == "start_from" else f"--{name.replace('_', '-')}"


def with_flags(message: str, options: type[RunOptions]) -> str:
    """`model="counts"` becomes --model counts, if the command has such a flag."""
    flagged = {option.name for option in fields(options) if not option.metadata.get("positional")}

    def flag(found: re.Match[str]) -> str:
        name, inner, value = found.groups()
        if name not in flagged:
            return found[0]
        spelled = flag_of(name) + inner
        return spelled if value is None or (value == "True" and not inner) else f"{spelled} {value}"

    return _SETTING.sub(flag, message)
