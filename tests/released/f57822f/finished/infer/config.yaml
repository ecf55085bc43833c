command: infer
file: inverse.npz
tolerance: 0.0
seed: 0
data: []
model: counts
first_only: false
trainer: {}
