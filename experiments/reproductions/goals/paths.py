"""Whether plans are shortest, by an independent search of the true env."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....agents.loading import load
from ....agents.planner.agent import PlannerAgent, train_planner
from ....contracts.arrays import Bools
from ....contracts.errors import InvmdpError, UnreachableError
from ....envs.codec import Codec
from ....envs.factory import make
from ....envs.minigrid.spaces import is_full_view
from ....envs.spaces import Env
from ....envs.transitions import Transitions
from ....planners.goals.parsing import GoalLike
from ...cases import Row, Seeds
from ...oracles.layout_table import enumerate_layout
from ...oracles.tables import Truth, true_dynamics
from ...runs.run import Run
from ...timing import run_command

_DOOR_KEY, _FOUR_ROOMS = "MiniGrid-DoorKey-8x8-v0", "MiniGrid-FourRooms-v0"
_MODELS = ("counts", "neural")


class Referee:
    """Replays plans in the true dynamics. On a MiniGrid, the seed also picks the layout."""

    def __init__(self, name: str, seed: int) -> None:
        self.layout = seed if name.startswith("MiniGrid") else None
        self.env: Env = make(name, self.layout)
        grid = is_full_view(self.env.observation_space)
        self.truth: Truth = enumerate_layout(self.env) if grid else true_dynamics(self.env)
        self._codec = Codec(self.env.observation_space)
        starts = np.flatnonzero(self.truth.starts)
        self.reachable = np.flatnonzero(np.isfinite(self.truth.distances(starts)).any(axis=0))

    def from_every_start(self, agent: PlannerAgent) -> list[bool]:
        goals = self.truth.rewarded if self.truth.rewarded.any() else self.truth.terminal
        starts = np.flatnonzero(self.truth.starts)
        return [self._is_right(agent, int(start), None, goals) for start in starts]

    def between_random_pairs(self, agent: PlannerAgent, seed: int, pairs: int = 1000) -> list[bool]:
        rng, truth, verdicts = np.random.default_rng(seed), self.truth, []
        starts = rng.choice(self.reachable[~truth.terminal[self.reachable]], pairs)
        for start, end in zip(starts, rng.choice(self.reachable, pairs), strict=True):
            goal = self._codec.observation(truth.observations[end])
            verdicts.append(self._is_right(agent, start, goal, np.arange(len(truth.starts)) == end))
        return verdicts

    def _is_right(self, agent: PlannerAgent, start: int, goal: GoalLike, goals: Bools) -> bool:
        truth, state = self.truth, start
        fewest = truth.distances(np.array([start]))[0, goals].min()
        try:
            actions = agent.plan(self._codec.observation(truth.observations[start]), goal).actions
        except InvmdpError as error:
            return isinstance(error, UnreachableError) and bool(np.isinf(fewest))
        k = truth.transition.shape[0] // len(truth.terminal)
        for action in actions:
            state = truth.transition.indices[truth.transition.indptr[state * k + action]]
        return bool(goals[state] and len(actions) == fewest)


def shortest_paths(_run: Run, seeds: Seeds) -> Iterator[Row]:
    grids = [_DOOR_KEY, _FOUR_ROOMS, "MiniGrid-LavaCrossingS11N5-v0", "MiniGrid-MultiRoom-N6-v0"]
    for name in [*grids, "Taxi-v4", "CliffWalking-v1"]:
        yield _whole_command(name, "counts", seeds)


def neural(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for name in ("MiniGrid-DoorKey-6x6-v0", _FOUR_ROOMS, "Taxi-v4"):
        yield _whole_command(name, "neural", seeds)


def _whole_command(name: str, model: str, seeds: Seeds) -> Row:
    verdicts, costs, steps = [], [], []
    for seed in seeds(5):
        referee = Referee(name, seed)
        pinned = [] if referee.layout is None else ["--layout", referee.layout]
        with tempfile.TemporaryDirectory() as folder:
            command = ["plan", name, *pinned, "--model", model, "--seed", seed]
            cost, summary = run_command(command, Path(folder))
            verdicts += referee.from_every_start(load(folder))
        costs.append(cost)
        steps.append(summary["env_steps"])
    return {
        "world": name,
        "shortest": f"{sum(verdicts)} of {len(verdicts)}",
        "most_steps": max(steps),
        "most_seconds": max(cost.seconds for cost in costs),
        "most_cpu_seconds": max(cost.cpu_seconds for cost in costs),
    }


def random_pairs(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for name in (_DOOR_KEY, _FOUR_ROOMS, "Taxi-v4"):
        verdicts = []
        for seed in seeds(5):
            referee = Referee(name, seed)
            verdicts += referee.between_random_pairs(train_planner(referee.env, seed=seed), seed)
        yield {"world": name, "right": f"{sum(verdicts)} of {len(verdicts)}"}


def hidden_actions(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """Every transition once, with the action hidden on 30% of those that move or turn."""
    for seed in seeds(5):
        referee, rng = Referee(_FOUR_ROOMS, seed), np.random.default_rng(seed)
        data = _with_hidden_actions(referee.truth, rng)
        agents = {m: train_planner(referee.env, data=data, model=m, seed=seed) for m in _MODELS}
        rates = {m: np.mean(referee.between_random_pairs(a, seed)) for m, a in agents.items()}
        yield {"seed": seed, **rates}


def _with_hidden_actions(truth: Truth, rng: np.random.Generator) -> Transitions:
    k = truth.transition.shape[0] // len(truth.terminal)
    rows = np.flatnonzero(np.repeat(~truth.terminal, k))
    state, successor = rows // k, truth.transition.indices[rows]
    moves = np.flatnonzero(state != successor)
    labelled = ~np.isin(np.arange(len(rows)), rng.choice(moves, round(0.3 * len(moves)), False))
    return Transitions.of(
        truth.observations[state],
        np.where(labelled, rows % k, 0),
        truth.observations[successor],
        rewards=truth.rewarded[successor].astype(float),
        terminated=truth.terminal[successor],
        labelled=labelled,
    )
