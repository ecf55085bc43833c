import invmdp

env = invmdp.make("MiniGrid-DoorKey-8x8-v0")  # a new layout at every reset
agent = invmdp.train_planner(env, seed=0)
observation, _ = env.reset(seed=123)
print(agent.plan(observation).actions)  # a shortest way to the goal
print(agent.plan(observation, goal="pick up the key").actions)

skills = invmdp.discover_skills("invmdp/ClassicRooms-v0", horizon=20)
print(len(skills.prior((1, 1))))  # 104 skills, one for each cell
