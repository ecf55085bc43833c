"""The neural inverse model: a classifier that names the actions of unlabelled and unseen pairs."""

from dataclasses import replace

from ...contracts.arrays import Floats
from ...contracts.errors import InvmdpError
from .counts import count_labelled
from .generalising import checked_network, posterior, train_classifier
from .pairs import PairCounts, normalised
from .protocol import FitContext, InverseTable
from .unlabelled import can_share_out, looks_stochastic, one_outcome_each, share_out

CREDIBLE = 0.3
"""Below this share of a pair's likeliest action, B is set to 0, as a softmax never gives 0."""
_LEAST_SAMPLES = 0.5
"""An action with no label in a state becomes known if the network gives it most of a sample."""


def fit_neural(pairs: PairCounts, context: FitContext) -> InverseTable:
    """Train a network on the labels. The table counts them, and those that it gives the rest."""
    if not pairs.labelled.any():
        raise InvmdpError("no transition has a known action; label at least a few")
    trained = train_classifier(pairs, context, "inverse", support=True)
    if pairs.unlabelled.any():
        pairs = _with_suggested_labels(pairs, posterior(pairs, trained), context)
    return replace(count_labelled(pairs), network=checked_network(trained, context))


def _with_suggested_labels(pairs: PairCounts, suggested: Floats, context: FitContext) -> PairCounts:
    if pairs.unlabelled.sum() > pairs.labelled.sum() and can_share_out(pairs, context.monitor):
        shared = share_out(pairs, suggested, least=_LEAST_SAMPLES)
    else:
        # Without a common policy, they tell only what the actions that have no label do.
        credible = suggested * (suggested >= CREDIBLE * suggested.max(axis=1, keepdims=True))
        untried = (pairs.per_source(pairs.labelled) == 0)[pairs.source]
        given = pairs.unlabelled[:, None] * normalised(credible) * untried
        left = pairs.unlabelled - given.sum(axis=1)
        shared = replace(pairs, labelled=pairs.labelled + given, unlabelled=left.clip(0))
    return shared if looks_stochastic(pairs) else one_outcome_each(shared, pairs)
