"""Whether numbers that look rounded or sampled are exact all the same, and else how to read them.

A world written in tenths has inverse models such as 7/9 and 0.92, which might as well be
frequencies or rounded numbers. They are exact if they agree in a way that chance would not give.
"""

from dataclasses import replace

import numpy as np

from ....contracts.arrays import Bools, Floats
from . import refutation
from .granularity import Granularity, common_denominator, denominators
from .inputs import Inputs
from .solutions import SolutionSet

_UNITS_APART = 4
"""Columns of B that are fewer last places apart give round dynamics by chance."""
_DENOMINATOR_GROWTH = 2
"""Cancelling hides about this factor in B's denominators. Solving with frequencies in place of
exact models gives far larger ones."""
_MANY_STATES = 3
"""Frequencies give plain dynamics at one or two states now and then, but hardly ever at so many."""
_SMALL_DENOMINATOR, _DECIMALS = 12, 1000
"""People write small fractions, or up to three decimals shared among actions or successors."""
_BEYOND_ROUNDING = 1e-3
"""Rounded models agree to about their last place, and not to this share of it."""
_PLENTY = 1e8
"""The samples credited to a model of full precision, when it stands beside frequencies."""


def fit_shows_exact(inputs: Inputs, residual: float) -> bool:
    """Longer models add more equations than unknowns, so only exact ones leave no residual.

    A longer model that is defined where no path leads is wrong at any precision.
    """
    unit = min((g.unit for g in inputs.granularities if g.unit), default=1.0)
    fits = residual <= min(inputs.precision.fit, _BEYOND_ROUNDING * unit)
    return fits or refutation.unreachable_end(inputs) is not None


def one_step_shows_exact(inputs: Inputs, solutions: SolutionSet) -> bool:
    """Whether B and π fit exactly, and all the dynamics that they determine are as plain as B."""
    if not inputs.sums_to_one or not fit_shows_exact(inputs, solutions.residual):
        return False
    stochastic = solutions.determined_as_shown & ~inputs.deterministic
    if not stochastic.any():
        return True
    if not inputs.one_step.granularity.error:
        # Only π looks round. Spare equations would expose an error in it.
        return bool((inputs.support.sum(1)[stochastic] < inputs.n_actions).all())
    return not inputs.policy_granularity.error and _plain_dynamics(inputs, solutions, stochastic)


def _plain_dynamics(inputs: Inputs, solutions: SolutionSet, states: Bools) -> bool:
    model, k = inputs.one_step, inputs.n_actions
    # Dynamics in which a possible successor vanishes look plain, but do not have this B.
    vanished = solutions.centre <= solutions.error_bounds[:, None]
    if (vanished & inputs.support)[states].any():
        return False
    rows = np.nan_to_num(solutions.maximum_entropy().transition[:, states])
    errors = np.tile(solutions.error_bounds[states] + inputs.precision.rounding, k)[:, None]
    found = denominators(rows.reshape(len(errors), -1), errors)
    if np.isinf(largest := found.max()):
        return False
    if states.sum() < _MANY_STATES and not _handwritten(inputs, found):
        return False
    if unit := model.granularity.unit:
        values = np.linalg.svd(model.probability[states], compute_uv=False)
        weakest = values[np.arange(len(values)), inputs.support[states].sum(1) - 1].min()
        return bool(round(largest * unit, 6) <= 1 and round(weakest / unit, 6) >= _UNITS_APART)
    # Rows over one denominator keep B's as small as theirs. Rows over several multiply them.
    given = _DENOMINATOR_GROWTH * model.implied_counts().sum(1).max()
    return bool(common_denominator(found) <= given or largest**2 <= k * given)


def _handwritten(inputs: Inputs, found: Floats) -> bool:
    """Whether the dynamics, with denominators `found`, and π are in numbers that people choose."""
    shared = _DECIMALS * inputs.n_actions * len(inputs.support)
    chosen = [found]
    if inputs.policy is not None:
        chosen.append(denominators(inputs.policy, inputs.precision.rounding))
    commons = (common_denominator(each) if np.isfinite(each).all() else np.inf for each in chosen)
    return all(common <= _SMALL_DENOMINATOR or shared % common == 0 for common in commons)


def as_exact(inputs: Inputs) -> Inputs:
    """The same inputs, once the one-step model has shown itself exact."""
    one_step = replace(inputs.one_step, granularity=Granularity())
    return replace(inputs, one_step=one_step, policy_granularity=Granularity())


def with_shown_error(inputs: Inputs) -> Inputs:
    """The same inputs, with the tolerance that their numbers call for.

    Short decimals may be frequencies. If so, a longer model will not fit within half a unit.
    """
    shown = (g.unit / 2 if g.unit and inputs.longer else g.error for g in inputs.granularities)
    error = max(inputs.precision.tolerance, *shown)
    return replace(inputs, precision=replace(inputs.precision, tolerance=error))


def with_implied_counts(inputs: Inputs) -> Inputs:
    """The same inputs as estimates from the fewest samples that give their frequencies."""
    one_step, *longer = (
        replace(model, counts=np.minimum(model.implied_counts(), _PLENTY))
        for model in inputs.models
    )
    return replace(inputs, one_step=one_step, longer=tuple(longer))
