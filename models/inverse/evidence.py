"""What experience supports: which outcomes are confirmed, and how much doubt the others leave."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ...contracts.arrays import Array, Floats, Ints
from .transition_counts import UNLABELLED, TransitionCounts

RARE = 0.15
"""The probability of the rarest outcome that confirmation must expose."""
CONFIRMING_TRIES = 30
"""An outcome of probability 0.15 is missed in 30 tries with probability 0.85³⁰ < 0.01."""
INFERRED = (
    "the data's actions come from a model, so they confirm nothing; allow some `steps` in the env, "
    "or add `data` with recorded actions"
)
FAULTY_STATES = 0.5
"""The doubt of states that an encoder is known to get wrong. How wrong, nothing can tell."""
_MOST_CONFIGURATIONS = 4
"""Two far doors have this many, so a move that needs both open gets its full tries."""
_DOUBT_OF_HISTORY = 0.5
"""Where history decides, frequencies tell of the explorer's histories, and a plan has its own."""


@dataclass(frozen=True)
class Confidence:
    """How far learned dynamics can be relied on. Every claim of a tabular plan follows from it."""

    doubt: Floats
    """`[d, k]`: the probability that an action has an outcome that was not seen. It is zero
    exactly where the outcomes are confirmed."""
    obstacle: str | None = None
    """Why more steps would not remove the doubt, and what would, if that is known."""
    histories_tested: bool = True
    """False if a search for hidden ways was cut short, so that nothing is known unreachable."""
    state_doubt: float = 0.0
    """The probability that an observation is not in the state that an encoder gives it."""

    def doubting_states(self, state_doubt: float) -> "Confidence":
        """Over states that are this doubtful, no outcome is confirmed."""
        return replace(self, doubt=np.maximum(self.doubt, state_doubt), state_doubt=state_doubt)


@dataclass(frozen=True)
class Tries:
    """How often each action was tried in each state, and where else its tries count."""

    own: Floats
    """`[n, k]`."""
    pool: Ints
    """`[n, k]`: pairs with the same number share their tries."""
    part: Ints
    """`[n, k]`: a finer `pool`, with a number for each configuration of the world far away."""

    @classmethod
    def of(cls, counts: TransitionCounts, alike: Ints | None = None) -> "Tries":
        """Count the tries. A transition that a model supplied is none.

        Args:
            alike: `[n, 3]`: labels of each state's surroundings, of those with all that the world
                holds, and of the agent's place. States with the same surroundings share an
                action's tries if it always stayed, always moved on or always terminated there.
                An action that can change the place needs tries in each far configuration too.
        """
        counts = counts.recorded()
        own, k = counts.by_state_and_action(counts.count), counts.n_actions
        pool = np.arange(own.size).reshape(own.shape)
        if alike is None:
            return cls(own, pool, pool)
        ends, stays = counts.terminated, counts.state == counts.successor
        surroundings, contents, place = alike[: len(own)].T
        shared = surroundings[:, None] * k + np.arange(k)
        kinds = sum(
            np.bincount(shared.ravel(), counts.by_state_and_action(1.0 * kind).ravel()) > 0
            for kind in (ends, ~ends & stays, ~ends & ~stays)
        )
        varied = np.bincount(shared.ravel(), (n_outcomes(counts) > 1).ravel()) > 0
        agree = (kinds == 1) & ~varied
        moves = np.isin(np.arange(k), counts.action[place[counts.state] != place[counts.successor]])
        apart = np.where(moves, contents[:, None] * k + np.arange(k), shared)
        shares = agree[shared] & (own > 0)
        return cls(own, *(np.where(shares, own.size + label, pool) for label in (shared, apart)))

    @property
    def parts_to_a_share(self) -> Floats:
        """`[n, k]`: how many parts of each pair's pool divide `CONFIRMING_TRIES` between them."""
        one_of_each = np.unique(self.part, return_index=True)[1]
        parts = np.bincount(self.pool.flat[one_of_each])[self.pool]
        return np.asarray(np.maximum(parts / _MOST_CONFIGURATIONS, 1))

    @property
    def pooled(self) -> Floats:
        """`[n, k]`: the tries that count for each pair."""
        if self.part is self.pool:
            return self.own
        in_part = summed(self.own, self.part) * self.parts_to_a_share
        return np.minimum(summed(self.own, self.pool), in_part)


def summed(tries: Array, groups: Ints) -> Floats:
    """For each pair, the tries of its whole group."""
    return np.asarray(np.bincount(groups.ravel(), tries.ravel())[groups], float)


def n_outcomes(counts: TransitionCounts) -> Ints:
    """`[n, k]`: how many different outcomes each action had in each state."""
    pair, _ = outcome_counts(counts)
    shape = (counts.n_states, counts.n_actions)
    return np.bincount(pair, minlength=shape[0] * shape[1]).reshape(shape)


def outcome_counts(counts: TransitionCounts) -> tuple[Ints, Floats]:
    """The pair s·k + a and the count of each outcome: a successor, terminal or not."""
    rows = counts.select(counts.action != UNLABELLED)
    pair = rows.state * rows.n_actions + rows.action
    keys, outcome = np.unique(
        (pair * rows.n_states + rows.successor) * 2 + rows.terminated, return_inverse=True
    )
    return keys // (2 * rows.n_states), np.bincount(outcome, rows.count).astype(float)


def doubt(
    counts: TransitionCounts, alike: Ints | None = None, history_dependent: Collection[int] = ()
) -> Floats:
    """`[n, k]`: the probability that the next try has an outcome that was not seen.

    It is zero after `CONFIRMING_TRIES` tries, unless outcomes depend on history. Short of that,
    an action whose n tries all agreed is doubted as often as try n + 1 differed from n agreeing
    ones elsewhere in this world. Where tries differed, their frequencies stand nearly as they are.
    No action is confirmed in a state that has an outcome which no recorded action explains.

    Args:
        history_dependent: The pairs s·k + a whose outcomes were seen to depend on history.
    """
    unexplained, counts = _unexplained(counts), counts.recorded()
    tries = np.minimum(Tries.of(counts, alike).pooled, CONFIRMING_TRIES).astype(int)
    least = 1 / (counts.count.sum() + 1 / RARE)
    by_tries = np.append(
        np.maximum(_surprise_rates(counts), least), least if history_dependent else 0
    )
    result: Floats = np.minimum(by_tries[tries], np.where(n_outcomes(counts) > 1, least, 1))
    result[unexplained] = np.maximum(result[unexplained], least)
    result.flat[list(history_dependent)] = _DOUBT_OF_HISTORY
    return result


def _unexplained(counts: TransitionCounts) -> Ints:
    """The states with an outcome that only unlabelled or inferred transitions show."""
    tried = (counts.action != UNLABELLED) & (counts.count > counts.inferred)
    outcome = (counts.state * counts.n_states + counts.successor) * 2 + counts.terminated
    return np.asarray(counts.state[~tried][~np.isin(outcome[~tried], outcome[tried])])


def _surprise_rates(counts: TransitionCounts) -> Floats:
    """For each n below `CONFIRMING_TRIES`: P(try n + 1 differs | the first n agree).

    An outcome seen c times in N tries fills the first n of a random order with probability
    Π_{i<n} (c − i) / (N − i). The prior is one surprise in 1 / `RARE` tries, and more tries never
    raise the rate.
    """
    pair, seen = outcome_counts(counts)
    total = np.bincount(pair, seen)[pair]
    agreeing, rates = seen / total, [1.0]
    for n in range(1, CONFIRMING_TRIES):
        kept = (total > n) & (agreeing > 0)
        seen, total, agreeing = seen[kept], total[kept], agreeing[kept]
        before, agreeing = agreeing.sum(), agreeing * (seen - n) / (total - n)
        rates.append(min((before - agreeing.sum() + 1) / (before + 1 / RARE), rates[-1]))
    return np.array([rates[1], *rates[1:]])
