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
CLOSE = worlds.uniformly_played(np.array([[[0.6, 0.4], [0.2, 0.8]], [[0.62, 0.38], [0.9, 0.1]]]))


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
        worlds.dense(2, 3, 0).transition, np.array([[0.3, 0.5, 0.2], [0.6, 0.3, 0.1]])
    ),
    "one sure action": worlds.uniformly_played(np.array([np.eye(2), [[0.2, 0.8], [0.35, 0.65]]])),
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


@pytest.mark.parametrize("form", ["float32", ".6f"])
def test_disguised_frequencies_are_never_unique_without_a_spare_equation(form):
    store = worlds.cast if form == "float32" else worlds.rounded
    for seed in range(20):
        given = store(worlds.frequencies(CLOSE.given(1), (3000, 7000), seed), form)
        result = infer_dynamics(**given)
        assert result.verdict != "unique"
        assert not result.determined[0]


@pytest.mark.parametrize("samples", [30, 100, 1000])
def test_frequencies_that_look_like_round_numbers_are_not_exact(samples):
    for seed in range(100):
        given = worlds.frequencies(CLOSE.given(1), (samples, samples), seed)
        solutions = solution_set(given["inverse"], given["policy"])
        if solutions.determined[0]:
            # No reading can tell these from the exact models of a world that someone wrote down.
            written = solutions.maximum_entropy().transition
            assert samples == 30, seed
            assert np.allclose(written, written.round(3), rtol=0), seed


def test_short_numbers_are_unique_on_evidence_or_on_the_callers_word():
    square = worlds.World(worlds.dense(2, 2, 0).transition, np.array([[0.3, 0.7], [0.6, 0.4]]))
    assert infer_dynamics(**square.given(1)).verdict == "unique"
    given = worlds.cast(square.given(1), "float32")
    doubted = infer_dynamics(**given)
    assert (doubted.verdict, "`exact`" in doubted.reason) == ("undecided", True)
    assert infer_dynamics(**given, exact=True).verdict == "unique"
    assert infer_dynamics(**given, tolerance=1e-7).verdict == "unique"
    assert infer_dynamics(**worlds.cast(square.given(2), "float32")).verdict == "unique"


def test_a_well_conditioned_world_is_unique_in_float32_without_a_spare_equation():
    moves = np.stack([np.roll(np.eye(5), shift, axis=1) for shift in range(5)])
    world = worlds.uniformly_played(0.9 * moves + 0.1 * worlds.dense(5, 5, 0).transition)
    result = infer_dynamics(**worlds.cast(world.given(1), "float32"))
    assert (result.verdict, world.error(result) < 1e-5) == ("unique", True)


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
