# wandb sweep examples/sweep.yaml, then wandb agent SWEEP_ID on each machine.
# Any option can be a parameter. A dot reaches into one, as kwargs.slip does.
program: invmdp
method: grid
metric:
  name: success_rate
  goal: maximize
parameters:
  steps:
    values: [5000, 20000]
  exploration:
    values: [uniform, planned]
  kwargs.slip:
    values: [0.0, 0.1]
  seed:
    values: [0, 1, 2]
command:
  - ${program}
  - plan
  - invmdp/SparseMaze-v0
  - --wandb=online
  - ${args}
