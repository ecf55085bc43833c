"""A learned encoder gives no state to a frame that is unlike all it was fitted on."""

import gymnasium as gym
import numpy as np
import pytest

import invmdp
from invmdp.agents.planner.agent import PlannerAgent
from invmdp.contracts.errors import NotExploredError

RING, NEVER_MET, DISTRACTORS = 8, 8, 12


class NoisyRing(gym.Env):
    observation_space = gym.spaces.Box(-9, 9, (RING + 1 + DISTRACTORS,))
    action_space = gym.spaces.Discrete(3)

    def frame(self, state, distraction=1.0):
        code = np.eye(RING + 1)[state] + self.np_random.normal(0, 0.02, RING + 1)
        return np.r_[code, self.np_random.normal(0, distraction, DISTRACTORS)].astype(np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return self.frame(0), {}

    def step(self, action):
        self.state = (self.state + action - 1) % RING
        return self.frame(self.state), 0.0, False, False, {}


@pytest.fixture(scope="module")
def ring():
    agent = invmdp.train_planner(env := NoisyRing(), abstraction="exbmdp", steps=3000)
    return PlannerAgent.from_tree(agent.to_tree()), env


@pytest.mark.parametrize("distraction", [1.0, 3.0])
def test_fresh_frames_are_labelled_also_under_stronger_distractors(ring, distraction):
    agent, env = ring
    labels = agent.label([env.frame(step % RING, distraction) for step in range(5000)])
    assert (labels.actions == 2).all()


def test_noise_and_a_state_never_met_are_unknown(ring):
    agent, env = ring
    noise = np.random.default_rng(0).uniform(-4, 4, (200, *env.observation_space.shape))
    for strange in (noise, [env.frame(NEVER_MET) for _ in range(200)]):
        assert not agent.label(strange, gap=5).labelled.any()
        with pytest.raises(NotExploredError):
            agent.plan(strange[0], env.frame(3))


def test_nan_is_refused(ring):
    agent, env = ring
    nan, fine = env.frame(0) * np.nan, env.frame(3)
    for call in (agent.plan, agent.posterior, agent.act, lambda *frames: agent.label(frames)):
        for frames in ((nan, fine), (fine, nan)):
            with pytest.raises(invmdp.InvmdpError, match="NaN"):
                call(*frames)


def test_a_model_saved_without_a_reach_still_plans(ring):
    agent, env = ring
    tree = agent.to_tree()
    del tree["navigator"]["abstraction"]["reader"]["reach"]
    assert PlannerAgent.from_tree(tree).plan(env.frame(0), env.frame(2)).actions == (2, 2)
