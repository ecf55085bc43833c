import invmdp

agent = invmdp.train_planner(["MiniGrid-DoorKey-6x6-v0", "MiniGrid-KeyCorridorS3R1-v0"])
print(agent.navigator.rules())

env = invmdp.make("MiniGrid-LockedRoom-v0")
observation, _ = env.reset(seed=0)
plan = agent.plan(observation)
print(len(plan), plan.shortest)

agent.reset()
done = False
while not done:
    observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
    done = terminated or truncated
assert reward > 0

import invmdp

env = invmdp.make("MiniGrid-DoorKey-6x6-v0")
agent = invmdp.train_planner(env)
observation, _ = env.reset(seed=0)
print(agent.plan(observation, "open the door").actions)
print(agent.plan(observation, lambda seen: seen["pose"][1] == 4).actions)
