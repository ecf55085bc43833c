from dataclasses import replace

import numpy as np
import pytest

from invmdp.contracts.errors import InvmdpError
from invmdp.contracts.monitor import Monitor
from invmdp.envs.factory import make
from invmdp.envs.recorder import collect
from invmdp.envs.transitions import Transitions
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.experiments.reproductions.inverse_models import learning, worlds
from invmdp.models.inference.identify import infer_dynamics
from invmdp.models.inference.one_step import infer
from invmdp.models.inverse.counts import fit_counts
from invmdp.models.inverse.neural import fit_neural
from invmdp.models.inverse.pairs import PairCounts
from invmdp.models.inverse.protocol import FitContext
from invmdp.models.inverse.transition_counts import TransitionCounts
from invmdp.models.inverse.two_step import learn_inverse_models
from invmdp.models.inverse.unlabelled import same_policy

ROOMS = make("invmdp/SmallRooms-v0", slip=0.1)
WALK = collect(ROOMS, 40_000)


def pairs_of(experience, d):
    return PairCounts.of(TransitionCounts.of(experience, d, 5))[0]


@pytest.mark.parametrize("first_only", [False, True])
def test_counted_two_step_models_approach_the_exact_ones(first_only):
    models, world = learn_inverse_models(WALK, ROOMS, first_only=first_only), worlds.rooms(slip=0.1)
    exact = world.given(2, first_only)["longer"][2]
    np.testing.assert_array_equal(models.observations, true_dynamics(ROOMS).observations)
    np.testing.assert_array_equal(np.isnan(models.inverse2), np.isnan(exact))
    assert np.nanmax(np.abs(models.inverse2 - exact) * np.sqrt(models.counts[2])) < 2.5
    assert world.error(infer_dynamics(**models.arguments())) < 0.07


def test_two_learned_steps_find_what_one_leaves_open():
    env, world = make("invmdp/TeleportGrid-v0"), worlds.rooms("TeleportGrid")
    models = replace(learn_inverse_models(collect(env, 40_000), env), successors=None)
    single = infer_dynamics(models.inverse, models.policy, counts={1: models.counts[1]})
    assert single.verdict == "ambiguous"
    assert world.error(infer_dynamics(**models.arguments())) < 0.15 < 0.5 < world.error(single)


def test_no_window_spans_two_episodes():
    cut = replace(WALK[:100], truncated=np.arange(100) % 10 == 9)
    assert learn_inverse_models(cut, ROOMS).counts[2].sum() == 90
    with pytest.raises(InvmdpError, match="no two consecutive steps"):
        learn_inverse_models(replace(cut, truncated=np.ones(100, bool)), ROOMS)


def test_the_neural_two_step_model_beats_counts_on_images_and_repeats():
    env = make("invmdp/SmallRooms-v0", slip=0.1, pixels=1)
    walk, truth = collect(env, 1500), true_dynamics(env)
    counted, neural, again = (
        learn_inverse_models(walk, env, model=name, first_only=True)
        for name in ("counts", "neural", "neural")
    )
    order = [(truth.observations == row).all((1, 2, 3)).argmax() for row in counted.observations]
    exact = worlds.rooms(slip=0.1).given(2, True)["longer"][2][:, order][:, :, order]
    errors = [np.nanmean((models.inverse2 - exact) ** 2) for models in (neural, counted)]
    assert errors[0] < 0.85 * errors[1]
    np.testing.assert_array_equal(neural.inverse2, again.inverse2)
    found = infer_dynamics(**neural.arguments()).transition
    assert np.nanmean(np.abs(found - truth.dense()[:, order][:, :, order]).sum(axis=2) / 2) < 0.1


def error_ratio(fit, truth, n, share):
    pairs = pairs_of(learning.draw_uniformly(truth, n, share, seed=0), truth.shape[1])
    found, forward = infer(fit(pairs)).dense(), learning.counted_forward(pairs)
    errors = [learning.total_variation(model, truth, pairs) for model in (found, forward)]
    return errors[0] / errors[1]


def test_unlabelled_transitions_improve_the_counted_model():
    truth = worlds.rooms("ClassicRooms", slip=0.1).transition
    assert error_ratio(fit_counts, truth, 100_000, 0.01) < 0.85
    assert error_ratio(fit_counts, truth, 10_000, 1.0) == pytest.approx(1)


def test_unlabelled_transitions_improve_the_neural_model_further():
    env = make("invmdp/SmallRooms-v0", slip=0.1, pixels=1)
    truth = true_dynamics(env)
    context = FitContext(env.observation_space, truth.observations.copy, 0, Monitor(), {})
    assert error_ratio(lambda pairs: fit_neural(pairs, context), truth.dense(), 25_000, 0.01) < 0.5


def test_a_deterministic_world_stays_deterministic_where_it_is_labelled():
    truth = worlds.rooms().transition
    pairs = pairs_of(learning.draw_uniformly(truth, 20_000, 0.1, seed=0), 24)
    np.testing.assert_allclose(infer(fit_counts(pairs)).dense(), truth, atol=1e-9)


def test_the_neural_model_finds_a_deterministic_world_from_few_labels():
    env = make("invmdp/SmallRooms-v0", pixels=1)
    truth = true_dynamics(env)
    context = FitContext(env.observation_space, truth.observations.copy, 0, Monitor(), {})
    pairs = pairs_of(learning.draw_uniformly(truth.dense(), 20_000, 0.01, seed=0), 24)
    assert np.isnan(learning.counted_forward(pairs)).any()
    np.testing.assert_array_equal(infer(fit_neural(pairs, context)).dense(), truth.dense())


def test_unlabelled_transitions_from_another_policy_are_not_used():
    truth = worlds.rooms(slip=0.1).transition
    labelled = learning.draw_uniformly(truth, 2000, 1.0, seed=0)
    rightwards = learning.draw_uniformly(truth[[1, 1, 1, 0, 2]], 20_000, 0.0, seed=1)
    pairs = pairs_of(Transitions.join([labelled, rightwards]), 24)
    assert not same_policy(pairs)
    np.testing.assert_allclose(infer(fit_counts(pairs)).dense(), learning.counted_forward(pairs))
