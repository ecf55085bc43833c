import invmdp

env = invmdp.make("invmdp/ClassicRooms-v0")
agent = invmdp.discover_skills(env, horizon=10, skills=16)
agent.save("skills")
agent = invmdp.load("skills")

start, _ = env.reset(seed=0)
observation = start
for step in range(agent.horizon):
    observation, *_ = env.step(agent.act(observation, skill=3, step=step))
print(agent.prior(start)[3], agent.posterior(start, observation)[3])

world = agent.world
found = invmdp.empowerment(world.dynamics, 5, states=world.state_of(start), closed_loop=True)
print(found.bits, found.upper, found.exact)

from invmdp.agents.skills_reaching import reach

print(agent.chain(start, goal=(11, 11)))
print(reach(agent, env, env.reset()[0], goal=(11, 11)).success)

print(invmdp.evaluate_skills(agent, env).summary())
