"""`config.yaml`: written so that it alone repeats a run, and read as users type it."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from .options import RunOptions

CONFIG_FILE = "config.yaml"
MAX_CONFIG_BYTES = 2**20
_MAX_ALIASES = 20
"""Aliases of aliases grow exponentially."""
_PLACE_AND_MIRROR = ("out", "wandb", "resume")
"""Left out, so that the config repeats a run in a new folder, and touches no network unasked."""
_PATHS = ("data", "file", "start_from")
_ENVS = ("env", "train_on")
"""Only a file is a text map: a folder may well be named after an env."""


def config_of(command: str, options: RunOptions) -> Tree:
    """Files are named in full, so that the config works from any folder."""
    values = {k: v for k, v in asdict(options).items() if k not in _PLACE_AND_MIRROR}
    return {"command": command} | {name: _in_full(name, value) for name, value in values.items()}


def _in_full(name: str, value: Any) -> Any:
    """Links are kept, since a file's suffix tells its format."""
    if name not in (*_PATHS, *_ENVS) or value is None:
        return value
    if isinstance(value, list):
        return [_in_full(name, part) for part in value]
    path = Path(value).expanduser()
    found = path.is_file() if name in _ENVS else path.exists()
    return os.path.abspath(path) if found else value  # noqa: PTH100


def read_config(path: str | Path) -> Tree:
    """Option values by name, from a file or a run's folder. `a.b: 1` stands for `a: {b: 1}`."""
    path = Path(path).expanduser()
    given = _load(path := path / CONFIG_FILE if path.is_dir() else path)
    if not isinstance(given, dict | None):
        raise InvmdpError(f"{path} holds no options; write one `name: value` on each line")
    values: Tree = {}
    for key, value in (given or {}).items():
        name, _, inner = str(key).lstrip("-").partition(".")
        name = "start_from" if name == "from" else name.replace("-", "_")
        if name in values and not (inner and isinstance(values[name], dict)):
            raise InvmdpError(f"{path} gives {name} twice; keep one")
        values[name] = with_entry(values.get(name), inner, value)
    return values


def with_entry(mapping: Any, dotted: str, value: Any) -> Any:
    """A copy of nested dicts with `value` at `a.b.c`; with no keys, the value itself."""
    if not dotted:
        return value
    key, _, rest = dotted.partition(".")
    entries = mapping if isinstance(mapping, dict) else {}
    return entries | {key: with_entry(entries.get(key), rest, value)}


def read_value(name: str, text: str) -> Any:
    """A flag's text, as it would read in a config."""
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InvmdpError(
            f"cannot read {name} {text!r} as YAML; check its brackets and quotes"
        ) from error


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
    """Builds no objects, reads 3e-4 and None as Python does, and refuses a repeated key."""

    def construct_whole(self, node: yaml.ScalarNode) -> int | str:
        """YAML 1.1 would read 010 as 8 and 1:30 as 90."""
        if ":" in node.value:
            return str(node.value)
        return int(node.value) if node.value.isdigit() else self.construct_yaml_int(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (text := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{text} is given twice", key.start_mark)
            seen.add(text)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes the texts that `_Loader` would take for numbers, and writes no aliases."""

    def ignore_aliases(self, data: object) -> bool:
        return True


for _side in (_Loader, _Dumper):
    _side.add_implicit_resolver(
        "tag:yaml.org,2002:float",
        re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"),
        list("-+0123456789."),
    )
    _side.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("None$"), ["N"])
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole)
for _kind in (np.ndarray, np.generic):
    _Dumper.add_multi_representer(_kind, lambda dumper, a: dumper.represent_data(a.tolist()))
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)
_Dumper.add_multi_representer(object, lambda dumper, value: dumper.represent_str(str(value)))


def config_text(config: Mapping[str, Any]) -> str:
    return yaml.dump(dict(config), Dumper=_Dumper, sort_keys=False, allow_unicode=True)
