"""Learn one maze without rewards, then reach several goals with no further learning."""

import invmdp

MAZE = """
#########
#S..#...#
#.#.#.#.#
#.#...#G#
#########
"""

env = invmdp.make("invmdp/TextMap-v0", text=MAZE)
agent = invmdp.train_planner(env, seed=0)
start, _ = env.reset(seed=0)

print("to G:", agent.plan(start).actions)
print("to row 3, column 1:", agent.plan(start, goal=(3, 1)).actions)
print("to the right half:", agent.plan(start, goal=lambda cell: cell[1] > 4).actions)
try:
    agent.plan(start, goal=(0, 0))
except invmdp.UnreachableError as error:
    print("into the wall:", error)

agent.save("runs/maze")
print("played:", invmdp.play(invmdp.load("runs/maze"), env).success)
