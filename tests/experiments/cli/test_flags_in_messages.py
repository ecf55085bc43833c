"""The core names settings in backticks, and the command line shows its own flags for them."""

import ast
import json
import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import pytest

from invmdp import InvmdpError
from invmdp.experiments.cli import main
from invmdp.experiments.cli.commands import COMMANDS, collect, plan
from invmdp.experiments.cli.flags import with_flags
from invmdp.experiments.cli.parsing import build_parser

ROOT = Path(__file__).parents[3]
LAYERS = ("agents", "contracts", "envs", "models", "planners", "skills", "storage")


@pytest.fixture(scope="module")
def messages():
    """Every string in the core that is no docstring, with X for each formatted value."""
    found = []
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                skipped.update(node.values)
                found.append(
                    "".join(p.value if isinstance(p, ast.Constant) else "X" for p in node.values)
                )
            elif isinstance(node, ast.Constant) and node not in skipped:
                found.append(str(node.value))
    return found


def test_the_core_names_no_flag(messages):
    assert [text for text in messages if re.search(r"(?<!\S)--[a-z]", text)] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_setting_of_a_command_becomes_one_of_its_flags(command, messages):
    options = import_module(f"invmdp.experiments.cli.commands.{command}").Options
    flags = set(re.findall(r"--[\w-]+", build_parser(options, command, "", {}).format_usage()))
    names = {field.name for field in fields(options) if not field.metadata.get("positional")}
    for text in (with_flags(text, options) for text in messages if "`" in text):
        assert set(re.findall(r"--[\w-]+", text)) <= flags, text
        left = {re.split(r"[.=]", quoted)[0] for quoted in re.findall(r"`([^`]+)`", text)}
        assert not left & names, text


def test_values_and_inner_keys_are_spelled_as_flags_take_them():
    said = '`start_from`, `model="counts"`, `model_settings.radius=2`, `act`, `env`, `in_model`'
    meant = "--from, --model counts, --model-settings.radius 2, `act`, `env`, `in_model`"
    assert with_flags(said, plan.Options) == meant


def test_the_summary_names_flags_too(tmp_path, monkeypatch):
    def execute(_, run):
        run.note("allow more `steps`")
        run.report({"failure": "allow more `steps`"})
        raise InvmdpError("allow more `steps`")

    monkeypatch.setattr(collect, "execute", execute)
    assert main(["collect", f"--out={tmp_path}"]) == 1
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert {summary["error"], summary["failure"], *summary["notes"]} == {"allow more --steps"}
