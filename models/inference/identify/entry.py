"""The entry points on arrays."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ....contracts.errors import InvmdpError, require_whole
from . import sampled
from .analysis import Finding, analyse_one_step
from .evidence import Evidence, GivenModel, read_counts, read_evidence
from .longer import analyse_longer
from .questions import answer_questions
from .records import Answer, Inference, Solution, Verdict
from .relaxation import Relaxation, relaxed_pairs, solve_relaxation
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
        tolerance: The absolute error of the given probabilities, beyond rounding.
        seed: For restarts and for the search for a second solution.
    """
    evidence = read_evidence(inverse, policy, _by_horizon(inverse2, longer), tolerance)
    rng = np.random.default_rng(require_whole("seed", seed, 0))
    if successors is not None:
        seen = read_counts("successors", successors, len(evidence.support))
        evidence = replace(evidence, successors=seen)
    if counts := _keyed("counts", counts):
        return _from_samples(sampled.with_counts(evidence, counts), rng)
    return _from_exact(evidence, rng)


def solution_set(
    inverse: ArrayLike, policy: ArrayLike | None = None, *, tolerance: float = 0.0
) -> SolutionSet:
    """Every world with this one-step inverse model. The arguments are `infer_dynamics`'s."""
    return SolutionSet(read_evidence(inverse, policy, {}, tolerance))


def relax(
    inverse: ArrayLike,
    policy: ArrayLike,
    inverse2: ArrayLike | None = None,
    *,
    longer: Mapping[int, ArrayLike] | None = None,
    tolerance: float = 0.0,
) -> Relaxation:
    """Run the linear relaxation alone. The arguments are `infer_dynamics`'s."""
    evidence = read_evidence(inverse, policy, _by_horizon(inverse2, longer), tolerance)
    if evidence.policy is None or not relaxed_pairs(evidence):
        raise InvmdpError(
            "the relaxation needs the policy and models at two consecutive horizons; "
            "give them, or use infer_dynamics"
        )
    return solve_relaxation(evidence, evidence.live)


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


def _from_exact(
    evidence: Evidence, rng: np.random.Generator, known: Fit | None = None
) -> Inference:
    solutions = SolutionSet(evidence)
    if (coarser := evidence.coarsened(solutions.residual)) is not evidence:
        return _from_exact(coarser, rng, known)
    single = analyse_one_step(replace(evidence, longer=()), solutions, rng)
    whole = analyse_longer(evidence, solutions, rng, known) if evidence.longer else single
    missed = whole.fit.residual > evidence.precision.fit
    if missed and (rounded := evidence.as_rounded()) is not evidence:
        result, error = _from_exact(rounded, rng), rounded.precision.tolerance
        return replace(result, reason=f"{result.reason}, allowing {error:.0e} for rounded decimals")

    def given(model: GivenModel) -> Finding:
        if len(evidence.longer) == 1 and model is evidence.longer[0]:
            return whole
        return analyse_longer(replace(evidence, longer=(model,)), solutions, rng, whole.fit)

    return Inference(
        transition=whole.fit.solution.transition,
        policy=whole.fit.solution.policy,
        verdict=whole.verdict,
        dimension=whole.dimension,
        residual=whole.fit.residual,
        method=whole.method,
        reason=whole.reason,
        answers=answer_questions(evidence, single, given),
        alternative=whole.others[0].solution if whole.others else None,
        determined=solutions.determined | (whole.verdict == Verdict.UNIQUE),
    )


def _from_samples(evidence: Evidence, rng: np.random.Generator) -> Inference:
    """Fit by likelihood. Samples prove no rank, but an equally likely second world is a fact."""
    joint = sampled.most_likely(evidence)
    ideal = _from_exact(sampled.idealised(evidence, joint), rng, Fit(joint, 0.0))
    world, (error, noise) = Solution.from_joint(joint), sampled.residual_and_noise(evidence, joint)
    fits = error <= 2 * noise + evidence.precision.fit
    caveat = "samples prove no rank; from exact models of the fitted world it would be"
    misfit = f"the likeliest world found misses by {error:.2g}, where sampling explains {noise:.2g}"

    def weakened(answer: Answer) -> Answer:
        if not fits:
            return Answer(Verdict.UNDECIDED, misfit, None, error)
        if answer.verdict == Verdict.AMBIGUOUS:
            return replace(answer, residual=error)
        return Answer(Verdict.UNDECIDED, f"{caveat} {answer.verdict}", answer.dimension, error)

    whole = weakened(Answer(ideal.verdict, ideal.reason, ideal.dimension, error))
    if fits and evidence.successors is not None:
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
