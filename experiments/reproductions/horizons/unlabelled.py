"""A local model from a few labelled steps and many unlabelled ones, beside the few alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import gymnasium as gym
import numpy as np
from minigrid.wrappers import StochasticActionWrapper

from ....agents.planner.agent import PlannerAgent, train_planner
from ....agents.planner.local import LocalNavigator
from ....contracts.arrays import Action, Array, Floats
from ....contracts.errors import NotExploredError, UnreachableError
from ....contracts.explorer import Situation
from ....envs.codec import Codec
from ....envs.factory import make
from ....envs.minigrid.full_view import world_of
from ....envs.recorder import Recorder
from ....envs.spaces import Env
from ....envs.transitions import Transitions
from ...cases import Row, Seeds
from ...oracles.layout_search import shortest_solution
from ...oracles.layout_table import bookmark
from ...runs.run import Run
from ..layouts.calibration import arrives

UNIFORM = (1 / 7,) * 7
FORWARD = (0.2, 0.1, 0.45, 0.1, 0.04, 0.1, 0.01)
"""A walk that mostly goes forward, and turns left twice as often as right."""
POLICIES = {
    "uniform": (UNIFORM, UNIFORM),
    "forward": (FORWARD, FORWARD),
    "uniform, then forward": (UNIFORM, FORWARD),
}
"""Of the labelled steps, and of the unlabelled."""
_LABELS = {"MiniGrid-LavaCrossingS9N1-v0": 100, "MiniGrid-DoorKey-5x5-v0": 500}
_SLIPPERY, _SLIP = "MiniGrid-DoorKey-5x5-v0", 0.2
_UNLABELLED, _LAYOUTS, _STATES = 50_000, 100, 500
_WALK_STEPS = 40
"""The true steps on which predictions are scored start anew this often."""


def few_labels(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """Plans on 100 unseen layouts a seed; then one-step predictions where actions slip."""
    for level, labels in _LABELS.items():
        env = make(level)
        for policy in POLICIES:
            tallies: dict[str, list[Counter[str]]] = defaultdict(list)
            for name, agent in _agents(env, labels, policy, seeds):
                tallies[name].append(judged(agent, env, _LAYOUTS))
            solved = {name: [each["arrived"] for each in found] for name, found in tallies.items()}
            yield (
                {"level": level, "policy": policy, "measure": "solved"}
                | solved
                | {
                    "wrongly_certain": sum(
                        each["wrongly_certain"] for each in tallies["with_unlabelled"]
                    )
                }
            )
    env = slippery(_SLIPPERY, _SLIP)
    for policy in POLICIES:
        errors = defaultdict(list)
        for name, agent in _agents(env, _LABELS[_SLIPPERY], policy, seeds):
            errors[name].append(step_error(agent, _SLIPPERY, _SLIP, _STATES))
        means = {name: np.mean(found) for name, found in errors.items()}
        yield {"level": f"{_SLIPPERY}, slip", "policy": policy, "measure": "error"} | means


def _agents(env: Env, labels: int, policy: str, seeds: Seeds) -> Iterator[tuple[str, PlannerAgent]]:
    for seed in seeds(5):
        few = walk(env, labels, POLICIES[policy][0], 2 * seed)
        many = walk(env, _UNLABELLED, POLICIES[policy][1], 2 * seed + 1)
        yield "labelled_alone", train_planner(env, data=few)
        yield "with_unlabelled", train_planner(env, data=[few, without_labels(many)])
        yield "all_labelled", train_planner(env, data=[few, many])


def slippery(level: str, slip: float) -> Env:
    """With probability `slip`, a random action is taken instead."""
    return make(StochasticActionWrapper(gym.make(level), 1 - slip))


@dataclass(frozen=True)
class _Walk:
    policy: Sequence[float]

    def actions(self, situation: Situation[Array]) -> Iterator[Action]:
        yield from situation.rng.choice(len(self.policy), situation.budget, p=self.policy).tolist()


def walk(env: Env, steps: int, policy: Sequence[float], seed: int) -> Transitions:
    """Random actions with these probabilities, on layouts other than those of small seeds."""
    recorder = Recorder(env, Codec(env.observation_space).row, 2**30 + seed, steps)
    recorder.explore(_Walk(policy))
    return recorder.transitions()


def without_labels(data: Transitions) -> Transitions:
    return replace(data, actions=np.zeros_like(data.actions), labelled=np.zeros(len(data), bool))


def judged(agent: PlannerAgent, env: Env, layouts: int) -> Counter[str]:
    """Each layout's plan, taken open-loop in the true env. Every layout must be solvable."""
    tally: Counter[str] = Counter()
    for layout in range(layouts):
        observation, _ = env.reset(seed=layout)
        try:
            plan = agent.plan(observation)
        except NotExploredError:
            continue
        except UnreachableError:
            tally["wrongly_certain"] += 1
            continue
        longer = plan.shortest and len(plan) != shortest_solution(world_of(env)).steps
        arrived = arrives(env, observation, plan)
        tally["plans"] += 1
        tally["arrived"] += arrived
        tally["wrongly_certain"] += longer or (plan.probability == 1 and not arrived)
    return tally


def step_error(agent: PlannerAgent, level: str, slip: float, states: int) -> float:
    """The mean total variation of p(s' | s, a) from the `slippery` level's, along a random walk.

    An action that the model does not know is taken to change nothing.
    """
    env, rng, errors = make(level), np.random.default_rng(0), []
    navigator = cast(LocalNavigator, agent.navigator)
    perceive, k = navigator.model.perceive, navigator.model.n_actions
    observation, _ = env.reset(seed=0)
    for step in range(1, states + 1):
        dynamics, rewind = navigator.dynamics(observation), bookmark(world_of(env))
        found = dynamics.successors(np.array([dynamics.start]))
        gaps: dict[tuple[bytes, int], Floats] = defaultdict(lambda: np.zeros(k))
        predicted = dynamics.percepts(found.state.tolist())
        for after, action, chance in zip(predicted, found.action, found.probability, strict=True):
            gaps[after[:2]][action] += chance
        gaps[dynamics.percept[:2]] += ~np.isin(np.arange(k), found.action)
        for action, chances in enumerate((1 - slip) * np.eye(k) + slip / k):
            gaps[perceive(env.step(action)[0])[:2]] -= chances
            rewind()
        errors.append(np.abs(list(gaps.values())).sum(axis=0).mean() / 2)
        observation, _, ended, _, _ = env.step(int(rng.integers(k)))
        if ended or step % _WALK_STEPS == 0:
            observation, _ = env.reset()
    return float(np.mean(errors))
