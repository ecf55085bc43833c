command: plan
env: maze.txt
kwargs:
  slip: 0.2
layout: null
data: []
seeds: []
cluster: local
cluster_settings: {}
seed: 0
steps: 2000
start_from: null
trainer:
  max_steps: 130
model: neural
model_settings: {}
abstraction: null
abstraction_settings: {}
exploration: uniform
goal: null
episodes: 3
train_on: []
