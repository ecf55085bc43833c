"""`config.yaml`: written so that it alone repeats a run, and read as users type it."""

import re
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError

CONFIG_FILE = "config.yaml"
MAX_CONFIG_BYTES = 2**20
"""Of the file, and of its values once every alias is written out."""
MAX_NESTING = 32
"""Levels of brackets, indentation and dotted keys together. Far more would exhaust the stack."""
_MAX_DIGITS = 200
"""A longer number stays text: no option needs one, and it may not fit a float."""
_UNREADABLE = (yaml.YAMLError, ValueError, ArithmeticError, LookupError, AttributeError)
"""PyYAML lets Python's own errors through for a value that does not fit its tag."""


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
    if dotted.count(".") >= MAX_NESTING:
        raise InvmdpError(f"a dotted key is past the limit of {MAX_NESTING} levels of nesting")
    if not dotted:
        return value
    key, _, rest = dotted.partition(".")
    entries = mapping if isinstance(mapping, dict) else {}
    return entries | {key: with_entry(entries.get(key), rest, value)}


def read_value(flag: str, text: str) -> Any:
    """A flag's text, as it would read in a config under the key that the flag spells."""
    name = reprlib.repr(flag).strip("'")
    try:
        return _Loader(text, name, depth=1 + flag.count(".")).read()
    except InvmdpError:
        raise
    except _UNREADABLE as error:
        raise InvmdpError(
            f"cannot read {name} {reprlib.repr(text)} as YAML; check its brackets and quotes"
        ) from error


def _load(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise InvmdpError(f"{path} is past the limit of 1 MiB for a config")
        return _Loader(content, str(path)).read()
    except OSError as error:
        raise InvmdpError(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InvmdpError(
            f"line {line} of {path} is not plain YAML ({error.problem}); write `name: value`, "
            "and indent with spaces"
        ) from error
    except yaml.YAMLError as error:
        raise InvmdpError(f"{path} is not YAML text ({error}); save it as UTF-8") from error
    except InvmdpError:
        raise
    except _UNREADABLE as error:
        raise InvmdpError(f"{path} holds a value that YAML cannot read; quote it") from error


class _Loader(yaml.SafeLoader):
    """Builds no objects, reads 3e-4 and None as Python does, and refuses a repeated key.

    It checks the limits while it parses, so that a bad text is refused before it is expanded.

    Args:
        source: What messages call the text.
        depth: The levels of a config that lie above the text.
    """

    def __init__(self, text: str | bytes, source: str, depth: int = 0) -> None:
        super().__init__(text)
        self._source, self._depth = source, depth
        self._extents: dict[yaml.Node, tuple[int, int]] = {}
        """Each finished node's levels and characters, with its aliases written out."""

    def read(self) -> Any:
        self._require_shallow(0)
        return self.get_single_data()

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self._require_shallow(0)
        is_alias = self.check_event(yaml.AliasEvent)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        assert node is not None
        if not is_alias:
            self._extents[node] = self._extent(node, dotted=self._depth == 0)
        elif node not in self._extents:
            raise InvmdpError(f"{self._source} has an alias inside its own anchor; spell it out")
        levels, size = self._extents[node]
        self._require_shallow(levels)
        if size > MAX_CONFIG_BYTES:
            raise InvmdpError(
                f"{self._source} is past the limit of 1 MiB once its aliases are written out"
            )
        return node

    def _extent(self, node: yaml.Node, dotted: bool) -> tuple[int, int]:
        """`dotted`: whether each dot in a key stands for a level, as at the top of a config."""
        if isinstance(node, yaml.ScalarNode):
            return 0, len(node.value) + 1
        rows = node.value if isinstance(node, yaml.MappingNode) else zip(node.value)
        levels, size = 0, 1
        for row in rows:
            dots = row[0].value.count(".") if dotted else 0
            levels = max(levels, *(dots + self._extents[part][0] for part in row))
            size += sum(self._extents[part][1] for part in row)
        return levels + 1, size

    def _require_shallow(self, levels: int) -> None:
        if self._depth + levels > MAX_NESTING:
            raise InvmdpError(
                f"{self._source} is past the limit of {MAX_NESTING} levels of nesting; flatten it"
            )

    def construct_whole(self, node: yaml.ScalarNode) -> int | str:
        """YAML 1.1 would read 010 as 8 and 1:30 as 90."""
        if ":" in node.value or len(node.value) > _MAX_DIGITS:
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
