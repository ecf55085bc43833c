"""Sharing an action's probabilities among the leaves of its rule.

On ice a move goes each of three ways with one probability, and does nothing where that way is
blocked. A tree has a leaf for each pattern of walls, and would estimate those anew in each. Here
each effect has one rate, θ(e) = N(e) / N(contexts that allow e), like the outcomes of Pasula,
Zettlemoyer and Kaelbling, "Learning Symbolic Models of Stochastic Domains" (2007).
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from math import log

import numpy as np

from .effects import NO_EFFECT
from .frame import Context
from .induction import log_evidence
from .online_tree import OnlineTree

_LOG_ODDS = 5.0
"""For the shared rates, against a leaf's own: about what a tree pays for a question."""
_SURELY_BLOCKED = 0.1
"""Rates that fall this far short of 1 leave room for nothing to happen. Less may be their error."""


class SharedRates:
    """They serve the leaves that they explain at least as well as those leaves' own counts do.

    Args:
        allows: Whether an effect has been seen on such cells as a context has.
    """

    def __init__(self, tree: OnlineTree, allows: Callable[[int, Context], bool]) -> None:
        self._allows, self._rates, self._served = allows, dict[int, float](), set[int]()
        leaves = [leaf.counts for leaf in tree.rule.leaves()]
        noisy = [counts for counts in leaves if len(counts) > 1]
        self.n_samples = sum(sum(counts.values()) for counts in noisy)
        if len(leaves) < 2 or 2 * self.n_samples <= sum(sum(each.values()) for each in leaves):
            return
        effects = set().union(*noisy) - {NO_EFFECT}
        cases: dict[int, Counter[tuple[frozenset[int], int]]] = defaultdict(Counter)
        for (context, effect), count in tree.samples.items():
            allowed = frozenset(each for each in effects if allows(each, context))
            cases[id(tree.counts(context))][allowed, effect] += count
        self._fit(cases[id(counts)] for counts in noisy)
        served = [counts for counts in leaves if self._explains(counts, cases[id(counts)])]
        self._fit(cases[id(counts)] for counts in served)
        self._served = set(map(id, served))

    def counts(self, context: Context, leaf: dict[int, int]) -> dict[int, int] | None:
        """What so many samples would show in this context; `None` if its leaf is not served."""
        if id(leaf) not in self._served:
            return None
        shares = self._shares([each for each in self._rates if self._allows(each, context)])
        if NO_EFFECT not in leaf and shares[NO_EFFECT] < _SURELY_BLOCKED:
            del shares[NO_EFFECT]
        return {each: max(round(share * self.n_samples), 1) for each, share in shares.items()}

    def _fit(self, leaves: Iterable[Counter[tuple[frozenset[int], int]]]) -> None:
        seen, chances = Counter[int](), Counter[int]()
        for (allowed, effect), count in sum(leaves, Counter()).items():
            seen[effect] += count
            chances.update(dict.fromkeys(allowed, count))
        self._rates = {each: seen[each] / chances[each] for each in chances if seen[each]}

    def _shares(self, allowed: Collection[int]) -> dict[int, float]:
        shares = {each: self._rates[each] for each in allowed if each in self._rates}
        shares[NO_EFFECT] = max(1 - sum(shares.values()), 1 / self.n_samples)
        return {each: share / sum(shares.values()) for each, share in shares.items()}

    def _explains(self, counts: dict[int, int], cases: Counter[tuple[frozenset[int], int]]) -> bool:
        shares = [(self._shares(allowed).get(effect), n) for (allowed, effect), n in cases.items()]
        if not shares or not all(share for share, _ in shares):
            return False
        even = np.full(len(counts), 1 / (len(self._rates) + 1))
        own = log_evidence(np.array(list(counts.values())), even / even.sum())
        return bool(sum(n * log(share or 1) for share, n in shares) + _LOG_ODDS >= own)
