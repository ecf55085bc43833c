import invmdp

with invmdp.Run("runs/script", config={"seed": 0}, resume=True) as run:
    agent = invmdp.train_planner("FrozenLake-v1", seed=0, steps=5_000, monitor=run)
    run.save_model(agent)
    run.report(agent.summary())
