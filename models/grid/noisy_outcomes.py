"""Sharing an action's probabilities among the leaves of its rule.

On ice a move goes each of three ways with one probability, and does nothing where that way is
blocked. A tree has a leaf for each pattern of walls, and would estimate those anew in each. Here
each effect has one rate, θ(e) = N(e) / N(contexts that allow e), like the outcomes of Pasula,
Zettlemoyer and Kaelbling, "Learning Symbolic Models of Stochastic Domains" (2007).
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import chain
from math import log

import numpy as np

from .cells import CellTable
from .effects import NO_EFFECT
from .frame import Context
from .induction import log_evidence
from .online_tree import OnlineTree
from .rules import Question, Rule

_LOG_ODDS = 5.0
"""For the shared rates, against a leaf's own: about what a tree pays for a question."""
_USUAL = 0.5
_SURELY_BLOCKED = 0.1
"""Rates that fall this far short of 1 leave room for nothing to happen. Less may be their error."""


class EffectTree(OnlineTree):
    """Shared rates serve the leaves that they explain at least as well as their own counts do.

    Args:
        allows: Whether an effect has been seen on such cells as a context has.
    """

    def __init__(
        self, costs: dict[Question, float], cells: CellTable, allows: Callable[[int, Context], bool]
    ) -> None:
        super().__init__(costs, cells)
        self._allows, self._n_noisy = allows, 0
        self._rates: dict[int, float] = {}
        self._served: set[int] = set()

    def _induced(self) -> Rule:
        rule, self._served = super()._induced(), set()
        leaves = [leaf.counts for leaf in rule.leaves()]
        noisy = [counts for counts in leaves if len(counts) > 1]
        self._n_noisy = sum(sum(counts.values()) for counts in noisy)
        if len(leaves) < 2 or 2 * self._n_noisy <= sum(rule.counts.values()):
            return rule
        effects = set().union(*noisy) - {NO_EFFECT}
        cases: dict[int, Counter[tuple[frozenset[int], int]]] = defaultdict(Counter)
        for (context, effect), count in self._samples.items():
            allowed = frozenset(each for each in effects if self._allows(each, context))
            cases[id(rule.leaf(context, self._cells).counts)][allowed, effect] += count
        self._fit(cases[id(counts)] for counts in noisy)
        served = [counts for counts in leaves if self._explains(counts, cases[id(counts)])]
        self._fit(cases[id(counts)] for counts in served)
        self._served = set(map(id, served))
        usual = {effect for effect, rate in self._rates.items() if rate > _USUAL}
        ways = {leaf: {allowed & usual for allowed, _ in cases[leaf]} for leaf in self._served}
        self._prune(rule, ways)
        return rule

    def _surprise_at(self, counts: dict[int, int], outcome: int) -> float:
        """Noise that the rates explain hints at no missing question."""
        return 0.0 if id(counts) in self._served else super()._surprise_at(counts, outcome)

    def _prune(self, rule: Rule, ways: dict[int, set[frozenset[int]]]) -> None:
        """Drop the questions that only tell where rare effects are blocked.

        Those about a usual effect stay, since they also tell where it is unknown.

        Args:
            ways: For each leaf that is served, the usual effects that its contexts allow.
        """
        for branch in rule.branches.values():
            self._prune(branch, ways)
        below = [id(branch.counts) for branch in rule.branches.values()]
        if below and all(leaf in ways for leaf in below):
            joined = set().union(*(ways[leaf] for leaf in below))
            if len(joined) == 1:
                rule.question, rule.branches, ways[id(rule.counts)] = None, {}, joined
                self._served = self._served.difference(below) | {id(rule.counts)}

    def shared_counts(self, context: Context, leaf: dict[int, int]) -> dict[int, int] | None:
        """What so many samples would show in this context; `None` if its leaf is not served."""
        if id(leaf) not in self._served:
            return None
        shares = self._shares([each for each in self._rates if self._allows(each, context)])
        if NO_EFFECT not in leaf and shares[NO_EFFECT] < _SURELY_BLOCKED:
            del shares[NO_EFFECT]
        return {each: max(round(share * self._n_noisy), 1) for each, share in shares.items()}

    def _fit(self, leaves: Iterable[Counter[tuple[frozenset[int], int]]]) -> None:
        seen, chances = Counter[int](), Counter[int]()
        for (allowed, effect), count in chain.from_iterable(each.items() for each in leaves):
            seen[effect] += count
            chances.update(dict.fromkeys(allowed, count))
        self._rates = {each: seen[each] / chances[each] for each in chances if seen[each]}

    def _shares(self, allowed: Collection[int]) -> dict[int, float]:
        shares = {each: self._rates[each] for each in allowed if each in self._rates}
        shares[NO_EFFECT] = max(1 - sum(shares.values()), 1 / self._n_noisy)
        return {each: share / sum(shares.values()) for each, share in shares.items()}

    def _explains(self, counts: dict[int, int], cases: Counter[tuple[frozenset[int], int]]) -> bool:
        shares = [(self._shares(allowed).get(effect), n) for (allowed, effect), n in cases.items()]
        if not shares or not all(share for share, _ in shares):
            return False
        even = np.full(len(counts), 1 / (len(self._rates) + 1))
        own = log_evidence(np.array(list(counts.values())), even / even.sum())
        return bool(sum(n * log(share or 1) for share, n in shares) + _LOG_ODDS >= own)
