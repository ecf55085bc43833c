"""Messages name settings as Python does, such as `start_from`. The command line shows flags."""

import re
from collections.abc import Collection

_SETTING = re.compile(r'`([a-z_]+)(?:="?([\w.-]+)"?)?`')


def with_flags(message: str, options: Collection[str]) -> str:
    """`model="counts"` becomes --model counts, if `model` is one of the command's options."""

    def flag(found: re.Match[str]) -> str:
        name, value = found.groups()
        if name not in options:
            return found[0]
        spelled = "--from" if name == "start_from" else f"--{name.replace('_', '-')}"
        return spelled if value in (None, "True") else f"{spelled} {value}"

    return _SETTING.sub(flag, message)
