"""The counted inverse model."""

from ...contracts.monitor import Monitor
from .pairs import PairCounts, normalised
from .protocol import FitContext, InverseTable
from .unlabelled import can_share_out, share_out, suggest_by_counts


def fit_counts(pairs: PairCounts, context: FitContext | None = None) -> InverseTable:
    """Count B, after sharing out any unlabelled transitions among the actions."""
    if can_share_out(pairs, context.monitor if context else Monitor()):
        pairs = share_out(pairs, suggest_by_counts(pairs))
    return count_labelled(pairs)


def count_labelled(pairs: PairCounts) -> InverseTable:
    """B(a | s, s') = N(s, a, s') / N(s, s') under the empirical π(a | s) = N(s, a) / N(s).

    A pair that was never seen with its action says nothing about any action, and is left out.
    """
    totals = pairs.labelled.sum(axis=1)
    kept = slice(None) if totals.all() else totals > 0
    return InverseTable(
        pairs.source[kept],
        pairs.successor[kept],
        normalised(pairs.labelled[kept]),
        normalised(pairs.per_source(pairs.labelled)),
        (totals + pairs.unlabelled)[kept],
    )
