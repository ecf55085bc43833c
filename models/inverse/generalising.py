"""Training the inverse learner, and trusting it as far as it predicts held-out pairs."""

import numpy as np

from ...contracts.arrays import Floats
from ..networks.learner import seeded
from ..networks.tensors import weights_to_tree
from ..networks.training import fit
from .learner import InverseLearner
from .network import InverseNetwork
from .pairs import PairCounts, normalised
from .protocol import FitContext

MAX_UPDATES = 4_000
"""A ceiling, which images reach in a minute or two. Early stopping often comes first."""
_MOST_WRONGLY_EXPLAINED = 0.05
"""The share of held-out impossible pairs that may pass for steps."""
_LEAST_EXPLAINED, _LEAST_CHECKED = 0.5, 10
"""A network must then still explain this share of held-out moves, of at least so many."""


def train(pairs: PairCounts, context: FitContext, name: str, support: bool) -> InverseLearner:
    with seeded(context.seed):
        learner = InverseLearner(pairs, context, support)
        fit(learner, MAX_UPDATES, name, context.monitor, context.trainer)
    return learner


def predict_classes(pairs: PairCounts, context: FitContext, name: str) -> tuple[Floats, float]:
    """`posterior` for a network trained on these pairs, and the samples α that it is worth."""
    learner = train(pairs, context, name, support=False)
    return posterior(pairs, learner), learner.prior_samples


def posterior(pairs: PairCounts, learner: InverseLearner) -> Floats:
    """`[m, classes]`: p(c | pair) = (N(pair, c) + α q(c | pair)) / (N(pair) + α).

    N counts the labels and q is the network. The number of samples α that q is worth is fitted on
    held-out pairs. Where observations have nothing in common it is small, and the counts decide.
    """
    prior = learner.predict(np.arange(len(pairs.source)))
    return normalised(pairs.labelled + learner.prior_samples * prior)


def checked_network(learner: InverseLearner, context: FitContext) -> InverseNetwork:
    """The learner's best network, with the threshold on its support that held-out pairs allow."""
    logits, n = learner.held_out_logits(learner.best).numpy(), len(learner.held_out)
    moves, unseen = logits[:n, -1][learner.moved[learner.held_out]], logits[n:]
    # An unseen pair may be a real step, unless the action named was seen to lead elsewhere.
    novelty = learner.novelty[learner.held_out_unseen[0], unseen[:, :-1].argmax(axis=1)]
    refuted = novelty <= _MOST_WRONGLY_EXPLAINED
    if refuted.sum() < _LEAST_CHECKED:
        refuted[:] = True
    threshold = None
    if min(len(moves), refuted.sum()) >= _LEAST_CHECKED:
        least = max(0.0, float(np.quantile(unseen[refuted, -1], 1 - _MOST_WRONGLY_EXPLAINED)))
        threshold = least if np.mean(moves > least) >= _LEAST_EXPLAINED else None
    weights = weights_to_tree(learner.network_with(learner.best))
    return InverseNetwork(context.space, logits.shape[1] - 1, learner.varying, weights, threshold)
