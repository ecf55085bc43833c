"""Real rollouts of every skill, and of a random walk, from the same starts."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ..contracts.arrays import Array, Floats, Ints, Observation
from ..contracts.errors import InvmdpError
from ..envs.codec import Codec
from ..envs.spaces import Env
from .playing import play_skill
from .protocol import Skilled

MAX_STARTS = 8
"""Every skill is played from each start, so more starts than this are sampled."""
MAX_ROLLOUTS = 200
"""For each skill and start. They give an outcome's probability to within about 0.07."""
STEP_BUDGET = 500_000
"""For all rollouts together: seconds on a gridworld."""
MAX_TRACED = 128
"""The most trajectories that a picture can tell apart."""
_PROBES = 200
"""Resets that look for the starts. They nearly always find one of probability 0.02."""
_WEIGHINGS = 4000
"""Resets that weigh the starts, each to within about 0.015."""
_UNEVEN_P_VALUE = 1e-3
"""Equally likely starts are taken for unequal once in a thousand."""
_REPEATS = 400
"""If this many repeated rollouts all end as the first ones did, all would."""


@dataclass(frozen=True)
class Rollouts:
    """From one start. Observations are `Codec` rows."""

    start: Array
    weight: float
    """The start's probability among those tried."""
    skills: Ints
    """`[m]`: the skills in use."""
    prior: Floats
    """`[m]`."""
    played: Ints
    """`[r]`: each rollout's skill, as a place in `skills`."""
    ends: Array
    """`[r, *shape]`."""
    random_ends: Array
    """`[r, *shape]`: the ends of as many random walks."""
    repeatable: bool
    traces: dict[int, Array]
    """One whole trajectory `[steps + 1, *shape]` for each skill, or for a sample of them."""
    sampled: bool
    """Whether the env has more starts than were tried."""


class Starts:
    """Resets an env to each of a few of its starts, with fresh luck every time."""

    def __init__(self, env: Env, seed: int) -> None:
        self._env, self._codec = env, Codec(env.observation_space)
        self._rng = np.random.default_rng([seed, 3])
        env.reset(seed=int(self._rng.integers(2**31)))
        met = Counter(self._codec.key(env.reset()[0]) for _ in range(_PROBES))
        self.variety = len(met) / _PROBES
        """The share of resets that gave a start not seen before."""
        self._keys = list(met) if len(met) <= MAX_STARTS else []
        self.sampled = not self._keys
        self._seeds = self._rng.integers(2**31, size=MAX_STARTS).tolist()
        self.weights = [met[key] / _PROBES for key in self._keys] or [1 / MAX_STARTS] * MAX_STARTS

    def weigh(self) -> None:
        """Closer weights, from many more resets. Starts that seem equally likely are taken so."""
        if len(self._keys) > 1:
            met = Counter(self._codec.key(self._env.reset()[0]) for _ in range(_WEIGHINGS))
            counts = np.array([met[key] for key in self._keys], float)
            even = (
                chdtrc(len(counts) - 1, len(counts) * counts.var() / counts.mean())
                > _UNEVEN_P_VALUE
            )
            counts = np.ones(len(counts)) if even else counts
            self.weights = (counts / counts.sum()).tolist()

    def reset(self, number: int) -> Observation:
        if not self._keys:
            # The seed picks the start; left in place, it would also fix all that follows.
            observation = self._env.reset(seed=self._seeds[number])[0]
            self._env.np_random = self._rng
            return observation
        for _ in range(100 * _PROBES):
            if self._codec.key(observation := self._env.reset()[0]) == self._keys[number]:
                return observation
        raise InvmdpError("a start of this env never came again; its resets must be independent")


def roll_out(
    env: Env, agent: Skilled, seed: int, rollouts: int | None = None, starts: int = MAX_STARTS
) -> list[Rollouts]:
    """Play every skill from each start, or from a sample of eight.

    Args:
        rollouts: For each skill and start. By default up to 200, as 500,000 steps allow, and
            fewer if the first rollouts show that they always end alike.
    """
    drawn = Starts(env, seed)
    if starts > 1:
        drawn.weigh()
    env.action_space.seed(seed)
    numbers = range(min(starts, len(drawn.weights)))
    return [_Session(env, agent, drawn, number).run(rollouts) for number in numbers]


class _Session:
    def __init__(self, env: Env, agent: Skilled, starts: Starts, number: int) -> None:
        self._env, self._agent, self._starts, self._number = env, agent, starts, number
        self._codec = Codec(env.observation_space)
        start = starts.reset(number)
        self._start, self._prior = self._codec.row(start), agent.prior(start)
        self._skills = np.flatnonzero(self._prior)
        stride = -(-len(self._skills) // MAX_TRACED)
        self._traces: dict[int, list[bytes]] = {int(z): [] for z in self._skills[::stride]}

    def run(self, rollouts: int | None) -> Rollouts:
        m, weights = len(self._skills), self._starts.weights
        affordable = STEP_BUDGET // (m * self._agent.horizon * len(weights))
        wanted = m * (rollouts or int(np.clip(affordable, 4, MAX_ROLLOUTS)))
        ends: list[bytes] = []
        repeatable, order = True, np.random.default_rng(0).permutation(m)
        for done in range(wanted):
            if repeatable and rollouts is None and done == m + _REPEATS:
                break
            ends.append(self._play(int(self._skills[order[done % m]])))
            repeatable &= ends[-1] == ends[done % m]
        rows = self._codec.from_keys
        return Rollouts(
            self._start,
            weights[self._number],
            self._skills,
            self._prior[self._skills],
            np.resize(order, len(ends)),
            rows(ends),
            rows([self._play(None) for _ in ends]),
            repeatable and len(ends) > m,
            {skill: rows(trace) for skill, trace in self._traces.items()},
            self._starts.sampled,
        )

    def _play(self, skill: int | None) -> bytes:
        observation = self._starts.reset(self._number)
        traced = skill is not None and self._traces.get(skill) == []
        keys = [self._codec.key(observation)]
        for step, _ in play_skill(self._env, self._agent, observation, skill):
            observation = step.observation
            if traced:
                keys.append(self._codec.key(observation))
        if traced and skill is not None:
            self._traces[skill] = keys
        return self._codec.key(observation)
