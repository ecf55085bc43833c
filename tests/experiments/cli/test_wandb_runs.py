"""What real offline wandb runs hold."""

import base64
import csv
import hashlib
import json
import runpy
import signal
from pathlib import Path

import pytest
import yaml
from offline_wandb import read_runs

from invmdp.experiments.cli import main
from invmdp.experiments.runs.run import Run

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


def curves(folder):
    with (folder / "metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [{k: float(v) for k, v in row.items() if v and k != "step"} for row in rows]


def logged_curves(history):
    points = [{k: v for k, v in row.items() if "/" in k} for row in history]
    return [point for point in points if point]


def test_a_run_mirrors_its_config_curves_pictures_and_model():
    assert main(["plan", "invmdp/SparseMaze-v0", "--seed=4", "--wandb=offline", "--out=run"]) == 0
    [found] = read_runs(folder := Path("run"))
    config = yaml.safe_load((folder / "config.yaml").read_text())
    assert {name: found.config[name] for name in config} == config
    assert logged_curves(found.history) == curves(folder) != []
    assert (found.summary["success_rate"], found.exit_code) == (1.0, 0)
    for picture in ("episode.gif", "distance.png"):
        key = f"{Path(picture).stem}.path"
        [path] = [row[key] for row in found.history if key in row]
        assert (found.folder / "files" / path).read_bytes() == (folder / picture).read_bytes()
    [model] = found.artifacts
    digest = base64.b64encode(hashlib.md5((folder / "model.safetensors").read_bytes()).digest())
    assert (model.type, model.manifest.contents[0].digest) == ("model", digest.decode())


def test_the_example_makes_one_wandb_run_for_each_of_its_runs():
    runpy.run_path(str(EXAMPLES / "log_to_wandb.py"))
    found = [run for folder in Path("runs").iterdir() for run in read_runs(folder)]
    assert sorted(run.config["seed"] for run in found) == [0, 1]
    assert len({run.run.run_id for run in found}) == 2
    assert all(run.summary["success_rate"] > 0.5 and run.exit_code == 0 for run in found)


def test_a_resumed_run_continues_the_same_wandb_run(monkeypatch):
    log = Run.log

    def interrupt_the_third(run, metrics):
        log(run, metrics)
        if len(run.history) == 3:
            signal.default_int_handler(signal.SIGINT, None)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "log", interrupt_the_third)
        assert main(["plan", "invmdp/SparseMaze-v0", "--wandb=offline", "--out=run"]) == 130
    assert main(["plan", "--resume", "run"]) == 0
    first, second = read_runs(Path("run"))
    assert first.run.run_id == second.run.run_id
    history = first.history + second.history
    assert [row["_step"] for row in history] == list(range(len(history)))
    assert (len(first.history), logged_curves(history)) == (3, curves(Path("run")))


def test_the_sweeps_command_line_runs_as_the_agent_would_build_it(monkeypatch):
    sweep = yaml.safe_load((EXAMPLES / "sweep.yaml").read_text())
    chosen = {name: given["values"][-1] for name, given in sweep["parameters"].items()}
    macros = {
        "${program}": [sweep["program"]],
        "${args}": [f"--{name}={value}" for name, value in chosen.items()],
        "--wandb=online": ["--wandb=offline"],
    }
    program, *arguments = [word for part in sweep["command"] for word in macros.get(part, [part])]
    assert (program, main(arguments)) == ("invmdp", 0)
    [folder] = Path("runs").iterdir()
    [found] = read_runs(folder)
    assert (found.config["kwargs"], found.config["seed"]) == ({"slip": 0.1}, 2)
    assert found.summary["env_steps"] == chosen["steps"]
    metric = sweep["metric"]["name"]
    assert found.summary[metric] == json.loads((folder / "summary.json").read_text())[metric]


def test_a_missing_login_is_one_line_and_no_prompt(monkeypatch, capsys):
    asked = []
    monkeypatch.setattr("wandb.login", lambda **options: asked.append(options))
    monkeypatch.setattr("wandb.init", None)
    assert main(["plan", "FrozenLake-v1", "--wandb", "online"]) == 1
    assert "needs a login" in capsys.readouterr().err
    assert (asked[0]["prompt"], Path("runs").exists()) == (False, False)


def test_an_unknown_mode_is_refused_before_any_work(capsys):
    assert main(["plan", "FrozenLake-v1", "--wandb", "yes"]) == 1
    assert "online or offline, not 'yes'" in capsys.readouterr().err
    assert not Path("runs").exists()
