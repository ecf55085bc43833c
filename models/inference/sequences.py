"""The likeliest and sampled action sequences of the multi-step inverse model p(a₁…aᵢ | s, g)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...contracts.errors import InvmdpError, require_whole
from ...contracts.limits import check_memory
from .beam import Beam
from .dynamics import States, TabularDynamics
from .horizon import towards
from .recursion.sum_product import log_product

_TIE = 1e-9


@dataclass(frozen=True)
class Sequences:
    actions: Ints
    """`[n, i]`, likeliest first. There are none if the goal cannot follow the start."""
    log_probability: Floats
    exact: bool
    """True if no likelier sequence can have been missed; false if the beam may have lost one."""
    log_lost: float
    """No sequence that the beam dropped is likelier than this."""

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
    """The `count` likeliest sequences: exact while at most `width` prefixes contend, or a beam."""
    require_whole("count", count, 1)
    start = dynamics.one_id(start)
    dynamics, indicator = towards(dynamics, goal, horizon, within)
    best = best_sequences(dynamics, dynamics.policy, start, indicator, horizon, count, width)
    evidence = float(log_product(dynamics.marginal, indicator, horizon)[start])
    return replace(
        best, log_probability=best.log_probability - evidence, log_lost=best.log_lost - evidence
    )


def best_sequences(
    dynamics: TabularDynamics,
    policy: Floats | None,
    start: int,
    log_worth: Floats,
    horizon: int,
    count: int,
    width: int,
) -> Sequences:
    """Maximise the end state's expected worth, times the sequence's probability under any `policy`.

    Prefixes are ranked by the best that they could do if later actions could react to the state.
    """
    k, matrix = dynamics.n_actions, dynamics.transition if policy is None else dynamics.joint
    bounds = _messages(
        log_worth, horizon, lambda later: log_product(matrix, later).reshape(-1, k).max(axis=1)
    )
    width, beam, lost = max(width, count), Beam.at(np.array(start)), -np.inf
    marks = np.random.default_rng(0).random(dynamics.n_states)
    for left in reversed(range(horizon)):
        beam = beam.extended(dynamics, policy)
        scores = beam.log_mean(bounds[left])
        order = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
        if count == 1:
            # Prefixes with the same weights on the same states have the same future: keep one.
            fingerprints = beam.log_mean(bounds[left] + marks)[order].round(12)
            order = order[np.sort(np.unique(fingerprints, return_index=True)[1])]
        lost = scores[order[width:]].max(initial=lost)
        beam = beam.only(order[:width])
    scores = beam.log_mean(log_worth)[:count]
    scores = scores[np.isfinite(scores)]
    to_beat = scores[-1] if len(scores) == count else -np.inf
    return Sequences(beam.actions[: len(scores)], scores, bool(lost <= to_beat + _TIE), float(lost))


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
    require_whole("count", count, 0)
    rng, states = np.random.default_rng(seed), np.full(count, dynamics.one_id(start))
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
