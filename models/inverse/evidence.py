"""How many tries it takes before an outcome is trusted to be the only one."""

# An outcome of probability 0.15 is missed in 30 tries with probability 0.85³⁰ < 0.01.
CONFIRMING_TRIES = 30
