import gymnasium as gym
import numpy as np

import invmdp

env = gym.make("FrozenLake-v1", is_slippery=False)
experience = invmdp.collect_experience(env, steps=5_000, seed=0)
invmdp.save_transitions("lake.npz", experience, env)

agent = invmdp.train_planner(data="lake.npz")
assert len(agent.plan(0).actions) == 6

# A dict of arrays works as a file does. Here one action in ten is known.
columns = dict(np.load("lake.npz"))
columns["labelled"] = np.arange(5_000) % 10 == 0
checked = invmdp.load_transitions(columns, env)
