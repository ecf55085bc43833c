"""Mostly unlabelled experience: B from the few transitions with actions, J from the many without.

The unlabelled transitions from a state are shared out among the actions so that each pair keeps
its count and each action gets its share π(a | s). Of all such tables, Sinkhorn's scaling finds
the one nearest in KL to what B suggests. The second condition is Σₛ' B J = π, the equation of
one-step inference, here used to correct B and not to find J.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from ...contracts.arrays import Floats
from ...contracts.monitor import Monitor
from .pairs import PairCounts, normalised

_SCALINGS = 100
"""Sinkhorn iterations. They are cheap, so there is no test of convergence."""
_NEGLIGIBLE = 0.1
"""A share below this much of one sample makes no edge."""
_ROUNDING = 1e-6
"""With no variance, a statistic of zero may come out just above it."""
_SIGMAS = 5.0
"""Standard deviations of χ² at which the policies count as different: hardly ever by accident."""
_LEAST_SAMPLES = 3.0
"""Fewer shared-out samples are too weak to make an action known where it has no label."""
_LOG_WEIGHT_BOUND, _LOG_WEIGHT_VARIANCE = 12, 100
"""The range of log α, and a wide Gaussian prior on it that gives α = 1 where the data is silent."""


def can_share_out(pairs: PairCounts, monitor: Monitor) -> bool:
    """Whether there are unlabelled transitions whose J belongs with the labelled ones' B and π."""
    if not (pairs.unlabelled.any() and pairs.labelled.any()):
        return False
    if same_policy(pairs):
        return True
    monitor.note(
        "the unlabelled transitions follow another policy than the labelled ones, "
        "so they do not correct the inverse model"
    )
    return False


def share_out(pairs: PairCounts, suggested: Floats, least: float = _LEAST_SAMPLES) -> PairCounts:
    """Give the unlabelled transitions fractional actions, where `suggested` `[m, k]` has any.

    Args:
        suggested: B, up to a factor for each pair. A pair with a row of zeros stays unlabelled.
        least: An action with no label in a state stays unknown unless it gets so many samples.
    """
    tries = pairs.per_source(pairs.labelled)
    given = _scaled(pairs, normalised(suggested), tries)
    given *= (given >= _NEGLIGIBLE * np.minimum(given.max(axis=1, keepdims=True), 1)) | (
        pairs.labelled > 0
    )
    given *= ((tries > 0) | (pairs.per_source(given) >= least))[pairs.source]
    left = np.maximum(pairs.unlabelled - given.sum(axis=1), 0)
    return replace(pairs, labelled=pairs.labelled + given, unlabelled=left)


def _scaled(pairs: PairCounts, shares: Floats, tries: Floats) -> Floats:
    """Sinkhorn's scaling of `shares`, so that each state's totals by action approach π.

    That constraint is soft: its exponent falls from 1 as the totals become less certain.
    """
    policy, evidence = estimate_policy(tries)
    unlabelled = pairs.unlabelled * shares.any(axis=1)
    totals = pairs.per_source(unlabelled)
    wanted = normalised(policy * (pairs.per_source(shares) > 0)) * totals[:, None]
    # The totals by action are known only as well as π is, and as the sample is large.
    certainty = evidence * totals / (evidence + totals)
    exponent = (certainty / (certainty + tries.sum(axis=1) + 1))[:, None]
    scale = np.ones_like(wanted)
    for _ in range(_SCALINGS):
        given = unlabelled[:, None] * normalised(shares * scale[pairs.source])
        scale = (scale * (wanted + 1e-9) / (pairs.per_source(given) + 1e-9)) ** exponent
        scale = scale.clip(1e-30, 1e30)
    return given


def looks_stochastic(pairs: PairCounts) -> bool:
    """Whether an action was seen to have two outcomes, or a state more outcomes than actions."""
    outcomes = pairs.per_source((pairs.labelled > 0).astype(float))
    return bool(outcomes.max() > 1 or np.bincount(pairs.source).max() > outcomes.shape[1])


def one_outcome_each(shared: PairCounts, original: PairCounts) -> PairCounts:
    """Keep of each action its labelled outcome, or else the one that it was given most of."""
    support = np.where(original.labelled > 0, np.inf, shared.labelled)
    strongest = np.zeros((shared.n_sources, support.shape[1]))
    np.maximum.at(strongest, shared.source, support)
    return replace(shared, labelled=shared.labelled * (support >= strongest[shared.source]))


def suggest_by_counts(pairs: PairCounts) -> Floats:
    """`[m, k]`: π(a | s) p(s' | s, a), which is B up to a factor for each pair.

    p is the labelled counts, smoothed towards J(s' | s) by as much as actions are seen to be noisy.
    """
    samples, tries = pairs.labelled.sum(axis=1) + pairs.unlabelled, pairs.per_source(pairs.labelled)
    chain = (samples / pairs.per_source(samples)[pairs.source])[:, None]
    # Half the fitted weight, since the scaling that follows spreads mass as well.
    weight = concentration(pairs.labelled, chain, tries)[0] / 2
    outcomes = (pairs.labelled + weight * chain) / (tries + weight)[pairs.source]
    policy = estimate_policy(tries)[0] * tries.any(axis=1, keepdims=True)
    return np.asarray(outcomes * policy[pairs.source])


def estimate_policy(tries: Floats) -> tuple[Floats, Floats]:
    """π `[d, k]`, smoothed towards the overall frequencies, and the samples behind each row."""
    overall, totals = normalised(tries.sum(axis=0)), tries.sum(axis=1)
    weight, _ = concentration(tries, overall, totals)
    return normalised(tries + weight * overall), totals + weight


def concentration(counts: Floats, mean: Floats, totals: Floats) -> tuple[float, float]:
    """How many samples the prior `mean` is worth, and the log-loss of `counts` under that prior.

    Fits the α of a Dirichlet-multinomial to groups of `counts`, whose sums are `totals`.
    """
    seen = counts > 0
    counts, mean, totals = counts[seen], np.broadcast_to(mean, seen.shape)[seen], totals[totals > 0]

    def loss(log_weight: float) -> float:
        weight = np.exp(log_weight)
        prior = weight * np.maximum(mean, 1e-12)
        cells = (gammaln(counts + prior) - gammaln(prior)).sum()
        groups = (gammaln(totals + weight) - gammaln(weight)).sum()
        return float(groups - cells + log_weight**2 / (2 * _LOG_WEIGHT_VARIANCE))

    best = minimize_scalar(loss, bounds=(-_LOG_WEIGHT_BOUND, _LOG_WEIGHT_BOUND), method="bounded")
    return float(np.exp(best.x)), float(best.fun)


def same_policy(pairs: PairCounts) -> bool:
    """Whether the labelled transitions look like a random part of all of them.

    If they do not, as when a random walk is labelled and demonstrations are not, the unlabelled J
    belongs to another π. Pearson's χ² over all states, with Haldane's variance for small counts.
    """
    labelled = pairs.labelled.sum(axis=1)
    samples = labelled + pairs.unlabelled
    few, many = pairs.per_source(labelled), pairs.per_source(pairs.unlabelled)
    both, total = (few > 0) & (many > 0), few + many
    chain = samples / total[pairs.source]
    squares = pairs.per_source((labelled - few[pairs.source] * chain) ** 2 / chain)[both]
    cells, rarity = (pairs.per_source(x)[both] for x in (np.ones(len(chain)), 1 / chain))
    few, many, total = few[both], many[both], total[both]
    statistic = squares * (total - 1) / (few * many)
    skew = np.maximum(rarity - cells**2 - 2 * cells + 2, 0) / np.minimum(few, many)
    variance = (2 * (cells - 1) + skew).sum()
    return bool((statistic - (cells - 1)).sum() <= _SIGMAS * np.sqrt(variance) + _ROUNDING)
