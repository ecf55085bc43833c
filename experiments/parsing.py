"""From a command line and its config files to a command's `Options`."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from typing import TypeVar, get_origin, get_type_hints

import jsonargparse

from ..contracts.errors import InvmdpError
from .options import RunOptions

Options = TypeVar("Options", bound=RunOptions)
_FLAGS = {"start_from": "--from"}


def parse(options: type[Options], name: str, job: str, arguments: Sequence[str]) -> Options:
    parser = build_parser(options, name, job)
    try:
        values = parser.parse_args(list(arguments)).as_dict()
    except argparse.ArgumentError as error:
        raise InvmdpError(f"{error}; see `invmdp {name} --help`") from error
    return options(**{field.name: values[field.name] for field in fields(options)})


def build_parser(options: type[RunOptions], name: str, job: str) -> jsonargparse.ArgumentParser:
    parser = jsonargparse.ArgumentParser(
        prog=f"invmdp {name}", description=job.capitalize() + ".", exit_on_error=False
    )
    parser.add_argument("--config", action="config", help="A YAML file of options.")
    hints, helps, defaults = get_type_hints(options), _field_docs(options), options()
    for field in fields(options):
        hint = hints[field.name]
        common = {"default": getattr(defaults, field.name), "help": helps.get(field.name)}
        if field.metadata.get("positional"):
            parser.add_argument(field.name, type=hint, nargs="?", **common)
            continue
        flags = [_FLAGS.get(field.name), f"--{field.name}", f"--{field.name.replace('_', '-')}"]
        spellings = [flag for flag in dict.fromkeys(flags) if flag]
        if get_origin(hint) is list:
            common |= {"nargs": "+"}
            hint = hint.__args__[0]
        parser.add_argument(*spellings, dest=field.name, type=hint, **common)
    return parser


def _field_docs(options: type) -> dict[str, str]:
    """Each field's help is the docstring under it, in whichever class declares it."""
    from docstring_parser import parse_from_object

    return {
        entry.arg_name: " ".join((entry.description or "").split()).replace("%", "%%")
        for owner in reversed(options.__mro__[:-1])
        for entry in parse_from_object(owner).params
    }
