command: bench
cases:
- count
repeats: 1
seed: 3
