import json

import numpy as np
import pytest

from invmdp.contracts.errors import InvmdpError
from invmdp.envs.data.files import save_transitions
from invmdp.envs.factory import make
from invmdp.envs.recorder import collect
from invmdp.experiments.cli import main
from invmdp.experiments.reproductions.inverse_models import worlds
from invmdp.models.inference.identify import infer_dynamics

WORLD = worlds.dense(4, 2, 0)


def arrays():
    given = WORLD.given()
    return {
        "inverse": given["inverse"],
        "policy": WORLD.policy.copy(),
        "inverse2": given["longer"][2],
    }


@pytest.mark.parametrize(
    ("name", "index", "value", "message"),
    [
        ("inverse", (1, 2, 3), -0.1, r"inverse\[1, 2, 3\] is -0.1"),
        ("inverse", (1, 2, 3), np.inf, r"inverse\[1, 2, 3\] is inf"),
        ("inverse", (1, 2, 3), 2.0, r"inverse\[:, 2, 3\] sums to 2"),
        ("inverse", (1, 2, 3), np.nan, r"inverse\[:, 2, 3\] has NaN"),
        ("inverse", (slice(None), 2, 3), 0.0, r"inverse\[:, 2, 3\] sums to 0.* NaN"),
        ("policy", (3, 0), 5.0, r"policy\[3, :\] sums to 5"),
        ("policy", 3, np.nan, r"policy\[3, :\] has NaN"),
        ("inverse2", (0, 1, 2, 3), 2.0, r"inverse2\[:, :, 2, 3\] sums to 2"),
    ],
)
def test_a_bad_entry_is_named_by_array_and_index(name, index, value, message):
    given = arrays()
    given[name][index] = value
    with pytest.raises(InvmdpError, match=message):
        infer_dynamics(**given)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inverse": np.ones((4, 4, 2))}, r"inverse must have the shape .* not \(4, 4, 2\)"),
        ({"policy": WORLD.policy.T}, r"policy must have the shape \[s, a\] = \(4, 2\)"),
        ({"inverse2": np.ones((4, 4, 4))}, r"inverse2 must .* \(2, 2, 4, 4\) or .* \(2, 4, 4\)"),
        ({"policy": [["a", "b"]] * 4}, "policy must hold real numbers"),
        ({"policy": [[1], [1, 0]]}, "policy is not a rectangular array"),
        ({"counts": {1: np.ones((4, 4))}}, "inverse2 is given without counts2"),
        ({"counts": np.ones((4, 4))}, "counts must be a dict"),
        ({"seed": 1.5}, "seed must be a whole number"),
        ({"tolerance": -1}, "tolerance must be"),
        ({"inverse": np.broadcast_to(0.5, (2, 10**5, 10**5)), "inverse2": None}, "GiB"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    with pytest.raises(InvmdpError, match=message):
        infer_dynamics(**arrays() | change)


def test_lists_of_rounded_numbers_give_the_same_world():
    world = worlds.dense(3, 5, 0)
    result = infer_dynamics(world.given(1)["inverse"].round(6).tolist(), world.policy.round(6))
    assert result.verdict == "unique"
    assert world.error(result) < 1e-4


@pytest.mark.parametrize("d", [2, 4])
@pytest.mark.parametrize("places", [3, 4, 5])
def test_rounding_that_keeps_the_row_sums_is_not_an_inconsistency(d, places):
    world = worlds.dense(d, 2, 1)
    given = world.given(2, first_only=True)
    inverse, policy = given["inverse"].round(places), world.policy.round(places)
    result = infer_dynamics(inverse, policy, given["longer"][2].round(places))
    assert result.verdict in ("unique", "locally unique")
    assert world.error(result) < 30 * 10.0**-places


def test_rounding_excuses_no_real_contradiction():
    other = worlds.dense(2, 2, 2).given(2, first_only=True)["longer"][2]
    given = worlds.dense(2, 2, 1).given(1)
    result = infer_dynamics(given["inverse"].round(4), given["policy"], other.round(4))
    assert result.verdict == "inconsistent"


@pytest.mark.parametrize(("d", "k", "horizon"), [(3, 5, 1), (8, 2, 2)])
def test_float32_that_was_widened_and_normalised_again_is_still_solved(d, k, horizon):
    world = worlds.dense(d, k, 0)
    given = worlds.cast(worlds.cast(world.given(horizon), "float32"), "float64")
    given["inverse"] /= given["inverse"].sum(axis=0)
    given["longer"] = {i: model / model.sum(axis=(0, 1)) for i, model in given["longer"].items()}
    result = infer_dynamics(**given | {"policy": world.policy})
    assert result.verdict in ("unique", "locally unique")
    assert world.error(result) < 1e-5


def infer(folder, *arguments):
    status = main(["infer", *map(str, arguments), "--out", str(folder / "run")])
    summary = folder / "run" / "summary.json"
    return status, json.loads(summary.read_text()) if summary.exists() else None


def test_the_command_writes_dynamics_and_verdicts(tmp_path):
    np.savez(tmp_path / "models.npz", **arrays())
    status, summary = infer(tmp_path, tmp_path / "models.npz")
    assert (status, summary["verdict"], summary["dimension"]) == (0, "unique", 0)
    assert (summary["questions"]["i"], summary["questions"]["ii"]) == ("ambiguous", "unique")
    with np.load(tmp_path / "run" / "dynamics.npz") as saved:
        np.testing.assert_allclose(saved["transition"], WORLD.transition, atol=1e-9)
        assert saved["i_transitions"].shape == (2, 2, 4, 4)


def test_options_for_experience_are_not_ignored_beside_a_file(tmp_path, capsys):
    np.savez(tmp_path / "models.npz", **arrays())
    assert infer(tmp_path, tmp_path / "models.npz", "--model", "neural") == (1, None)
    assert "need --data" in capsys.readouterr().err


def test_the_command_learns_from_experience(tmp_path):
    save_transitions(tmp_path / "walk.npz", collect(make("invmdp/SmallRooms-v0"), 5000))
    status, summary = infer(tmp_path, "--data", tmp_path / "walk.npz")
    assert (status, summary["method"]) == (0, "likelihood")
    with np.load(tmp_path / "run" / "dynamics.npz") as saved:
        np.testing.assert_allclose(saved["transition"], worlds.rooms().transition, atol=1e-3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b"0.5,0.5", "is no .npz file"),
        ({"B": np.ones(2)}, "has no array 'inverse'"),
        ({"inverse": np.ones((1, 1, 1)), "policy": None}, "Python objects"),
        ({"inverse": np.ones((1, 1, 1)), "polcy": np.ones((1, 1))}, "name it 'policy'"),
    ],
)
def test_a_bad_file_is_one_line(tmp_path, capsys, content, message):
    path = tmp_path / "models.npz"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content is not None:
        np.savez(path, **content)
    assert infer(tmp_path, path) == (1, None)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
