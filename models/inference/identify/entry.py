"""The entry points on arrays."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ....contracts.errors import InvmdpError, require_at_least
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
    require_at_least("seed", seed, 0)
    evidence = read_evidence(inverse, policy, _by_horizon(inverse2, longer), tolerance)
    rng = np.random.default_rng(seed)
    if successors is not None:
        seen = read_counts("successors", successors, len(evidence.support))
        evidence = replace(evidence, successors=seen)
    if counts:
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


def _by_horizon(
    inverse2: ArrayLike | None, longer: Mapping[int, ArrayLike] | None
) -> dict[int, ArrayLike]:
    models = dict(longer or {})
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
    world, error = Solution.from_joint(joint), sampled.typical_residual(evidence, joint)

    caveat = "samples prove no rank; from exact models of the fitted world it would be"

    def weakened(answer: Answer) -> Answer:
        if answer.verdict == Verdict.AMBIGUOUS:
            return replace(answer, residual=error)
        return Answer(Verdict.UNDECIDED, f"{caveat} {answer.verdict}", answer.dimension, error)

    ambiguous = ideal.verdict == Verdict.AMBIGUOUS and evidence.successors is None
    pair = (ideal, ideal.alternative) if ambiguous and ideal.alternative else ()
    other = max(pair, key=world.distance, default=None)
    return Inference(
        transition=world.transition,
        policy=world.policy,
        verdict=Verdict.AMBIGUOUS if ambiguous else Verdict.UNDECIDED,
        dimension=ideal.dimension if evidence.successors is None else 0,
        residual=error,
        method="likelihood",
        reason=ideal.reason if ambiguous else f"{caveat} {ideal.verdict}",
        answers={number: weakened(answer) for number, answer in ideal.answers.items()},
        alternative=None if other is None else Solution(other.transition, other.policy),
        determined=np.zeros(len(joint), dtype=bool),
    )
