import numpy as np

import invmdp
from invmdp.envs.worlds.lakes import AGENT, STEP_LIMIT
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.experiments.reproductions.grids.lakes import shortfall
from invmdp.experiments.reproductions.grids.scoring import Watched
from invmdp.models.grid.penalties import LocalPenalties


def test_a_slippery_lake_is_played_nearly_as_well_as_its_true_rules_allow():
    env = Watched(invmdp.make("invmdp/RandomLake-v0", size=5, is_slippery=True))
    agent, lost = invmdp.train_planner(env, steps=3000), []
    for seed in range(40):
        invmdp.play(agent, env, seed)
        states = [int((each == AGENT).argmax()) for each in env.observations]
        lost.append(shortfall(true_dynamics(env.unwrapped.lake), STEP_LIMIT, states, env.actions))
    assert np.mean(lost) < 0.02
    assert agent.summary()["plans"] < 2 * len(lost)


def test_a_box_pushed_off_its_target_is_no_penalty_since_pushing_it_on_pays_that_back():
    model = invmdp.train_planner(
        invmdp.make("invmdp/Sokoban-v0", size=7, boxes=2), steps=1200
    ).navigator.model
    assert any(step.reward < -1 for step in model.transitions)
    assert not LocalPenalties(model)
