"""The machinery behind `bench` and `reproduce`. Nothing here judges a time."""

import json

import numpy as np
import pytest

from invmdp.experiments.benchmarks import tabular
from invmdp.experiments.benchmarks.mazes import random_maze
from invmdp.experiments.cli import main


def test_benchmark_peers_compute_what_we_do():
    dynamics = random_maze(200, seed=0, slip=0.1)
    ours, theirs = tabular._expected_steps(dynamics), tabular._value_iteration(dynamics)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)
    given = (tabular.uniform_transitions(dynamics, 5000, 0), dynamics.n_states, dynamics.n_actions)
    inferred = tabular._count_and_infer(*given).transition
    np.testing.assert_allclose(inferred.data, tabular._count_forward(*given), atol=1e-12)


def test_a_reproduction_puts_its_rows_in_the_summary(tmp_path):
    assert main(["reproduce", "goals", "--cases", "corridor", "--out", str(tmp_path)]) == 0
    (row,) = json.loads((tmp_path / "summary.json").read_text())["corridor"]
    assert row["largest_error"] < 1e-9


@pytest.mark.parametrize("command", [["bench"], ["reproduce", "goals"]])
def test_an_unknown_case_lists_the_choices(command, tmp_path, capsys):
    assert main([*command, "--cases", "nope", "--out", str(tmp_path / "run")]) == 1
    assert "unknown case 'nope'; choose from" in capsys.readouterr().err
