"""Verdicts allow for the precision that the numbers show, and exact round numbers keep theirs."""

import json
from fractions import Fraction

import numpy as np
import pytest

from invmdp import InvmdpError
from invmdp.experiments.cli import main
from invmdp.experiments.reproductions.inverse_models import worlds
from invmdp.experiments.reproductions.inverse_models.recovery import WRONG, soundness_case
from invmdp.models.inference.identify import infer_dynamics, relax, solution_set
from invmdp.models.inference.identify.granularity import denominators

NEAR = worlds.uniformly_played(np.array([[[0.7, 0.3], [0.2, 0.8]], [[0.7015, 0.2985], [0.9, 0.1]]]))


@pytest.mark.parametrize("form", [form for form in WRONG if form not in ("float64", "float32")])
def test_no_solver_is_certain_and_wrong(form):
    for seed in range(1000, 1015):
        world, given = soundness_case(form, seed)
        result = infer_dynamics(**given)
        assert "inconsistent" not in (result.verdict, *result.questions.values()), seed
        assert result.verdict != "locally unique" or world.error(result) < 0.03, seed
        solutions = solution_set(given["inverse"], given["policy"])
        found = [(result, result.determined), (solutions.maximum_entropy(), solutions.determined)]
        if given["longer"]:
            found.append((relaxed := relax(**given), relaxed.determined))
        for solution, determined in found:
            errors = np.abs(solution.transition - world.transition)[:, determined]
            assert errors.max(initial=0) <= WRONG[form], seed


def test_near_identical_actions_need_their_digits(tmp_path):
    assert infer_dynamics(**NEAR.given(1)).verdict == "unique"
    given = worlds.rounded(NEAR.given(1), ".3f")
    assert "unique" not in infer_dynamics(**given).questions.values()
    low, high = solution_set(given["inverse"], given["policy"]).bounds(0, 0, 0)
    assert low <= 0.7 <= high
    np.savez(file := tmp_path / "models.npz", inverse=given["inverse"], policy=given["policy"])
    for flags, verdict in (([], "undecided"), (["--exact"], "unique")):
        assert main(["infer", str(file), *flags, f"--out={tmp_path / verdict}"]) == 0
        summary = json.loads((tmp_path / verdict / "summary.json").read_text())
        assert summary["verdict"] == verdict
        assert ("--exact" in summary["reason"]) == (verdict == "undecided")


@pytest.mark.parametrize("spec", [".4f", ".3e", ".9f"])
def test_enough_digits_still_prove_uniqueness(spec):
    world = worlds.dense(3, 6, 0)
    result = infer_dynamics(**worlds.rounded(world.given(1), spec))
    assert (result.verdict, world.error(result) < 1e-3) == ("unique", True)


def ring(slip):
    moves = np.stack([np.roll(np.eye(6), shift, axis=1) for shift in (-1, 0, 1)])
    return worlds.uniformly_played((1 - slip) * moves + slip * moves.mean(0))


ROUND_WORLDS = {
    "tenths": worlds.uniformly_played(np.array([[[7, 3], [6, 4]], [[2, 8], [3, 7]]]) / 10),
    "a chosen policy": worlds.World(
        worlds.dense(2, 2, 0).transition, np.array([[0.3, 0.7], [0.6, 0.4]])
    ),
    "deterministic rooms": worlds.rooms(),
    "slippery rooms": worlds.rooms(slip=0.1),
    "a slippery ring": ring(0.3),
    "a very slippery ring": ring(0.75),
}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", ROUND_WORLDS)
def test_exact_worlds_in_round_numbers_stay_unique(name, dtype):
    for horizon in (1, 2):
        result = infer_dynamics(**worlds.cast(ROUND_WORLDS[name].given(horizon), dtype))
        assert (result.verdict, ROUND_WORLDS[name].error(result) < 1e-5) == ("unique", True)


def test_a_deterministic_world_is_unique_from_rounded_numbers_and_from_samples():
    world = worlds.rooms()
    for given in (worlds.rounded(world.given(1), ".2f"), worlds.sampled(world, 1, 200, seed=1)):
        result = infer_dynamics(**given)
        assert (result.verdict, world.error(result)) == ("unique", 0)


def test_a_pair_that_is_a_tenth_off_is_a_mistake():
    with pytest.raises(InvmdpError, match=r"policy\[0, :\] sums to 0.9"):
        infer_dynamics(NEAR.given(1)["inverse"], [[0.5, 0.4], [0.5, 0.5]])


def test_denominators_are_those_of_the_fractions():
    counts = np.random.default_rng(0).integers(0, 10 ** np.arange(1, 7)[:, None, None], (6, 50, 3))
    counts = counts.reshape(-1, 3) + np.array([1, 0, 0])
    expected = [np.lcm.reduce([Fraction(k, row.sum()).denominator for k in row]) for row in counts]
    assert denominators(counts / counts.sum(1, keepdims=True), 2e-15).tolist() == expected
    assert np.isinf(denominators(np.array([[1 / np.pi, 1 - 1 / np.pi]]), 2e-15)).all()
