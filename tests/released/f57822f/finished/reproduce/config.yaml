command: reproduce
cases:
- examples
repeats: 1
name: inverse-models
seed: 0
