import numpy as np
import pytest

from invmdp.experiments.reproductions.inverse_models import worlds
from invmdp.experiments.reproductions.inverse_models.examples import examples
from invmdp.experiments.reproductions.inverse_models.recovery import WRONG, soundness_case
from invmdp.models.inference.identify import first_action_inverse, infer_dynamics

EXAMPLES = examples()


def assert_is_a_solution(solution, given, tolerance=1e-7):
    for horizon, model in {1: given["inverse"], **given.get("longer", {})}.items():
        models = worlds.World(solution.transition, solution.policy).given(horizon, model.ndim == 3)
        implied = models["longer"].get(horizon, models["inverse"])
        np.testing.assert_allclose(implied, model, atol=tolerance)
    if given.get("policy") is not None:
        live = solution.policy.any(axis=1)
        np.testing.assert_allclose(solution.policy[live], given["policy"][live], atol=tolerance)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_papers_examples(name):
    given, verdict, dimension = EXAMPLES[name]
    result = infer_dynamics(**given)
    assert (result.verdict, result.dimension) == (verdict, dimension)
    assert (result.alternative is not None) == (verdict == "ambiguous")
    if result.alternative is not None:
        assert_is_a_solution(result.alternative, given)
        assert result.distance(result.alternative) > 1e-3


def test_the_questions_follow_the_input():
    world = worlds.dense(4, 2, 0)
    assert list(infer_dynamics(**world.given(1)).questions) == ["i", "iii", "v"]
    assert list(infer_dynamics(**world.given(2, True)).questions) == ["i", "iii", "v", "vi"]
    assert list(infer_dynamics(**world.given(2)).questions) == ["i", "ii", "iii", "iv", "v", "vi"]


def test_witnesses_differ_in_the_thing_asked():
    given = worlds.product(worlds.dense(3, 2, 0), 3, 0).given(1)
    answers = infer_dynamics(**given).answers
    for witness in answers["iii"].witnesses + answers["v"].witnesses:
        assert_is_a_solution(witness, given)
    first, second = (
        first_action_inverse(w.transition, w.policy, 2) for w in answers["v"].witnesses
    )
    assert np.abs(first - second).max() > 1e-3
    first, second = (worlds.World(**vars(w)).given()["longer"][2] for w in answers["iii"].witnesses)
    assert np.abs(first - second).max() > 1e-3


def test_open_dynamics_can_leave_one_answer():
    inert = infer_dynamics(**worlds.action_independent(5, 3, 0).given()).questions
    assert [inert[number] for number in ("i", "ii")] == ["ambiguous"] * 2
    assert [inert[number] for number in ("iii", "iv", "v", "vi")] == ["unique"] * 4
    product = infer_dynamics(**EXAMPLES["product, two steps"][0]).questions
    assert (product["ii"], product["iv"]) == ("ambiguous", "locally unique")


def test_first_actions_can_be_determined_while_sequences_are_not():
    world = worlds.dense(4, 2, 0)
    inert = worlds.World(world.transition[[0, 0]], world.policy)
    questions = infer_dynamics(**inert.given(1)).questions
    assert (questions["iii"], questions["v"]) == ("ambiguous", "unique")


@pytest.mark.parametrize(("d", "k"), [(3, 4), (8, 3), (7, 2)])
def test_an_invented_two_step_model_is_refuted(d, k):
    invented = np.random.default_rng(0).dirichlet(np.full(k * k, 0.3), (d, d)).T.reshape(k, k, d, d)
    result = infer_dynamics(**worlds.dense(d, k, 0).given() | {"longer": {2: invented}})
    assert (result.verdict, result.dimension) == ("inconsistent", None)
    assert result.questions["i"] != "inconsistent"


def test_a_model_defined_where_no_path_leads_is_refuted():
    given = worlds.rooms().given()
    given["longer"][2][:, :, 0, 23] = 1 / 25
    result = infer_dynamics(**given)
    assert result.verdict == "inconsistent"
    assert "from state 0 to 23" in result.reason


def test_a_failed_search_proves_nothing():
    given = worlds.dense(12, 2, 0).given()
    nudged = given["longer"][2] * np.random.default_rng(0).normal(1, 1e-3, (2, 2, 12, 12))
    given |= {"longer": {2: nudged / nudged.sum((0, 1))}}
    assert infer_dynamics(**given).verdict == "undecided"


def test_an_action_never_taken_is_unknown_and_a_dead_end_is_terminal():
    world = worlds.rooms()
    world.policy[0], world.transition[:, 5] = [0, 0.25, 0.25, 0.25, 0.25], np.nan
    result = infer_dynamics(**world.given())
    dynamics = result.to_dynamics()
    assert result.verdict == "unique"
    assert np.isnan(result.transition[0, 0]).all()
    assert np.flatnonzero(dynamics.terminal).tolist() == [5]
    assert dynamics.known.sum() == 24 * 5 - 1 - 5


def test_a_seed_repeats_the_second_solution():
    given = worlds.dense(5, 2, 0).given(1)
    first, again, other = (infer_dynamics(**given, seed=seed).alternative for seed in (1, 1, 2))
    assert first.distance(again) == 0 < first.distance(other)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_verdicts_on_real_worlds_never_lie(dtype):
    unique = 0
    for seed in range(1000, 1060):
        world, given = soundness_case(dtype, seed)
        result = infer_dynamics(**given)
        assert "inconsistent" not in (result.verdict, *result.questions.values()), seed
        if result.verdict == "unique":
            unique += 1
            assert world.error(result) <= WRONG[dtype], seed
        if result.verdict == "ambiguous":
            assert_is_a_solution(result.alternative, given, 1e-4)
    assert unique >= 20


@pytest.mark.parametrize("widen", [False, True])
def test_float32_rounding_is_not_mistaken_for_rank(widen):
    rng = np.random.default_rng(0)
    inverse = (1 + 5e-8 * rng.standard_normal((3, 3, 3))).astype("f") / 3
    inverse = inverse.astype(float) if widen else inverse
    assert infer_dynamics(inverse, np.full((3, 3), 1 / 3)).dimension == 6


@pytest.mark.parametrize(("d", "n_free", "first_only"), [(4, 3, False), (6, 4, True)])
def test_a_product_world_is_open_by_one_free_chain_a_controlled_state(d, n_free, first_only):
    given = worlds.product(worlds.dense(d, 2, 1), n_free, 1).given(2, first_only)
    result = infer_dynamics(**given)
    assert (result.verdict, result.dimension) == ("ambiguous", d * n_free * (n_free - 1))
    assert_is_a_solution(result.alternative, given)


def test_a_large_world_that_ignores_actions_has_its_dimension():
    result = infer_dynamics(**worlds.action_independent(60, 2, 0).given(2))
    assert (result.verdict, result.dimension) == ("ambiguous", 60 * 59)


def test_samples_that_no_world_explains_are_not_called_ambiguous():
    world = worlds.dense(5, 3, 0)
    inverse, counts = world.given(1)["inverse"], {1: np.full((5, 5), 1e4)}
    assert infer_dynamics(inverse, world.policy, counts=counts).verdict == "ambiguous"
    result = infer_dynamics(inverse, np.eye(3)[[0] * 5], counts=counts)
    assert {result.verdict, *result.questions.values()} == {"undecided"}
    assert result.dimension is None
