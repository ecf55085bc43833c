"""Training the inverse learner, and trusting it as far as it predicts held-out pairs."""

from dataclasses import dataclass

import numpy as np

from ...contracts.arrays import Floats
from ..networks.pair_classifier import StepClassifier
from ..networks.tensors import weights_to_tree
from .counted_pairs import CountedPairs
from .learner import train
from .network import InverseNetwork
from .pairs import PairCounts, normalised
from .protocol import FitContext

MAX_UPDATES = 4_000
"""A ceiling, which images reach in a minute or two. Early stopping often comes first."""
_MOST_WRONGLY_EXPLAINED = 0.05
"""The share of held-out impossible pairs that may pass for steps."""
_LEAST_EXPLAINED, _LEAST_CHECKED = 0.5, 10
"""A network must then still explain this share of held-out moves, of at least so many."""


@dataclass(frozen=True)
class TrainedClassifier:
    examples: CountedPairs
    network: StepClassifier
    prior_samples: float
    """The number of samples α that the network is worth, as fitted on held-out pairs."""


def train_classifier(
    pairs: PairCounts, context: FitContext, name: str, support: bool
) -> TrainedClassifier:
    examples = CountedPairs(pairs, context, support)
    learner = train(examples, MAX_UPDATES, name, context.seed, context.monitor, context.trainer)
    return TrainedClassifier(examples, learner.best_network(), learner.at_best.get("worth", 1.0))


def predict_classes(pairs: PairCounts, context: FitContext, name: str) -> tuple[Floats, float]:
    """`posterior` for a network trained on these pairs, and the samples α that it is worth."""
    trained = train_classifier(pairs, context, name, support=False)
    return posterior(pairs, trained), trained.prior_samples


def posterior(pairs: PairCounts, trained: TrainedClassifier) -> Floats:
    """`[m, classes]`: p(c | pair) = (N(pair, c) + α q(c | pair)) / (N(pair) + α).

    N counts the labels and q is the network. Where observations have nothing in common α is small,
    and the counts decide.
    """
    prior = trained.examples.predict(trained.network)
    return normalised(pairs.labelled + trained.prior_samples * prior)


def checked_network(trained: TrainedClassifier, context: FitContext) -> InverseNetwork:
    """The network, with the threshold on its support that held-out pairs allow."""
    examples = trained.examples
    logits, n = examples.held_out_logits(trained.network).numpy(), len(examples.held_out)
    moves, unseen = logits[:n, -1][examples.moved[examples.held_out]], logits[n:]
    # An unseen pair may be a real step, unless the action named was seen to lead elsewhere.
    novelty = examples.novelty[examples.held_out_unseen[0], unseen[:, :-1].argmax(axis=1)]
    refuted = novelty <= _MOST_WRONGLY_EXPLAINED
    if refuted.sum() < _LEAST_CHECKED:
        refuted[:] = True
    threshold = None
    if min(len(moves), refuted.sum()) >= _LEAST_CHECKED:
        least = max(0.0, float(np.quantile(unseen[refuted, -1], 1 - _MOST_WRONGLY_EXPLAINED)))
        threshold = least if np.mean(moves > least) >= _LEAST_EXPLAINED else None
    weights = weights_to_tree(trained.network)
    return InverseNetwork(context.space, logits.shape[1] - 1, examples.varying, weights, threshold)
