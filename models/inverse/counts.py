"""The counted inverse model."""

from .pairs import PairCounts, normalised
from .protocol import FitContext, InverseTable


def fit_counts(pairs: PairCounts, _context: FitContext | None = None) -> InverseTable:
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
