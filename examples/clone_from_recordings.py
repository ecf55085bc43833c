"""Clone an expert from recordings that have no actions and show only every third frame."""

import numpy as np
import torch

import invmdp

GAP = 3
env = invmdp.make("Taxi-v4")
model = invmdp.train_planner(env, seed=0)  # Learned from play without rewards.

# The planner stands in for the expert here. Its actions are not recorded.
frames, last = [], []
for seed in range(600):
    observation, _ = env.reset(seed=seed)
    episode = [observation, *(env.step(action)[0] for action in model.plan(observation).actions)]
    kept = episode[::-GAP][::-1]
    frames += kept
    last += [False] * (len(kept) - 1) + [True]

result = invmdp.label_experience(model, {"observations": frames, "terminated": last}, gap=GAP)
steps = result.experience
print(f"{len(frames):,} frames became {len(steps):,} labelled steps")


def cloned(actions):
    """The success rate of a policy that is fitted to these actions."""
    policy = torch.nn.Embedding.from_pretrained(torch.zeros(500, 6), freeze=False)
    optimiser = torch.optim.Adam(policy.parameters(), lr=0.1)
    for _ in range(50):
        optimiser.zero_grad()
        logits = policy(torch.tensor(steps.observations))
        torch.nn.functional.cross_entropy(logits, torch.tensor(actions)).backward()
        optimiser.step()
    choices, wins = policy.weight.argmax(dim=1).tolist(), 0
    for seed in range(1000, 1100):
        observation, terminated, truncated = env.reset(seed=seed)[0], False, False
        while not (terminated or truncated):
            action = env.action_space.start + choices[observation]  # Experience counts from 0.
            observation, _, terminated, truncated, _ = env.step(action)
        wins += terminated
    return wins / 100


print("success of the clone:", cloned(steps.actions))
print("with the labels shuffled:", cloned(np.random.default_rng(0).permutation(steps.actions)))
