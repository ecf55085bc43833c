"""The off-policy loop: step a vector env, remember, and learn at a fixed ratio."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from torch import Tensor

from ...contracts.arrays import Array, Tree
from ...contracts.errors import InvmdpError
from ...contracts.step import step_of
from ...envs.codec import Codec
from ...envs.spaces import Env, Space
from ...envs.transitions import Transitions
from ..networks.learner import Learner
from .replay import ReplayBuffer

Envs: TypeAlias = VectorEnv[Any, Any, Any]
Metrics: TypeAlias = Mapping[str, Tensor | float]


def vectorise(envs: Sequence[Env]) -> Envs:
    """Step these envs together; an env whose episode ends is reset in the same step."""
    makers = [partial(_CopiedFinalObservation, env) for env in envs]
    return SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP)


class _CopiedFinalObservation(gym.Wrapper[Any, Any, Any, Any]):
    """An env that reuses its buffer would overwrite its final observation as it resets."""

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Tree]:
        observation, reward, terminated, truncated, _ = step_of(self.env.step(action))
        kept = deepcopy(observation) if terminated or truncated else observation
        return kept, reward, terminated, truncated, {}


class IdleEnv(gym.Env[Any, Any]):
    """Stands in for the env, with its spaces, while a learner has only saved experience."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, **_: Any) -> tuple[Any, Tree]:
        return self.observation_space.sample(), {}


class VectorStepper:
    """Steps a vector env and gives true transitions, as `Codec` rows."""

    def __init__(self, envs: Envs, seed: int) -> None:
        if envs.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise InvmdpError(
                "the vector env must reset in the step that ends an episode; "
                "make it with autoreset_mode=AutoresetMode.SAME_STEP"
            )
        self.envs = envs
        self.codec = Codec(envs.single_observation_space)
        self.returns: list[float] = []
        """The return of each finished episode."""
        self.reset(seed)

    def reset(self, seed: int) -> None:
        self.observations = np.array(self.codec.rows(self.envs.reset(seed=seed)[0]))
        self._running = np.zeros(self.envs.num_envs)

    def step(self, actions: Array) -> Transitions:
        """One transition for each env. An episode's last successor is its final observation."""
        # An env may edit its action in place, and the replay must keep the one that was chosen.
        observations, rewards, terminated, truncated, info = self.envs.step(actions.copy())
        before, self.observations = self.observations, np.array(self.codec.rows(observations))
        after = self.observations.copy()
        self._running += rewards
        if (ended := terminated | truncated).any():
            finals = info["final_obs"][ended]
            after[ended] = self.codec.rows(list(finals) if finals.dtype == object else finals)
            self.returns += self._running[ended].tolist()
            self._running[ended] = 0
        if not (np.isfinite(rewards).all() and np.isfinite(after).all()):
            raise InvmdpError("the env gave a reward or observation that is not finite; mend it")
        labelled = np.ones(len(before), bool)
        return Transitions(before, actions, after, rewards, terminated, truncated, labelled)


@dataclass(frozen=True)
class UpdateSchedule:
    """When to learn. Steps are counted over all envs."""

    warm_up: int
    """Steps before the first gradient update."""
    updates_per_step: float
    """Gradient updates for each step after that."""
    capacity: int
    """Rows in the replay buffer."""


class OffPolicyLearner(Learner):
    """Subclasses give `build_optimisers`, `choose` and `learn`.

    One `update` is a round: a step of every env, then the gradient updates that are due. So
    `fit(learner, learner.rounds(steps), …)` never takes more than `steps` environment steps.
    """

    def __init__(self, envs: Envs, schedule: UpdateSchedule, seed: int) -> None:
        super().__init__()
        self.schedule = schedule
        self.rng = np.random.default_rng(seed).spawn(1)[0]  # Not the stream that seeds the env.
        self.stepper = VectorStepper(envs, seed)
        self.replay = ReplayBuffer(schedule.capacity)
        self.env_steps = 0
        self.gradient_steps = 0
        self._latest: Metrics = {}

    def choose(self, observations: Array) -> Array:
        """Exploring actions for the current rows, one for each env, as the envs take them."""
        raise NotImplementedError

    def remember(self, step: Transitions) -> None:
        """Store one transition of each env. Override it to add columns."""
        self.replay.add(step.columns())

    def learn(self) -> Metrics:
        """One gradient update from `self.replay`."""
        raise NotImplementedError

    def episodes_restarted(self) -> None:
        """A resumed run has reset every env: forget whatever belonged to the open episodes."""

    def rounds(self, steps: int) -> int:
        return steps // self.stepper.envs.num_envs

    def update(self) -> Metrics:
        step = self.stepper.step(self.choose(self.stepper.observations))
        self.env_steps += len(step)
        self.remember(step)
        due = (self.env_steps - self.schedule.warm_up) * self.schedule.updates_per_step
        while self.gradient_steps + 1 <= due:
            self._latest = self.learn()
            self.gradient_steps += 1
        return {"env_steps": self.env_steps, **self._latest}

    def memory_to_tree(self) -> Tree:
        return {
            "replay": self.replay.to_tree(),
            "rng": self.rng.bit_generator.state,
            "steps": [self.env_steps, self.gradient_steps],
            "returns": np.array(self.stepper.returns),
        }

    def load_memory(self, tree: Tree) -> None:
        self.replay = ReplayBuffer.from_tree(tree["replay"], self.schedule.capacity)
        self.rng.bit_generator.state = tree["rng"]
        self.env_steps, self.gradient_steps = tree["steps"]
        self.stepper.returns = tree["returns"].tolist()
        # An env's state cannot be saved, so its episode is cut and a new one begins.
        self.stepper.reset(int(self.rng.integers(2**31)))
        if "truncated" in tree["replay"]["columns"]:
            self.replay.write("truncated", self.replay.numbers(self.stepper.envs.num_envs), True)
        self.episodes_restarted()
