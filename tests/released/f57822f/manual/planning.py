import invmdp

env = invmdp.make("invmdp/SparseMaze-v0", slip=0.1)
agent = invmdp.train_planner(env, steps=20_000)
observation, _ = env.reset(seed=0)

plan = agent.plan(observation, goal=(3, 6))
print(plan.actions, plan.probability)
print(len(agent.plan(observation, goal=(3, 6), probability=0.8)))

agent.reset()
done = False
while not done:
    observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
    done = terminated or truncated
