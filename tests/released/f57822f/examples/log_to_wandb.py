"""Train from Python, with a run folder and a wandb run for each seed.

The runs are offline. Upload them with `wandb sync runs/*/wandb/offline-run-*`, or pass
wandb="online" after `wandb login`.
"""

import invmdp
from invmdp.agents.episodes import play

ENV, EPISODES = "FrozenLake-v1", 100

for seed in range(2):
    config = {"env": ENV, "seed": seed, "steps": 20_000}
    with invmdp.Run(wandb="offline", config=config, name="lake") as run:
        env = invmdp.make(ENV)
        agent = invmdp.train_planner(env, seed=seed, steps=config["steps"], monitor=run)
        run.save_model(agent)

        successes = 0
        for episode in range(EPISODES):
            successes += play(agent, env, seed=1000 + episode).success
            run.log({"play/success_rate": successes / (episode + 1)})
        run.report(agent.summary() | {"success_rate": successes / EPISODES})
