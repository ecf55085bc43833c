from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import invmdp
from invmdp import InvmdpError, discover_skills, evaluate_skills
from invmdp.envs.textmap import TextMapEnv
from invmdp.models.control.replay import ReplayBuffer
from invmdp.skills.neural.balanced_replay import BalancedReplay

corridor = partial(TextMapEnv, ".S.G")
QUICK = {"horizon": 2, "skills": 4, "width": 32, "batch_size": 32, "num_envs": 16}
QUICK |= {"updates_per_step": 0.1, "learning_rate": 0.01}


def weights(agent):
    return np.concatenate([each.ravel() for each in agent.skills.to_tree()["weights"].values()])


@pytest.mark.parametrize("method", ["vic", "diayn"])
@pytest.mark.parametrize("where", [{"steps": 4000}, {"in_model": True, "model_steps": 4000}])
def test_each_skill_finds_its_own_end_and_is_saved(method, where, tmp_path):
    discover_skills(corridor, method=method, **QUICK, **where).save(tmp_path)
    agent, start = invmdp.load(tmp_path), corridor().reset()[0]
    scored = evaluate_skills(agent, corridor(), rollouts=2)
    assert scored.ceiling == 4
    assert scored.effective_skills > 3.8
    assert agent.env_steps <= where.get("steps", 2000)
    assert agent.prior(start).sum() == pytest.approx(1)
    (skill,) = agent.chain(start, (0, 3))
    assert scored.rollouts[0].traces[skill][-1].tolist() == [0, 3]


@pytest.mark.parametrize("method", ["vic", "diayn"])
def test_the_published_algorithms_tell_two_ends_apart(method):
    fork = partial(TextMapEnv, "GSG")
    agent = discover_skills(
        fork, method=method, published=True, steps=2000, **QUICK | {"skills": 2}
    )
    assert evaluate_skills(agent, fork(), rollouts=2).effective_skills > 1.8


def test_a_learned_prior_beats_the_uniform_ceiling():
    pair = partial(TextMapEnv, "S.")
    agent = discover_skills(pair, method="vic", steps=3000, **QUICK | {"skills": 3})
    assert evaluate_skills(agent, pair(), rollouts=2).effective_skills > 1.95  # Uniform: 1.89.


@pytest.mark.parametrize("method", ["vic", "diayn"])
def test_continuous_skills_part_along_the_chosen_feature(method):
    env, settings = invmdp.make("invmdp/PointMass-v0"), QUICK | {"skills": 2, "horizon": 5}
    agent = discover_skills(env.spec.id, method=method, feature="1", steps=2000, **settings)
    scored = evaluate_skills(agent, env, rollouts=2)
    first, second = (trace[-1, 1] for trace in scored.rollouts[0].traces.values())
    assert abs(first - second) > 0.3
    assert env.action_space.contains(agent.act(env.reset()[0], skill=0, step=0))


def test_skills_are_learned_from_images():
    pictured = partial(TextMapEnv, "GSG", pixels=2)
    settings = QUICK | {"skills": 2, "horizon": 1, "learning_rate": 0.003}
    agent = discover_skills(pictured, method="diayn", steps=800, **settings)
    assert evaluate_skills(agent, pictured(), rollouts=2).effective_skills == 2


@pytest.mark.parametrize("name", ["MiniGrid-Empty-5x5-v0", "invmdp/PointMass-v0", "CartPole-v1"])
def test_a_seed_repeats(name):
    first, again, other = (
        weights(discover_skills(name, method="vic", steps=200, seed=seed, **QUICK))
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("lanes", [1, 3])
def test_every_real_step_is_counted_and_none_passes_the_ceiling(lanes):
    taken = []

    class Counted(gym.Wrapper):
        def step(self, action):
            taken.append(action)
            return super().step(action)

    envs = gym.vector.SyncVectorEnv([lambda: Counted(corridor())] * lanes)
    agent = discover_skills(envs if lanes > 1 else envs.envs[0], method="diayn", steps=99, **QUICK)
    assert 95 < agent.env_steps == len(taken) <= 99


@pytest.mark.parametrize("given", [lambda envs: envs, lambda envs: [envs]])
def test_a_vector_env_that_cannot_be_taken_apart_is_refused(given):
    envs = gym.make_vec("CartPole-v1", 2, vectorization_mode="vector_entry_point")
    with pytest.raises(InvmdpError, match="this vector env"):
        discover_skills(given(envs), method="diayn")


def test_training_starts_from_a_saved_run_of_the_same_design(tmp_path):
    earlier = discover_skills(corridor, method="diayn", steps=200, **QUICK)
    settings = QUICK | {"start_from": str(earlier.save(tmp_path)), "steps": 0}
    assert np.array_equal(weights(discover_skills(corridor, **settings)), weights(earlier))
    with pytest.raises(InvmdpError, match="n_skills 4"):
        discover_skills(corridor, **settings | {"skills": 5})


@pytest.mark.parametrize("capacity", [100, 10_000])
def test_balanced_replay_draws_a_rare_cell_as_often_as_a_common_one(capacity):
    replay = ReplayBuffer(capacity)
    balance = BalancedReplay(replay, np.random.default_rng(0))
    for _ in range(100):
        balance.add({"cell": np.r_[np.zeros(49, int), 1]})
    assert replay.read("cell", balance.draw(2000)).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"steps": 10}, "too few"),
        ({"abstraction": "exbmdp"}, "`in_model`"),
        ({"feature": len}, "not a function"),
        ({"skills": 1000, "horizon": 1000}, "past the limit"),
    ],
)
def test_bad_neural_settings_are_named(settings, words):
    with pytest.raises(InvmdpError, match=words):
        discover_skills(corridor, method="diayn", **settings)
