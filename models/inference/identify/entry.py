"""The entry points on arrays."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ....contracts.errors import InvmdpError, require_whole
from . import exactness, sampled
from .analysis import Finding, analyse_one_step
from .inputs import GivenModel, Inputs, read_counts, read_inputs
from .longer import analyse_longer
from .misfit import residual
from .questions import answer_questions
from .records import Answer, Inference, Solution, Verdict
from .relaxation import RelaxedSolution, relaxed_pairs, solve_relaxation
from .search import Fit
from .solutions import SolutionSet


def infer_dynamics(
    inverse: ArrayLike,
    policy: ArrayLike | None = None,
    inverse2: ArrayLike | None = None,
    *,
    longer: Mapping[int, ArrayLike] | None = None,
    counts: Mapping[int, ArrayLike] | None = None,
    successors: ArrayLike | None = None,
    tolerance: float = 0.0,
    exact: bool = False,
    seed: int = 0,
) -> Inference:
    """Infer p(s' | s, a) from inverse models, and say whether anything else fits them.

    Args:
        inverse: [a, s, s']: p(a | s, s'), NaN where s' cannot follow s.
        policy: [s, a]: π(a | s). If it is None, it is inferred with the dynamics.
        inverse2: [a, a', s, s''] for both actions or [a, s, s''] for the first alone.
        longer: Models like `inverse2` for other horizons, keyed by horizon.
        counts: For estimated models, the samples [s, end] behind each one, keyed by horizon.
        successors: [s, s']: how often each transition was seen, with or without its action.
        tolerance: The absolute error of the probabilities, if it is more than their digits show.
        exact: Take the numbers as they stand, even if they look rounded or sampled.
        seed: For restarts and for the search for a second solution.
    """
    inputs = read_inputs(inverse, policy, _by_horizon(inverse2, longer), tolerance, exact)
    rng = np.random.default_rng(require_whole("seed", seed, 0))
    if successors is not None:
        seen = read_counts("successors", successors, len(inputs.support))
        inputs = replace(inputs, successors=seen)
    if counts := _keyed("counts", counts):
        return _from_samples(sampled.with_counts(inputs, counts), rng)
    if inputs.looks_exact:
        return _or_sampled(_from_exact(inputs, rng), inputs, rng)
    if not inputs.longer and exactness.one_step_shows_exact(inputs, SolutionSet(inputs)):
        return _from_exact(exactness.as_exact(inputs), rng)
    if inputs.longer and inputs.sums_to_one:
        result = _from_exact(inputs, rng)
        if exactness.fit_shows_exact(inputs, result.residual):
            return result
    return _from_inexact(inputs, rng)


def solution_set(
    inverse: ArrayLike,
    policy: ArrayLike | None = None,
    *,
    tolerance: float = 0.0,
    exact: bool = False,
) -> SolutionSet:
    """Every world with this one-step inverse model. The arguments are `infer_dynamics`'s."""
    inputs = read_inputs(inverse, policy, {}, tolerance, exact)
    solutions = SolutionSet(inputs)
    if inputs.looks_exact:
        return solutions
    if exactness.one_step_shows_exact(inputs, solutions):
        return SolutionSet(exactness.as_exact(inputs))
    return SolutionSet(exactness.with_shown_error(inputs))


def relax(
    inverse: ArrayLike,
    policy: ArrayLike,
    inverse2: ArrayLike | None = None,
    *,
    longer: Mapping[int, ArrayLike] | None = None,
    tolerance: float = 0.0,
    exact: bool = False,
) -> RelaxedSolution:
    """Run the linear relaxation alone. The arguments are `infer_dynamics`'s."""
    inputs = read_inputs(inverse, policy, _by_horizon(inverse2, longer), tolerance, exact)
    if inputs.policy is None or not relaxed_pairs(inputs):
        raise InvmdpError(
            "the relaxation needs the policy and models at two consecutive horizons; "
            "give them, or use infer_dynamics"
        )
    relaxed = solve_relaxation(inputs, inputs.live)
    if inputs.looks_exact:
        return relaxed
    joint = inputs.one_step.probability * relaxed.chain[:, None]
    if exactness.fit_shows_exact(inputs, residual(joint, inputs)):
        return relaxed
    return solve_relaxation(exactness.with_shown_error(inputs), inputs.live)


def _keyed(name: str, arrays: Mapping[int, ArrayLike] | None) -> dict[int, ArrayLike]:
    if arrays is None:
        return {}
    if not isinstance(arrays, Mapping):
        raise InvmdpError(
            f"{name} must be a dict from horizons to arrays, not a {type(arrays).__name__}"
        )
    return {require_whole(f"a horizon in {name}", key, 1): array for key, array in arrays.items()}


def _by_horizon(
    inverse2: ArrayLike | None, longer: Mapping[int, ArrayLike] | None
) -> dict[int, ArrayLike]:
    models = _keyed("longer", longer)
    if inverse2 is not None and models.setdefault(2, inverse2) is not inverse2:
        raise InvmdpError("the two-step model is given both as inverse2 and in longer; drop one")
    return models


def _from_inexact(inputs: Inputs, rng: np.random.Generator) -> Inference:
    """Read the numbers as rounded, or as frequencies if they look so or fit in no other way."""
    shown = [model.granularity for model in inputs.models]
    # A longer model tests a rounded reading. One step alone cannot.
    frequencies = any(g.looks_sampled and not (g.unit and inputs.longer) for g in shown)
    if frequencies and not inputs.precision.tolerance:
        return _as_sampled(inputs, rng)
    rounded = exactness.with_shown_error(inputs)
    result, error = _from_exact(rounded, rng), rounded.precision.tolerance
    return _or_sampled(
        _noted(result, f"the numbers show an error of up to {error:.1g}"), rounded, rng
    )


def _or_sampled(result: Inference, inputs: Inputs, rng: np.random.Generator) -> Inference:
    """`result`, unless it misses numbers that may be frequencies, and that fit when read so."""
    missed = result.verdict != Verdict.UNIQUE and result.residual > inputs.precision.fit
    if missed and inputs.may_hide_samples:
        estimate = _as_sampled(inputs, rng)
        return result if estimate.dimension is None else estimate
    return result


def _as_sampled(inputs: Inputs, rng: np.random.Generator) -> Inference:
    estimate = _from_samples(exactness.with_implied_counts(inputs), rng)
    return _noted(estimate, "the numbers look like sample frequencies")


def _noted(result: Inference, note: str) -> Inference:
    settled = result.verdict == Verdict.UNIQUE or "`exact`" in result.reason
    hint = "" if settled else ", unless they are `exact`"
    return replace(result, reason=f"{result.reason}; {note}{hint}")


def _from_exact(inputs: Inputs, rng: np.random.Generator, known: Fit | None = None) -> Inference:
    solutions = SolutionSet(inputs)
    if (coarser := inputs.coarsened(solutions.residual)) is not inputs:
        return _from_exact(coarser, rng, known)
    single = analyse_one_step(replace(inputs, longer=()), solutions, rng)
    whole = analyse_longer(inputs, solutions, rng, known) if inputs.longer else single

    def given(model: GivenModel) -> Finding:
        if len(inputs.longer) == 1 and model is inputs.longer[0]:
            return whole
        return analyse_longer(replace(inputs, longer=(model,)), solutions, rng, whole.fit)

    return Inference(
        transition=whole.fit.solution.transition,
        policy=whole.fit.solution.policy,
        verdict=whole.verdict,
        dimension=whole.dimension,
        residual=whole.fit.residual,
        method=whole.method,
        reason=whole.reason,
        answers=answer_questions(inputs, single, given),
        alternative=whole.others[0].solution if whole.others else None,
        determined=solutions.determined | (whole.verdict == Verdict.UNIQUE),
    )


def _from_samples(inputs: Inputs, rng: np.random.Generator) -> Inference:
    """Fit by likelihood. Samples prove no rank, but an equally likely second world is a fact."""
    joint = sampled.most_likely(inputs)
    ideal = _from_exact(sampled.idealised(inputs, joint), rng, Fit(joint, 0.0))
    world, (error, noise) = Solution.from_joint(joint), sampled.residual_and_noise(inputs, joint)
    fits = error <= sampled.STANDARD_ERRORS * noise + inputs.precision.fit
    caveat = "samples prove no rank; from exact models of the fitted world it would be"
    misfit = f"the likeliest world found misses by {error:.2g}, where sampling explains {noise:.2g}"

    def weakened(answer: Answer) -> Answer:
        if not fits:
            return Answer(Verdict.UNDECIDED, misfit, None, error)
        if answer.verdict == Verdict.AMBIGUOUS:
            return replace(answer, residual=error)
        return Answer(Verdict.UNDECIDED, f"{caveat} {answer.verdict}", answer.dimension, error)

    whole = weakened(Answer(ideal.verdict, ideal.reason, ideal.dimension, error))
    if fits and inputs.successors is not None:
        reason = "samples prove no rank; with the successors' counts, exact models would fix it"
        whole = Answer(Verdict.UNDECIDED, reason, 0, error)
    ambiguous = whole.verdict == Verdict.AMBIGUOUS
    pair = (ideal, ideal.alternative) if ambiguous and ideal.alternative else ()
    other = max(pair, key=world.distance, default=None)
    return Inference(
        transition=world.transition,
        policy=world.policy,
        verdict=whole.verdict,
        dimension=whole.dimension,
        residual=error,
        method="likelihood",
        reason=whole.reason,
        answers={number: weakened(answer) for number, answer in ideal.answers.items()},
        alternative=None if other is None else Solution(other.transition, other.policy),
        determined=np.zeros(len(joint), dtype=bool),
    )
