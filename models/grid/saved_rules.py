"""What a saved model brought with it. The world that it is now in may have other rules."""

from collections.abc import Iterable, Sequence

from .effects import Effect
from .rules import Rule
from .steps import Step


class Inheritance:
    """The rules as they were loaded, which the episodes before `episode` taught.

    Old and new evidence that disagree would pool into a chance that holds in neither world.
    """

    def __init__(self, rules: Sequence[Rule], effects: Sequence[Effect], episode: int) -> None:
        self._rules, self._effects, self._episode = rules, tuple(effects), episode
        self._dropped: set[int] = set()
        self.on_trial = False
        """Whether a context is familiar only once it has been tried again."""

    @property
    def overturned(self) -> int:
        """How many leaves of the rules have been dropped."""
        return len(self._dropped)

    def trusted(self, episodes: set[int]) -> set[int]:
        """The episodes of some tries, or none if all of them are old and on trial."""
        return set() if self.on_trial and max(episodes, default=0) < self._episode else episodes

    def contradicted_by(self, step: Step, tries: Iterable[set[int]]) -> bool:
        """Whether another effect was certain, in a context like those that had been tried."""
        leaf = self._rules[step.action].outcomes(step.context)
        if len(leaf) != 1 or id(leaf) in self._dropped or self._effects[min(leaf)] == step.effect:
            return False
        return all(episodes and min(episodes) < self._episode for episodes in tries)

    def drop(self, step: Step, steps: Iterable[Step]) -> list[Step]:
        """`steps`, less the old ones that were pooled with this one's context."""
        rule = self._rules[step.action]
        leaf = rule.outcomes(step.context)
        self._dropped.add(id(leaf))
        return [
            old
            for old in steps
            if old.episode >= self._episode
            or old.action != step.action
            or rule.outcomes(old.context) is not leaf
        ]
