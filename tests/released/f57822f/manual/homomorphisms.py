import invmdp

env = invmdp.make("invmdp/TextMap-v0", text="G....\n.....\n.....\n.....\n....S", stay=False)
agent = invmdp.learn_abstraction(env, method="homomorphism")
print(agent.n_states, agent.encode([(1, 3), (3, 1)]))  # 15, and one id twice

planner = invmdp.train_planner(env, abstraction="homomorphism")
print(planner.plan((4, 4), goal=(2, 2)).actions)
print(planner.navigator.image(goal=(2, 2)).n_states)  # this goal's own image

import numpy as np
from invmdp.models.abstraction import homomorphism as hom

ring = np.stack([np.roll(np.eye(8), step, axis=1) for step in (1, -1)])  # [a, s, s']
mdp = hom.FiniteMDP.with_goal(ring, [0])  # or with_reward(ring, reward[s, a])

reduced = hom.minimal_image(mdp)
print(reduced.state_map)  # [0 1 2 3 4 3 2 1]
print(reduced.lift_policy(hom.optimal_policy(reduced.image)))

same_actions = np.tile([0, 1], (8, 1))
print(hom.check(hom.from_maps(mdp, reduced.state_map, same_actions)))  # not exact: g must mirror

print(hom.lax_metric(mdp, discount=0.9)[1].round(2))
print(hom.merge_within(mdp, radius=8.5).n_states)  # 3
