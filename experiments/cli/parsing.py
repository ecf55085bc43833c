"""From a command line, its config files and a resumed run's config to a command's `Options`."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import fields
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import jsonargparse

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ..runs.config import CONFIG_FILE, read_config, read_value, with_entry
from .flags import flag_of
from .options import RunOptions

Options = TypeVar("Options", bound=RunOptions)
_WHOLE, _TEXT, _TEXTS = (int, int | None), (str, str | None), list[str]
_MAPPING = dict[str, Any]
"""Read here, as jsonargparse would turn a quoted "1" inside one into a number."""

# jsonargparse reads the other flags' words as YAML too, and must keep to the same limits.
jsonargparse.set_loader(
    "invmdp", lambda text: read_value("a flag", text), (InvmdpError,), json_superset=False
)


def parse(options: type[Options], name: str, job: str, arguments: Sequence[str]) -> Options:
    """Flags outrank `--config` files, which outrank the config of the run to `--resume`."""
    saved = saved_values(arguments)
    if (command := saved.pop("command", name)) != name:
        raise InvmdpError(f"that config or run is one of `invmdp {command}`; use that command")
    hints = get_type_hints(options)
    saved = {k: v for k in saved if (v := _as_typed(k, saved[k], hints)) is not None}
    # Reading the docstrings takes longer than all the rest of parsing.
    wants_help = any(word == "-h" or "--help".startswith(word) for word in arguments)
    parser = build_parser(options, name, job, _field_docs(options) if wants_help else {})
    try:
        entries, arguments = _dotted_flags(arguments, hints)
        # Left as defaults, saved lists would be extended by a flag, not replaced.
        parser.set_defaults({key: value for key, value in saved.items() if hints[key] != _TEXTS})
        values = parser.parse_args(arguments).as_dict()
    except argparse.ArgumentError as error:
        reason = " ".join(re.split("Subtype errors:|Source:", str(error))[0].split())
        reason = reason.removeprefix("Parser key ")
        raise InvmdpError(f"{reason}; see `invmdp {name} --help`") from error
    except (RecursionError, OverflowError) as error:  # jsonargparse tries each word as JSON first.
        raise InvmdpError("an option's value is too large or nests too deeply") from error
    values = saved | {k: v for k, v in values.items() if v or hints.get(k) != _TEXTS}
    for (key, inner), value in entries.items():
        values[key] = with_entry(values[key], inner, value)
    return options(**{f.name: values[f.name] for f in fields(options) if f.name in values})


def _dotted_flags(
    arguments: Sequence[str], hints: dict[str, Any]
) -> tuple[dict[tuple[str, str], Any], list[str]]:
    """The values of flags such as `--kwargs.slip`, by option and key, and the other words."""
    parser, places = _side_parser(), {}
    for flag in dict.fromkeys(word.partition("=")[0] for word in arguments):
        dotted = re.fullmatch(r"--([\w-]+)\.(\S+)", flag)
        if dotted and (key := dotted[1].replace("-", "_")) in hints:
            if hints[key] != _MAPPING:
                raise InvmdpError(f"--{dotted[1]} takes one value, so {flag} is no option")
            parser.add_argument(flag, dest=flag)
            places[flag] = key, dotted[2]
    found, rest = parser.parse_known_args(arguments)
    return {places[flag]: read_value(flag, text) for flag, text in vars(found).items()}, rest


def _side_parser() -> argparse.ArgumentParser:
    return argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)


def saved_values(arguments: Sequence[str]) -> Tree:
    """What `--resume` and `--config` bring."""
    parser = _side_parser()
    parser.add_argument("--config", action="append", default=[])
    parser.add_argument("--resume")
    try:
        files = parser.parse_known_args(arguments)[0]
    except argparse.ArgumentError as error:
        raise InvmdpError(str(error)) from error
    values: Tree = {}
    for path in files.config:
        values |= read_config(path)
    if (resume := files.resume or values.get("resume")) is None:
        return values
    file = Path(str(resume), CONFIG_FILE).expanduser()
    # A user's own config.yaml names no command, and must not be taken for a run's and rewritten.
    if "command" not in (earlier := read_config(file) if file.exists() else {}):
        raise InvmdpError(
            f"{resume} is no command's run, or one that had not yet saved anything; check the "
            "path, or start the run again"
        )
    return earlier | values


def build_parser(
    options: type[RunOptions], name: str, job: str, helps: dict[str, str]
) -> jsonargparse.ArgumentParser:
    parser = jsonargparse.ArgumentParser(
        prog=f"invmdp {name}",
        description=job.capitalize() + ".",
        exit_on_error=False,
        parser_mode="invmdp",
    )
    parser.add_argument("--config", metavar="FILE", help="A YAML file of options.")
    hints, defaults = get_type_hints(options), options()
    for field in fields(options):
        hint = hints[field.name]
        common = {"default": getattr(defaults, field.name), "help": helps.get(field.name)}
        if field.metadata.get("positional"):
            parser.add_argument(field.name, type=hint, nargs="?", **common)
            continue
        flags = [flag_of(field.name), f"--{field.name}", f"--{field.name.replace('_', '-')}"]
        spellings = dict.fromkeys(flags)
        parser.add_argument(*spellings, dest=field.name, **common | _reading(hint))
    return parser


def _reading(hint: Any) -> dict[str, Any]:
    """How a flag of this type takes its words."""
    if hint == _TEXTS:
        return {"nargs": "+", "action": "extend"}
    if get_origin(hint) is list:
        return {"nargs": "+", "type": hint.__args__[0]}
    if choices := _choices(hint):
        return {"metavar": "{" + ",".join(choices) + "}"}
    if hint is bool:
        return {"nargs": "?", "const": True, "type": bool}
    if hint in _WHOLE:
        return {"action": _WholeNumber, "metavar": "N"}
    if hint == _MAPPING:
        return {"action": _Mapping, "metavar": "{KEY: VALUE}"}
    return {"type": hint}


def _choices(hint: Any) -> tuple[str, ...]:
    """The words of a `Literal`, optional or not. `Settings` refuses any other."""
    literals = [kind for kind in (hint, *get_args(hint)) if get_origin(kind) is Literal]
    return get_args(literals[0]) if literals else ()


class _WholeNumber(argparse.Action):
    def __call__(self, _: object, namespace: object, values: object, flag: object = None) -> None:
        setattr(namespace, self.dest, _whole_number(str(flag), values))


class _Mapping(argparse.Action):
    def __call__(self, _: object, namespace: object, values: object, flag: object = None) -> None:
        setattr(namespace, self.dest, _mapping(str(flag), values))


def _mapping(name: str, given: object) -> dict[str, Any]:
    value = read_value(name, given) if isinstance(given, str) else given
    if not isinstance(value, dict) or not all(str(key).isidentifier() for key in value):
        raise InvmdpError(
            f"{name} must be names and values, not {given!r}; write '{{name: value}}', with a "
            "space after each colon"
        )
    return value


def _whole_number(name: str, value: object) -> int:
    """100000, 100_000, 100,000 or 1e5; but not 100.000, which may be a hundred."""
    text = str(value).strip().replace("_", "")
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    plain = re.fullmatch(r"[-+]?\d{1,18}(\.0|(\.\d{1,18})?[eE]\+?[01]?\d)?", text)
    if not plain or Decimal(text) != int(Decimal(text)):
        raise InvmdpError(f"{name} must be a whole number, not {value!r}")
    return int(Decimal(text))


def _as_typed(key: str, value: Any, hints: dict[str, Any]) -> Any:
    """A YAML value as its option takes it: YAML reads `goal: 15` as a number, for instance."""
    if key not in hints:
        meant = get_close_matches(key, hints, 1)
        remedy = f"did you mean {meant[0]!r}?" if meant else f"choose from {', '.join(hints)}"
        raise InvmdpError(f"the config has the unknown option {key!r}; {remedy}")
    hint = hints[key]
    if value is None or (key == "wandb" and value is False):
        return None
    if hint == _MAPPING:
        return _mapping(key, value)
    if key == "seeds" and isinstance(value, list) and [type(part) for part in value] == [int]:
        return [str(value)]  # A list of one seed, not a count.
    if get_origin(hint) is list:
        parts = value if isinstance(value, list) else [value]
        return [str(part) for part in parts] if hint == _TEXTS else parts
    if hint in _WHOLE:
        return _whole_number(key, value)
    if key == "goal" and isinstance(value, list):
        return ",".join(map(str, value))
    return str(value) if hint in _TEXT and not isinstance(value, list | dict) else value


def _field_docs(options: type) -> dict[str, str]:
    """Each field's help is the docstring under it, in whichever class declares it."""
    from docstring_parser import parse_from_object

    return {
        entry.arg_name: " ".join((entry.description or "").split()).replace("%", "%%")
        for owner in reversed(options.__mro__[:-1])
        for entry in parse_from_object(owner).params
    }
