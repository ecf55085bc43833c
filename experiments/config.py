"""`config.yaml`: written so that it alone repeats a run, and read as users type it."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError
from .options import RunOptions

CONFIG_FILE = "config.yaml"
MAX_CONFIG_BYTES = 2**20
_MAX_ALIASES = 20
"""Aliases of aliases grow exponentially."""
_PLACE_AND_MIRROR = ("out", "wandb", "resume")
"""Left out, so that the config repeats a run in a new folder, and touches no network unasked."""
_PATHS = ("env", "train_on", "data", "file", "start_from")


def config_of(command: str, options: RunOptions) -> Tree:
    """Files are named in full, so that the config works from any folder."""
    values = {k: v for k, v in asdict(options).items() if k not in _PLACE_AND_MIRROR}
    return {"command": command} | {k: _in_full(v) if k in _PATHS else v for k, v in values.items()}


def _in_full(value: Any) -> Any:
    if isinstance(value, list):
        return [_in_full(part) for part in value]
    is_path = isinstance(value, str) and len(value) < 255 and Path(value).exists()
    return str(Path(value).resolve()) if is_path else value


def read_config(path: str | Path) -> Tree:
    """Option values by name, from a file or a run's folder. `a.b: 1` stands for `a: {b: 1}`."""
    path = Path(path) / CONFIG_FILE if Path(path).is_dir() else Path(path)
    given = _load(path)
    if not isinstance(given, dict | None):
        raise InvmdpError(f"{path} holds no options; write one `name: value` on each line")
    values: Tree = {}
    for key, value in (given or {}).items():
        name, _, inner = str(key).lstrip("-").partition(".")
        name = "start_from" if name == "from" else name.replace("-", "_")
        if name in values and not (inner and isinstance(values[name], dict)):
            raise InvmdpError(f"{path} gives {name} twice; keep one")
        values[name] = values.get(name, {}) | {inner: value} if inner else value
    return values


def _load(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise InvmdpError(f"{path} is past the limit of 1 MiB for a config")
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(content)) > _MAX_ALIASES:
            raise InvmdpError(f"{path} is past the limit of {_MAX_ALIASES} aliases; spell them out")
        return yaml.load(content, _Loader)
    except OSError as error:
        raise InvmdpError(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InvmdpError(
            f"line {line} of {path} is not plain YAML ({error.problem}); write `name: value`, "
            "and indent with spaces"
        ) from error
    except InvmdpError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InvmdpError(f"{path} is not YAML text ({error}); save it as UTF-8") from error


class _Loader(yaml.SafeLoader):
    """Builds no objects, reads 3e-4 as a number, and refuses a key that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (text := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{text} is given twice", key.start_mark)
            seen.add(text)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes the texts that `_Loader` would take for numbers."""


for _side in (_Loader, _Dumper):
    _side.add_implicit_resolver(
        "tag:yaml.org,2002:float",
        re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"),
        list("-+0123456789."),
    )


def config_text(config: Tree) -> str:
    return yaml.dump(config, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
