"""Missions are followed step by step beside the env's own verifier, on random play."""

from collections import Counter

import numpy as np
import pytest
from minigrid.envs.babyai.core.levelgen import LevelGen

import invmdp
from invmdp.envs.grid_formats import grid_of
from invmdp.models.grid.perception import Perception

# Left, right, forward, pick up, drop, toggle and done. Toggling seldom spares the boxes.
WEIGHTS = np.array([3, 3, 5, 3, 2, 1, 0.2])


def verdicts(env, seed, before_step=lambda: None):
    """For each step, whether the automaton has been met, and whether the env has paid."""
    perceive, rng = Perception(grid_of(env.observation_space), 2, 7), np.random.default_rng(seed)
    percept = perceive(env.reset(seed=seed)[0])
    assert percept.mission.goal is not None
    for action in rng.choice(7, 500, p=WEIGHTS / WEIGHTS.sum()).tolist():
        before_step()
        observation, reward, terminated, truncated, _ = env.step(action)
        percept = perceive.after(percept, action, observation)
        yield perceive.mission_met(percept), reward > 0
        if terminated or truncated:
            return


def small_levels(**settings):
    return invmdp.make(
        LevelGen(
            room_size=5,
            num_rows=1,
            num_cols=2,
            num_dists=4,
            locked_room_prob=0,
            max_steps=500,
            **settings,
        )
    )


def test_the_automaton_is_met_exactly_when_the_verifier_is():
    env, ended = small_levels(), Counter()
    for seed in range(150):
        # Unless it is told, the verifier goes on seeing an object where it was picked up.
        steps = list(verdicts(env, seed, env.unwrapped.update_objs_poss))
        assert all(met == paid for met, paid in steps), (seed, env.unwrapped.mission)
        if steps[-1][1]:
            ended.update(env.unwrapped.mission.replace(",", "").split())
    words = "go pick open put left right front behind and then after"
    assert set(words.split()) <= ended.keys()


def test_the_automaton_is_never_ahead_of_the_unaided_verifier():
    env = small_levels(instr_kinds=["seq"], action_kinds=["goto", "pickup"])
    steps = [step for seed in range(40) for step in verdicts(env, seed)]
    assert all(paid for met, paid in steps if met)
    assert sum(met for met, _ in steps) > 5


@pytest.mark.parametrize(
    "level", ["MiniGrid-PutNear-6x6-N2-v1", "BabyAI-PutNextS5N2Carrying-v1", "BabyAI-PickupDist-v0"]
)
def test_other_levels_pay_exactly_when_their_mission_is_met(level):
    env = invmdp.make(level)
    steps = [step for seed in range(150 if "Near" in level else 25) for step in verdicts(env, seed)]
    assert all(met == paid for met, paid in steps)
    assert any(paid for _, paid in steps)
