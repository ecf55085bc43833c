"""Discover skills in the four rooms, judge them by real rollouts, and chain them to a goal."""

import invmdp

env = invmdp.make("invmdp/ClassicRooms-v0")
agent = invmdp.discover_skills(env, horizon=20)

for horizon in (5, 10, 20):
    scored = invmdp.evaluate_skills(agent.replanned(horizon), env)
    print(f"horizon {horizon}: {scored.effective_skills:g} effective skills of {scored.ceiling:g}")
print(f"All from the same {agent.env_steps:,} steps.")

short = agent.replanned(horizon=5)
over_skills = invmdp.SkillEnv(env, short)
observation, _ = over_skills.reset(seed=0)
for skill in short.chain(observation, goal=(11, 11)):
    observation, *_ = over_skills.step(skill)
    print(f"skill {skill} ends at {observation}")
