import gymnasium as gym
import numpy as np
import pytest

import invmdp
from invmdp import InvmdpError, SkillEnv, discover_skills, evaluate_skills
from invmdp.agents.skills_reaching import reach
from invmdp.envs.recorder import collect
from invmdp.envs.textmap import TextMapEnv
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.experiments.reproductions.skills.inferred import truly_effective
from invmdp.skills.information import mutual_information

SMALL = "invmdp/SmallRooms-v0"


def end_of(env, agent, skill, **reset):
    observation, _ = env.reset(**reset)
    for step in range(agent.horizon):
        observation, _, terminated, truncated, _ = env.step(agent.act(observation, skill, step))
        if terminated or truncated:
            break
    return observation


def cells_within(steps, start=(1, 1)):
    truth = true_dynamics(invmdp.make(SMALL))
    source = truth.observations.tolist().index(list(start))
    return {tuple(cell) for cell in truth.observations[truth.distances([source])[0] <= steps]}


@pytest.fixture(scope="module")
def small():
    return discover_skills(SMALL, horizon=8)


def test_24_skills_reach_their_ceiling_within_2000_steps():
    agent, env = discover_skills(SMALL, skills=24, horizon=8), invmdp.make(SMALL)
    assert {tuple(end_of(env, agent, skill)) for skill in range(24)} == cells_within(8)
    scored = evaluate_skills(agent, env)
    assert scored.effective_skills == scored.ceiling == pytest.approx(22.65, abs=0.005)
    assert agent.env_steps <= 2000
    assert scored.coverage == 1
    assert scored.random_walk_ends_covered < scored.ends_covered
    assert scored.random_walk_effective_skills < 1.1


@pytest.mark.parametrize(("horizon", "start"), [(1, (1, 1)), (3, (6, 5)), (5, (2, 4))])
@pytest.mark.parametrize("skills", [None, 30])
def test_other_horizons_and_starts_need_no_new_steps(small, horizon, start, skills):
    agent, env = small.replanned(horizon, skills), invmdp.make(SMALL)
    used = np.flatnonzero(agent.prior(np.array(start)))
    ends = {tuple(end_of(env, agent, skill, options={"start": start})) for skill in used}
    assert ends == cells_within(horizon, start)
    assert len(used) == (skills or len(ends))


def test_the_posterior_names_the_skill_that_ends_there(small):
    env = invmdp.make(SMALL)
    start, skill = env.reset()[0], int(small.prior(env.reset()[0]).argmax())
    assert small.posterior(start, end_of(env, small, skill))[skill] == 1
    (too_far,) = cells_within(9) - cells_within(8)
    assert np.isnan(small.posterior(start, np.array(too_far))).all()


def test_a_horizon_past_the_episode_limit_is_cut_whether_or_not_it_is_declared():
    class Undeclared(gym.wrappers.TimeLimit):
        spec = None

    for env in (invmdp.make(SMALL, max_episode_steps=3), Undeclared(invmdp.make(SMALL), 3)):
        agent = discover_skills(env, horizon=50)
        scored = evaluate_skills(agent, env)
        assert agent.horizon == 3
        assert scored.effective_skills == scored.ceiling == len(cells_within(3))


def test_an_ending_before_the_horizon_is_an_end_and_hides_what_lies_behind():
    env = TextMapEnv("S.G..")
    scored = evaluate_skills(discover_skills(env, horizon=6), env)
    assert scored.effective_skills == scored.ceiling == 3


def test_a_periodic_world_counts_only_ends_of_the_right_parity():
    class Ring(gym.Env):
        observation_space = gym.spaces.Discrete(8, start=5)
        action_space = gym.spaces.Discrete(2, start=-1)

        def reset(self, *, seed=None, options=None):
            self.place = 0
            return 5, {}

        def step(self, action):
            self.place = (self.place + {-1: -1, 0: 1}[action]) % 8
            return 5 + self.place, 0.0, False, False, {}

    agent = discover_skills(Ring(), horizon=5, skills=4)
    assert {end_of(Ring(), agent, skill) for skill in range(4)} == {6, 8, 10, 12}


def test_each_of_several_starts_gets_its_own_skills():
    env = TextMapEnv("S...#S.")
    scored = evaluate_skills(discover_skills(env, horizon=3), env)
    weights = {tuple(each.start): each.weight for each in scored.rollouts}
    assert scored.effective_skills == pytest.approx(4 ** weights[0, 0] * 2 ** weights[0, 5])


def test_many_starts_are_sampled_and_keep_their_luck():
    env = TextMapEnv("S" * 12, slip=0.5)
    scored = evaluate_skills(discover_skills(env, horizon=1, steps=5000), env, rollouts=50)
    assert scored.estimate == "bias-corrected for a sample of starts"
    assert 1.1 < scored.effective_skills < 2


def test_under_slip_rollouts_agree_with_the_true_dynamics_and_with_a_tabulated_policy():
    env = invmdp.make(SMALL, slip=0.2)
    agent, truth = discover_skills(env, horizon=6, steps=20_000), true_dynamics(env)
    exact, cells = truly_effective(agent, truth), truth.observations
    assert evaluate_skills(agent, env).effective_skills == pytest.approx(exact, rel=0.06)
    channel, transition = np.eye(24)[[0] * 24], truth.dense()
    for skill in range(24):
        for step in range(6):
            actions = [agent.act(cell, skill=skill, step=step) for cell in cells]
            channel[skill] = channel[skill] @ transition[actions, range(24)]
    assert np.exp(mutual_information(channel, agent.prior(cells[0]))) == pytest.approx(exact)


@pytest.mark.parametrize("feature", ["position", lambda seen: seen["pose"][:2]])
def test_information_on_position_alone_survives_saving(feature, tmp_path):
    env = invmdp.make("MiniGrid-Empty-5x5-v0")
    discover_skills(env, horizon=8, feature=feature).save(tmp_path)
    agent = invmdp.load(tmp_path)
    ends = {tuple(end_of(env, agent, skill)["pose"][:2]) for skill in range(agent.n_skills)}
    assert agent.n_skills == len(ends) == evaluate_skills(agent, env).effective_skills == 9


def test_skills_from_data_alone_and_from_another_run(tmp_path):
    env = invmdp.make(SMALL)
    agent = discover_skills(env, data=collect(env, 20_000), horizon=4)
    assert agent.env_steps == 0
    agent.save(tmp_path)
    longer = discover_skills(env, start_from=str(tmp_path), steps=0, horizon=8)
    assert evaluate_skills(longer, env).effective_skills == 23


def test_skills_over_a_learned_abstraction_ignore_the_noise():
    env = invmdp.make("invmdp/ControlTable-v0")
    agent = discover_skills(env, abstraction="exbmdp", horizon=6)
    assert evaluate_skills(agent, env).effective_skills == 5


def test_skills_over_a_homomorphism_count_mirror_images_as_one():
    env = TextMapEnv("S..\n...\n..G", stay=False)
    agent = discover_skills(env, abstraction="homomorphism", horizon=6)
    ends = {tuple(sorted(end_of(env, agent, skill))) for skill in range(agent.n_skills)}
    assert len(ends) == evaluate_skills(agent, env).effective_skills == 6


def test_a_partly_explored_world_claims_no_ceiling():
    env = invmdp.make("invmdp/ClassicRooms-v0")
    scored = evaluate_skills(discover_skills(env, steps=150), env)
    assert scored.ceiling is None
    assert scored.effective_skills == scored.skills < 104


@pytest.mark.parametrize("skills", [None, 6])
def test_chained_skills_end_at_a_goal_beyond_the_horizon(small, skills):
    agent, env = small.replanned(2, skills), invmdp.make(SMALL)
    cell = (1, 1)
    chain = agent.chain(np.array(cell), "6,1")
    for skill in chain:
        cell = tuple(end_of(env, agent, skill, options={"start": cell}))
    assert cell == (6, 1)
    assert len(chain) <= 4
    assert reach(agent, env, env.reset()[0], (6, 5)).success
    with pytest.raises(invmdp.NotExploredError, match="not tried often enough"):
        agent.chain(np.array((1, 1)), (0, 0))


def test_the_wrapper_sums_rewards_and_stops_with_the_episode():
    env = TextMapEnv("S..G")
    agent = discover_skills(env, horizon=5)
    wrapped = SkillEnv(env, agent, discount=0.5)
    (skill,) = agent.chain(wrapped.reset()[0])
    _, reward, terminated, _, info = wrapped.step(np.int64(skill))
    assert (reward, terminated, info["skill_steps"], wrapped.env_steps) == (0.25, True, 3, 3)


def test_ppo_learns_a_minigrid_level_over_skills():
    from stable_baselines3 import PPO

    env = invmdp.make("MiniGrid-Empty-5x5-v0", max_steps=8)
    wrapped = SkillEnv(env, discover_skills(env, horizon=8, feature="position"))
    model = PPO("MlpPolicy", wrapped, 3e-3, n_steps=64, seed=0).learn(256)
    assert wrapped.step(model.predict(wrapped.reset()[0], deterministic=True)[0])[1] > 0


@pytest.mark.parametrize(
    ("env", "settings", "words"),
    [
        (SMALL, {"method": "dads"}, "unknown method 'dads'"),
        (SMALL, {"skills": 0}, "at least 1"),
        (SMALL, {"horizon": 2.5}, "whole number"),
        (SMALL, {"skills": 10**9}, "at most 1,000,000"),
        (SMALL, {"feature": "colour"}, "no feature 'colour'"),
        (SMALL, {"method": "inferred", "published": True}, "neural"),
        ("invmdp/PointMass-v0", {"method": "inferred"}, "Discrete actions"),
        ("MiniGrid-DoorKey-16x16-v0", {}, "`layout`"),
    ],
)
def test_bad_settings_are_named(env, settings, words):
    with pytest.raises(InvmdpError, match=words):
        discover_skills(env, **settings)


@pytest.mark.parametrize("asked", [{"skill": -1}, {"skill": 24}, {"skill": 0, "step": 8}])
def test_a_skill_or_step_out_of_range_is_refused(small, asked):
    with pytest.raises(InvmdpError, match="from 0 to"):
        small.act(np.array((1, 1)), **asked)
