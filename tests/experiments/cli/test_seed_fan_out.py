"""`--seeds`, through real submitit: locally, and to a stand-in for Slurm's programs."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from offline_wandb import read_runs
from scipy import stats

from invmdp import InvmdpError, Run, load
from invmdp.experiments.cli import main
from invmdp.experiments.cli.options import EnvOptions
from invmdp.experiments.cli.parsing import parse
from invmdp.experiments.cli.seeds import read_seeds, report_means
from invmdp.experiments.runs.intervals import intervals

FRAGILE_ENV = """
import os
import gymnasium as gym
from gymnasium.envs.toy_text import FrozenLakeEnv

class Fragile(FrozenLakeEnv):
    def reset(self, *, seed=None, options=None):
        if seed == 1 and not os.path.exists("mended"):
            os._exit(9)
        return super().reset(seed=seed)

gym.register("Fragile-v0", entry_point=Fragile)
"""
SLURM = {
    "sbatch": """
        if [ -e submitted.sh ]; then echo QOSMaxSubmitJobPerUserLimit >&2; exit 1; fi
        cp "$1" submitted.sh
        (SLURM_JOB_ID=41 bash submitted.sh; echo '41|COMPLETED' >> ended) > job.log 2>&1 &
        echo Submitted batch job 41""",
    "srun": 'while [ ! -x "$1" ]; do shift; done; exec "$@"',
    "sacct": "echo 'JobID|State'; touch ended; cat ended",
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def test_a_dead_seed_loses_no_other_and_resume_runs_only_it(capsys):
    Path("fragile.py").write_text(FRAGILE_ENV)
    command = ["collect", "fragile:Fragile-v0", "--steps=300", "--wandb=offline"]
    assert main([*command, "--seeds", "0", "1", "--out", "run"]) == 1
    assert "1 of 2 seeds failed" in capsys.readouterr().err
    assert (summary("run")["failed_seeds"], summary("run")["env_steps"]) == ([1], None)
    steps = summary("run")["intervals"]["env_steps"]
    assert (steps["mean"], steps["missing_seeds"]) == (300, [1])
    written = Path("run/seed-0/experience.npz").stat().st_mtime_ns
    Path("mended").touch()
    assert main(["--resume", "run"]) == 0
    assert Path("run/seed-0/experience.npz").stat().st_mtime_ns == written
    assert len(list(Path("run/jobs").glob("*.out"))) == 3
    with pytest.raises(InvmdpError, match="a run for each seed"):
        load("run")
    episodes = [summary(f"run/seed-{seed}")["episodes"] for seed in (0, 1)]
    interval = summary("run")["intervals"]["episodes"]
    assert interval["low"] < interval["mean"] == np.mean(episodes) < interval["high"]
    runs = [read_runs(Path("run", name))[-1].run for name in ("", "seed-0", "seed-1")]
    assert len({run.run_id for run in runs}) == 3
    assert {run.run_group for run in runs} == {runs[0].run_group} != {""}
    assert not list(Path("run").rglob("*.pkl"))


@pytest.fixture
def _slurm(tmp_path, monkeypatch):
    for name, script in SLURM.items():
        Path(name).write_text(f"#!/bin/bash\n{script}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.usefixtures("_slurm")
def test_slurm_gets_the_settings_and_a_refused_job_loses_no_other(capsys):
    command = ["collect", "FrozenLake-v1", "--steps=200"]
    cluster = ["--cluster=slurm", "--cluster_settings={slurm_partition: short, timeout_min: 90}"]
    assert main([*command, "--seeds=7-8", *cluster, "--out=run"]) == 1
    assert "Seed 8: the cluster refused the job" in capsys.readouterr().err
    assert {"#SBATCH --partition=short", "#SBATCH --time=90"} <= set(
        Path("submitted.sh").read_text().splitlines()
    )
    assert main([*command, "--seed=7", "--out=plain"]) == 0
    np.testing.assert_equal(
        *(dict(np.load(f"{f}/experience.npz")) for f in ("run/seed-7", "plain"))
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Nowhere-v0"], "cannot make 'Nowhere-v0'"),
        (["FrozenLake-v1", "--cluster=moon"], "local or slurm"),
        (["FrozenLake-v1", "--cluster_settings.partiton=a"], "partiton"),
    ],
)
def test_mistakes_are_refused_before_any_job(arguments, cause, capsys):
    assert main(["plan", *arguments, "--seeds=2", "--out=run"]) == 1
    assert cause in capsys.readouterr().err
    assert not Path("run").exists()


def test_slurm_is_not_ignored_without_seeds(capsys):
    assert main(["collect", "FrozenLake-v1", "--cluster=slurm"]) == 1
    assert "add --seeds 1" in capsys.readouterr().err


def test_a_list_of_one_seed_is_no_count():
    Path("mine.yaml").write_text("seeds: [42]")
    assert read_seeds(parse(EnvOptions, "plan", "", ["--config=mine.yaml"]).seeds, 0) == [42]


def test_seeds_as_they_are_typed():
    for words in (["0", "1", "2"], ["0,1,2"], ["[0, 1, 2]"], ["0-2"], ["3"], ["0-1", "1,2"]):
        assert read_seeds(words, 0) == [0, 1, 2]
    assert read_seeds(["2"], 5) == [5, 6]
    for words in (["two"], ["3-1"], ["0-999999999999"]):
        with pytest.raises(InvmdpError):
            read_seeds(words, 0)


def test_intervals_are_students():
    values = np.random.default_rng(0).normal(size=5)
    found = intervals({s: {"x": x, "name": "text"} for s, x in enumerate(values)} | {5: {"y": 1}})
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert (found["x"]["low"], found["x"]["high"]) == pytest.approx(expected)
    assert (set(found), found["y"]["low"]) == ({"x", "y"}, None)


@pytest.mark.parametrize("first", [{"success_rate": 0.0}, {"error": "no way is known"}])
def test_no_mean_leaves_out_a_seed_that_never_succeeded(first):
    won = [{"seed": seed, "success_rate": 1.0, "mean_steps_to_goal": 4} for seed in (1, 2, 3)]
    with Run("run") as run:
        report_means([{"seed": 0} | first, *won], run)
    assert (summary("run")["success_rate"], summary("run")["mean_steps_to_goal"]) == (0.75, None)
    assert summary("run")["intervals"]["mean_steps_to_goal"]["missing_seeds"] == [0]
    assert "mean_steps_to_goal" in summary("run")["notes"][0]


def test_a_seeds_error_names_flags(capsys):
    assert main(["plan", "FrozenLake-v1", "--steps=3", "--seeds=1", "--out=run"]) == 1
    assert "more --steps" in capsys.readouterr().err
    assert "more --steps" in summary("run")["runs"][0]["error"]
