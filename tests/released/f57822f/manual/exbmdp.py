import invmdp

env = invmdp.make("invmdp/PeriodicTrack-v0")
agent = invmdp.train_planner(env, abstraction="exbmdp", steps=5000)
goal, wanted = env.reset(seed=1)
observation, info = env.reset(seed=2)
for action in agent.plan(observation, goal).actions:
    observation, _, _, _, info = env.step(action)
assert info["state"] == wanted["state"] and agent.summary()["states"] == 40

from invmdp.agents.exbmdp import check_encoder
from invmdp.envs.recorder import collect

env = invmdp.make("invmdp/ControlTable-v0")  # observes s + 5·bit
steps = collect(env, 3000)
assert check_encoder(lambda x: x % 5, steps, env).verdict == "consistent"
assert check_encoder(lambda x: x, steps, env).verdict == "shattered"
assert check_encoder(lambda x: x % 5 > 2, steps, env).verdict == "collapsed"

import numpy as np
from invmdp.models.abstraction.exbmdp.factor import controlled_factor

rng = np.random.default_rng(0)
controlled, exogenous = rng.dirichlet(np.ones(3), (2, 3)), rng.dirichlet(np.ones(4), 4)
factor = controlled_factor(np.kron(controlled, exogenous))
assert np.allclose(factor.transition, controlled)
