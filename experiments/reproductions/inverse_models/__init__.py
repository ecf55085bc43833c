"""Hutter and Hansen, "Uniqueness and Complexity of Inverse MDP Models", and the cases it leaves."""

from . import examples, learning, recovery, sweeps

CASES = {
    "examples": examples.verdicts,
    "dimension": sweeps.dimension_law,
    "relaxation": recovery.relaxation,
    "non-linear": recovery.nonlinear,
    "soundness": recovery.soundness,
    "noise": sweeps.noise,
    "solvers": sweeps.solver_map,
    "samples": learning.sample_size,
    "few-labels": learning.few_labels,
}
