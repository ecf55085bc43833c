import numpy as np
import pytest

from invmdp.contracts.errors import InvmdpError
from invmdp.experiments.reproductions.inverse_models import worlds
from invmdp.models.inference.identify import infer_dynamics, relax
from invmdp.models.inference.identify.inputs import read_inputs
from invmdp.models.inference.identify.krylov import conjugate_gradients
from invmdp.models.inference.identify.misfit import ImpliedModel


@pytest.mark.parametrize(
    ("world", "horizon"),
    [
        (worlds.dense(25, 5, 0), 2),
        (worlds.dense(27, 3, 0), 3),
        (worlds.dense(15, 2, 0), 4),
        (worlds.rooms(), 2),
        (worlds.rooms(slip=0.1), 2),
        (worlds.random_grid(0, slip=0.3), 3),
    ],
)
def test_the_relaxation_recovers_the_world(world, horizon):
    found = relax(**world.given(horizon))
    assert found.can_tell
    assert world.error(found) <= min(1e-9, found.error_bounds.max())


def test_the_relaxation_solves_a_sparse_world_that_one_step_leaves_open():
    rng, d = np.random.default_rng(0), 30
    transition = np.zeros((3, d, d))
    for state in range(d):
        transition[:, state, (state + np.arange(5)) % d] = rng.dirichlet(np.ones(5), 3)
    world = worlds.uniformly_played(transition)
    result = infer_dynamics(**world.given())
    assert (result.verdict, result.method) == ("unique", "relaxation")
    assert result.answers["i"].dimension == d * (5 - 3)
    assert world.error(result) < 1e-9


@pytest.mark.parametrize("world", [worlds.rooms("TeleportGrid"), worlds.dense(9, 2, 0)])
def test_the_relaxation_says_when_it_cannot_tell(world):
    found = relax(**world.given())
    assert found.consistent
    assert not found.can_tell


def test_the_relaxation_fits_approximate_input_in_least_squares():
    world, rng = worlds.dense(8, 4, 0), np.random.default_rng(0)
    given = world.given()
    noisy = given["longer"][2] * rng.normal(1, 1e-4, (4, 4, 8, 8))
    assert 1e-7 < world.error(relax(**given | {"longer": {2: noisy / noisy.sum((0, 1))}})) < 1e-3


def test_the_relaxation_needs_consecutive_horizons():
    given = worlds.dense(4, 2, 0).given(3)
    with pytest.raises(InvmdpError, match="consecutive"):
        relax(**given | {"longer": {3: given["longer"][3]}})


@pytest.mark.parametrize(
    ("world", "first_only"),
    [
        (worlds.dense(32, 2, 0), False),
        (worlds.dense(64, 4, 0), True),
        (worlds.rooms("TeleportGrid"), False),
    ],
)
def test_the_nonlinear_solver_does_what_the_relaxation_cannot(world, first_only):
    result = infer_dynamics(**world.given(2, first_only))
    assert (result.verdict, result.dimension, result.method) == ("locally unique", 0, "non-linear")
    assert world.error(result) < 1e-9


def test_a_three_step_model_serves_without_a_two_step_one():
    world = worlds.dense(6, 2, 0)
    given = world.given(3)
    result = infer_dynamics(**given | {"longer": {3: given["longer"][3]}})
    assert world.error(result) < 1e-9
    assert set(result.questions) == {"i", "iii", "v"}


def test_two_steps_reveal_an_unknown_policy():
    world = worlds.dense(6, 3, 0)
    result = infer_dynamics(**world.given() | {"policy": None})
    assert result.verdict == "locally unique"
    assert world.distance(result) < 1e-9


@pytest.mark.parametrize("first_only", [False, True])
def test_derivatives_match_finite_differences_and_their_transposes(first_only):
    rng = np.random.default_rng(0)
    model = read_inputs(**worlds.dense(4, 2, 0).given(3, first_only)).longer[1]
    joint, change = rng.random((2, 4, 2, 4))
    at, slope = ImpliedModel(joint, model), rng.random(model.probability.shape)
    ahead, behind = (ImpliedModel(joint + h * change, model).probability for h in (1e-6, -1e-6))
    np.testing.assert_allclose(at.forward(change), (ahead - behind) / 2e-6, atol=1e-8)
    assert np.vdot(slope, at.forward(change)) == pytest.approx(np.vdot(at.backward(slope), change))


def test_counts_make_the_fit_ignore_badly_sampled_pairs():
    world, rng = worlds.dense(6, 3, 0), np.random.default_rng(0)
    given, counts = world.given(), np.where(rng.random((6, 6)) < 0.3, 3, 10**6)
    exact = given["longer"][2].reshape(9, 6, 6).transpose(1, 2, 0)
    drawn = (rng.multinomial(counts, exact).transpose(2, 0, 1) / counts).reshape(3, 3, 6, 6)
    given |= {"longer": {2: drawn}}
    weighted = infer_dynamics(**given, counts={1: np.full((6, 6), 10**6), 2: counts})
    assert (weighted.verdict, weighted.method) == ("undecided", "likelihood")
    assert world.error(weighted) < 0.02 < 0.1 < world.error(infer_dynamics(**given, exact=True))
    assert world.error(infer_dynamics(**given)) < 0.02


def test_conjugate_gradients_stop_quietly_at_an_overflow():
    with np.errstate(all="raise"):
        solution, steps = conjugate_gradients(lambda x: 1e200 * x, np.full(3, 1e100), 0, 0.1, 5)
    assert (steps, solution.tolist()) == (0, [0, 0, 0])
