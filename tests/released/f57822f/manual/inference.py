import numpy as np
import invmdp
from invmdp.models.inference.identify import one_step_inverse, sequence_inverse

rng = np.random.default_rng(0)
transition = rng.dirichlet(np.ones(8), size=(3, 8))  # [a, s, s']
policy = np.full((8, 3), 1 / 3)  # [s, a]
inverse = one_step_inverse(transition, policy)
inverse2 = sequence_inverse(transition, policy, 2)

result = invmdp.infer_dynamics(inverse, policy)
print(result.verdict, result.dimension)  # ambiguous 40

result = invmdp.infer_dynamics(inverse, policy, inverse2)
print(result.verdict, np.allclose(result.transition, transition))  # unique True

np.savez("models.npz", inverse=inverse, policy=policy, inverse2=inverse2)

from invmdp.models.inference.identify import solution_set

solutions = solution_set(inverse, policy)
print(solutions.consistent, solutions.dimension)  # True 40, that is d(d − k)
solutions.basis(state=0)  # [5, 8]: the changes to J[0] that keep B and π
solutions.maximum_entropy().transition  # what infer_dynamics returns
solutions.nearest(np.ones((8, 8)))  # nearest in KL to successor counts
solutions.sample(10, seed=0)  # close to uniform, by hit-and-run
low, high = solutions.bounds(action=0, state=1, successor=2)  # on p(2 | 1, 0)

from invmdp.models.inference import horizon, sequences

dynamics = result.to_dynamics()
horizon.first_action(dynamics, start=0, goal=5, horizon=1000)  # p(a | s, g, i)
horizon.sequence_probability(dynamics, 0, 5, [2, 0, 1])
best = sequences.likeliest_sequences(dynamics, 0, 5, horizon=4, count=3)
print(best.actions, best.probability, best.exact)

from invmdp.envs.recorder import collect
from invmdp.models.inverse.two_step import learn_inverse_models

env = invmdp.make("invmdp/TeleportGrid-v0")
models = learn_inverse_models(collect(env, 20_000), env)
learned = invmdp.infer_dynamics(**models.arguments())  # state s is models.observations[s]
