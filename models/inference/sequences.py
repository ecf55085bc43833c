"""The likeliest and sampled action sequences of the multi-step inverse model p(a₁…aᵢ | s, g)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...contracts.errors import InvmdpError, require_at_least
from ...contracts.limits import check_memory
from .beam import Beam
from .dynamics import States, TabularDynamics
from .horizon import towards
from .log_space import log_product

_TIE = 1e-9


@dataclass(frozen=True)
class Sequences:
    actions: Ints
    """`[n, i]`, likeliest first. There are none if the goal cannot follow the start."""
    log_probability: Floats
    exact: bool
    """True if no likelier sequence can have been missed; false if the beam may have lost one."""

    @property
    def probability(self) -> Floats:
        return np.exp(self.log_probability)


def likeliest_sequences(
    dynamics: TabularDynamics,
    start: int,
    goal: States,
    horizon: int,
    count: int = 1,
    within: bool = False,
    width: int = 1024,
) -> Sequences:
    """The `count` likeliest sequences: exact while at most `width` prefixes contend, then a beam.

    Prefixes are ranked by the best that they could do if later actions could react to the state.
    """
    require_at_least("count", count, 1)
    width, beam = max(width, count), Beam.at(dynamics.ids(start))
    dynamics, indicator = towards(dynamics, goal, horizon, within)
    k = dynamics.n_actions
    bounds = _messages(
        indicator, horizon, lambda v: log_product(dynamics.joint, v).reshape(-1, k).max(axis=1)
    )
    best_lost = -np.inf
    for left in reversed(range(horizon)):
        beam = beam.extended(dynamics, dynamics.policy)
        scores = beam.log_mean(bounds[left])
        order = np.argsort(-scores)[: np.isfinite(scores).sum()]
        best_lost = scores[order[width:]].max(initial=best_lost)
        beam = beam.only(order[:width])
    scores = beam.log_mean(indicator)[:count]
    scores = scores[np.isfinite(scores)]
    to_beat = scores[-1] if len(scores) == count else -np.inf
    evidence = log_product(dynamics.marginal, indicator, horizon)[start]
    exact = bool(best_lost <= to_beat + _TIE)
    return Sequences(beam.actions[: len(scores)], scores - evidence, exact)


def sample_sequences(
    dynamics: TabularDynamics,
    start: int,
    goal: States,
    horizon: int,
    count: int = 1,
    within: bool = False,
    seed: int | np.random.Generator | None = None,
) -> Ints:
    """`[count, i]`: independent, exact draws from p(a₁…aᵢ | s, g)."""
    rng, states = np.random.default_rng(seed), np.full(count, dynamics.ids(start))
    dynamics, indicator = towards(dynamics, goal, horizon, within)
    arrival = _messages(indicator, horizon, lambda v: log_product(dynamics.marginal, v))
    if not np.isfinite(arrival[horizon][start]):
        raise InvmdpError(
            f"the goal cannot follow state {start} at horizon {horizon}, so p(actions | s, g) is "
            "undefined; try another horizon, or within=True"
        )
    actions = np.empty((count, horizon), int)
    for step in range(horizon):
        outcomes = dynamics.successors(states)
        joint = outcomes.probability * dynamics.policy[states[outcomes.origin], outcomes.action]
        with np.errstate(divide="ignore"):
            logs = np.log(joint) + arrival[horizon - step - 1][outcomes.state]
        # The Gumbel-max trick, once for each draw's own outcomes.
        order = np.lexsort((-logs - rng.gumbel(size=len(logs)), outcomes.origin))
        chosen = order[np.searchsorted(outcomes.origin, np.arange(count))]
        actions[:, step], states = outcomes.action[chosen], outcomes.state[chosen]
    return actions


def _messages(last: Floats, horizon: int, back_up: Callable[[Floats], Floats]) -> list[Floats]:
    """One vector for each number of steps left, from 0 to `horizon`."""
    check_memory(last.nbytes * horizon, f"a horizon of {horizon:,}", "ask for a shorter one")
    messages = [last]
    for _ in range(horizon):
        messages.append(back_up(messages[-1]))
    return messages
