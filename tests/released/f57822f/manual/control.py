import numpy as np

import invmdp

env = invmdp.make("Pendulum-v1")
agent = invmdp.train_controller(env, steps=500, seed=0)  # too few to balance
observation, _ = env.reset(seed=1)
env.step(agent.act(observation))

agent.encode([observation])  # f(s)
abstract = agent.encode_action([observation], np.array([[1.5]]))  # g_s(a), in [-1, 1]
agent.lift_action([observation], abstract)  # back to [[1.5]]
agent.diagnose(agent.experience).summary()  # |Q - Q̄| and the two homomorphism errors
