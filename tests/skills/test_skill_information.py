from itertools import product

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import softmax

from invmdp.models.inference.dynamics import TabularDynamics
from invmdp.skills.empowerment import empowerment
from invmdp.skills.estimation import estimate_information, held_out_information
from invmdp.skills.inferred.repertoire import InferredSkills
from invmdp.skills.information import capacity, ceiling, mutual_information


def random_world(seed, d=4, k=2, branching=2):
    rng = np.random.default_rng(seed)
    transition = np.zeros((k, d, d))
    for action, state in product(range(k), range(d)):
        successors = rng.choice(d, branching, replace=False)
        transition[action, state, successors] = rng.dirichlet(np.ones(branching))
    return transition


def ends_of(transition, start, policy):
    """`policy[t][s]` is an action."""
    states = np.arange(transition.shape[1])
    belief = (states == start).astype(float)
    for actions in policy:
        belief = belief @ transition[list(actions), states]
    return belief


def capacity_by_a_general_solver(channel):
    channel = np.unique(np.round(channel, 12), axis=0)
    found = optimize.minimize(
        lambda logits: -mutual_information(channel, softmax(logits)), np.zeros(len(channel))
    )
    return -found.fun / np.log(2)


def test_capacity_of_the_z_channel_is_the_textbook_value():
    found = capacity(np.array([[1.0, 0.0], [0.5, 0.5]]))
    assert found.lower == pytest.approx(np.log(5 / 4), abs=1e-6)
    assert found.prior == pytest.approx([0.6, 0.4], abs=1e-3)


@pytest.mark.parametrize(("outcomes", "skills"), [(3, 2), (3, 3), (3, 4), (2, 5), (1, 3)])
def test_the_ceiling_is_the_best_of_all_assignments(outcomes, skills):
    prior = np.full(skills, 1 / skills)
    best = max(
        mutual_information(np.eye(outcomes)[list(ends)], prior)
        for ends in product(range(outcomes), repeat=skills)
    )
    assert ceiling(outcomes, skills) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(3))
def test_empowerment_matches_enumeration(seed):
    transition = random_world(seed, d=3)
    dynamics = TabularDynamics.given(transition)
    sequences = [[(a,) * 3 for a in actions] for actions in product(range(2), repeat=2)]
    policies = list(product(product(range(2), repeat=3), repeat=2))
    for closed_loop, inputs in ((False, sequences), (True, policies)):
        channel = np.array([ends_of(transition, 0, policy) for policy in inputs])
        found = empowerment(dynamics, 2, 0, closed_loop)
        assert found.exact.all()
        assert found.bits[0] == pytest.approx(capacity_by_a_general_solver(channel), abs=1e-3)


@pytest.mark.parametrize("closed_loop", [False, True])
def test_past_the_cap_the_bounds_hold_the_exact_value(closed_loop, monkeypatch):
    dynamics = TabularDynamics.given(random_world(1, d=5))
    exact = empowerment(dynamics, 3, 0, closed_loop)
    monkeypatch.setattr("invmdp.skills.empowerment.MAX_INPUTS", 4)
    bounded = empowerment(dynamics, 3, 0, closed_loop)
    assert exact.exact.all()
    assert not bounded.exact.any()
    assert 0.5 * exact.bits <= bounded.bits <= exact.upper <= bounded.upper


@pytest.mark.parametrize("seed", range(4))
def test_deterministic_empowerment_counts_ends_of_any_feature(seed):
    transition, terminal = random_world(seed, d=150, k=3, branching=1), np.arange(150) % 11 == 0
    dynamics, labels = TabularDynamics.given(transition, terminal), np.arange(150) // 2
    expected = []
    for start in range(150):
        ends = {start}
        for _ in range(4):
            ends = {s if terminal[s] else transition[a, s].argmax() for s in ends for a in range(3)}
        expected.append(len({labels[end] for end in ends}))
    assert 2 ** empowerment(dynamics, 4, outcomes=labels).bits == pytest.approx(expected)
    assert 2 ** empowerment(dynamics, 4, 7, outcomes=labels).bits == pytest.approx(expected[7])


def test_an_open_grid_has_61_ends_at_horizon_5():
    cells = np.array(list(product(range(11), repeat=2)))
    moves = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)]
    transition = np.array([np.eye(121)[(cells + move).clip(0, 10) @ [11, 1]] for move in moves])
    assert empowerment(TabularDynamics.given(transition), 5, 60).bits == pytest.approx(np.log2(61))


def test_untried_actions_make_empowerment_a_bound():
    transition = np.array([np.eye(3)[[1, 2, 2]], np.eye(3)])
    transition[1, 1] = np.nan
    found = empowerment(TabularDynamics.given(transition), 2)
    assert found.exact.tolist() == [False, False, True]
    assert 2 ** found.bits[0] == pytest.approx(3)


@pytest.mark.parametrize("seed", range(4))
def test_stochastic_skills_come_near_the_closed_loop_capacity(seed):
    transition = random_world(seed, d=5)
    dynamics = TabularDynamics.given(transition)
    skills = InferredSkills(dynamics, 3)
    policies = [
        [[skills.action(0, state, skill, step) for state in range(5)] for step in range(3)]
        for skill in range(5)
    ]
    channel, prior = np.array([ends_of(transition, 0, each) for each in policies]), skills.prior(0)
    best = empowerment(dynamics, 3, 0, closed_loop=True)
    assert best.exact.all()
    assert 0.95 * best.bits <= mutual_information(channel, prior) / np.log(2) <= best.upper
    end = int((prior @ channel).argmax())
    joint = prior * channel[:, end]
    assert skills.posterior(0, end) == pytest.approx(joint / joint.sum())


def test_estimates_from_rollouts_do_not_flatter():
    rng, prior = np.random.default_rng(0), np.full(40, 1 / 40)

    def counts(channel, rollouts):
        return sparse.csr_array(rng.multinomial(rollouts, channel).astype(float))

    noise = np.full((40, 500), 1 / 500)
    information, bound = estimate_information(counts(noise, 10), prior)
    assert bound
    assert information < 0.02
    channel = 0.8 * np.eye(40) + 0.2 * rng.dirichlet(np.full(40, 0.1), 40)
    truth = mutual_information(channel, prior)
    information, bound = estimate_information(counts(channel, 200), prior)
    assert not bound
    assert information == pytest.approx(truth, abs=0.06)
    assert truth - 0.6 < held_out_information(counts(channel, 10), prior) < truth
