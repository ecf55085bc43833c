"""The learner that every neural skill method shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.optim import Adam, Optimizer

from ...contracts.arrays import Array, Bools, Tree
from ...envs.spaces import discrete_actions
from ...envs.transitions import Transitions
from ...models.control.loop import Envs, Metrics, OffPolicyLearner, UpdateSchedule
from ...models.control.replay import ReplayBuffer
from ..features import Feature
from .balanced_replay import BalancedReplay
from .discriminators import Discriminator
from .networks import NeuralSkills
from .policy import PolicyInput, SkillBatch
from .rewards import optimistic_reward, prior_loss, published_reward

REPLAY_BYTES = 2**30
"""The most memory that the replay buffer takes."""
_SHARE_ROWS, _SHARE_UPDATES = 251, 160
"""States are hashed into this many rows of bonus shares, redrawn after this many updates."""
_ANNEALING = 0.2
"""In this last part of training, no action is random and the learning rate falls."""
_FINAL_RATE = 0.05
"""The share of the learning rate that is left at the end."""
_ROW_OVERHEAD = 64
"""Bytes of a replay row beside its three observations."""
_LEAST_REVIEWS, _REVIEW_STEPS = 50, 5000
"""The curves get at least this many points, and at least one in this many steps."""
_REVIEWED_VISITS = 512
"""The sample behind one point of the learner's own estimate."""
_DISCRIMINATOR_KEY = "judge"
"""The name under which checkpoints hold the discriminator."""


@dataclass(frozen=True)
class TrainingSettings:
    steps: int
    seed: int
    learning_rate: float
    batch_size: int
    updates_per_step: float


class SkillLearner(OffPolicyLearner):
    """Trains the policy, the discriminator and any learned prior together, off-policy.

    Each env plays one skill an episode, and its episodes must end by the horizon. Rewards are not
    stored: the discriminator scores each batch anew. It learns from a second, short buffer of the
    states that skills visited lately, in which step t is kept in proportion to its weight w_t.
    """

    def __init__(
        self,
        skills: NeuralSkills,
        discriminator: Discriminator,
        envs: Envs,
        settings: TrainingSettings,
    ) -> None:
        spec = skills.spec
        self._binning = Feature(spec.observation_space)
        codec = self._binning.codec
        room = REPLAY_BYTES // (3 * codec.size * codec.dtype.itemsize + _ROW_OVERHEAD)
        capacity = max(min(settings.steps, room), envs.num_envs)
        warm_up = max(spec.n_skills, envs.num_envs) * spec.horizon
        super().__init__(
            envs, UpdateSchedule(warm_up, settings.updates_per_step, capacity), settings.seed
        )
        self.skills, self._spec, self.settings = skills, spec, settings
        self.add_module(_DISCRIMINATOR_KEY, discriminator)
        self.updates_per_step = max(
            1, min(self.rounds(settings.steps) // _LEAST_REVIEWS, self.rounds(_REVIEW_STEPS))
        )
        weights = spec.objective.step_weights
        self._visit_rates = np.stack([weights, weights[::-1].cumsum()[::-1]]) / weights.max()
        remembered = spec.objective.remembered_episodes * spec.n_skills
        self._recent_visits = ReplayBuffer(
            min(room, math.ceil(remembered * self._visit_rates[1, 0]))
        )
        self._balanced = BalancedReplay(self.replay, self.rng)
        self._first_action = discrete_actions(spec.action_space)[0] if spec.discrete else 0
        self._episodes = 0
        self.assess: Callable[[], Metrics] = dict
        """Gives further points for the curves, at every other review."""
        self.episodes_restarted()

    @property
    def discriminator(self) -> Discriminator:
        return cast(Discriminator, self.get_submodule(_DISCRIMINATOR_KEY))

    def build_optimisers(self) -> list[Optimizer]:
        weights = [each for each in self.parameters() if each.requires_grad]
        return [Adam(weights, self.settings.learning_rate, fused=True)]

    def episodes_restarted(self) -> None:
        self._starts = self.stepper.observations.copy()
        self._skills, self._steps = np.zeros((2, len(self._starts)), int)
        self._begin(np.ones(len(self._starts), bool))

    def choose(self, observations: Array) -> Array:
        now = PolicyInput(
            *map(self._tensor, (self._starts, observations, self._skills, self._steps))
        )
        share = self._spec.objective.random_actions * max(0.0, self._share_left - _ANNEALING)
        return self.skills.policy.explore(now, share / (1 - _ANNEALING)) + self._first_action

    def remember(self, step: Transitions) -> None:
        after = {"starts": self._starts, "ends": step.next_observations, "skills": self._skills}
        rates = self._visit_rates[step.terminated.astype(int), self._steps]
        copies = (rates + self.rng.random(len(step))).astype(int)
        if copies.any():
            self._recent_visits.add(
                {name: column.repeat(copies, 0) for name, column in after.items()}
            )
        actions = step.actions - self._first_action
        cell = self._binning.cells(step.observations)
        columns = after | {
            "observations": step.observations,
            "steps": self._steps,
            "actions": actions,
            "terminated": step.terminated,
            "cell": cell + (actions << 32) if self._spec.discrete else cell,
            "end_cell": self._binning.cells(step.next_observations),
        }
        (self.replay if self._spec.published else self._balanced).add(columns)
        self._steps += 1
        if (ended := step.terminated | step.truncated).any():
            self._begin(ended)

    def learn(self) -> Metrics:
        if not len(self._recent_visits):
            return {}
        self._prepare_update()
        size, published = self.settings.batch_size, self._spec.published
        numbers = self.replay.draw(size, self.rng) if published else self._balanced.draw(size)

        def column(name: str) -> Tensor:
            return self._tensor(self.replay.read(name, numbers))

        visits = {
            k: self._tensor(v) for k, v in self._recent_visits.sample(2 * size, self.rng).items()
        }
        now, ends = PolicyInput(*map(column, PolicyInput._fields)), column("ends")
        pairs = torch.cat([visits["starts"], now.starts]), torch.cat([visits["ends"], ends])
        visited, replayed = self.discriminator(*pairs).split([2 * size, size])
        rewards = self._rewards(replayed.detach(), now.starts, column("end_cell"))
        batch = SkillBatch(now, column("actions"), ends, column("terminated"), rewards)
        losses = {"policy_loss": self.skills.policy.loss(batch)}
        losses |= self.discriminator.losses(visited, visits["skills"], replayed)
        if not self.skills.uniform:
            log_prior = self.skills.log_prior(visits["starts"])
            losses["prior_loss"] = prior_loss(visited, log_prior, visits["skills"], published)
        self.descend(torch.stack(list(losses.values())).sum())
        return losses

    @torch.no_grad()
    def review(self) -> Metrics:
        """The learner's own lower bound, on its exploring episodes: a curve, not an evaluation."""
        if not len(self._recent_visits):
            return {}
        visits = self._recent_visits.sample(
            _REVIEWED_VISITS, np.random.default_rng(self.updates_done)
        )
        starts, ends, skills = (self._tensor(visits[name]) for name in ("starts", "ends", "skills"))
        drawn = self.skills.log_prior(starts) if self._draws_from_prior else self._log_uniform
        gains = published_reward(self.discriminator(starts, ends), drawn).gather(1, skills[:, None])
        reviews_left = math.ceil((self.updates_wanted - self.updates_done) / self.updates_per_step)
        return {"own_estimate": gains.mean().exp(), **({} if reviews_left % 2 else self.assess())}

    @property
    def _share_left(self) -> float:
        """The share of the training steps that is still to come."""
        return 1 - self.env_steps / self.settings.steps

    @property
    def _draws_from_prior(self) -> bool:
        return self._spec.published and not self.skills.uniform

    @property
    def _log_uniform(self) -> Tensor:
        return torch.tensor(-math.log(self._spec.n_skills))

    @torch.no_grad()
    def _begin(self, ended: Bools) -> None:
        """Give each new episode a skill: in turn, so that all are practised, or from the prior."""
        self._starts[ended], self._steps[ended] = self.stepper.observations[ended], 0
        turns = self._episodes + np.arange(ended.sum())
        self._episodes += len(turns)
        self._skills[ended] = turns % self._spec.n_skills
        if self._draws_from_prior:
            prior = self.skills.log_prior(self._tensor(self._starts[ended])).exp()
            self._skills[ended] = torch.multinomial(prior, 1)[:, 0].cpu().numpy()

    def _prepare_update(self) -> None:
        """Anneal the learning rate, and let the discriminator follow the policy."""
        for group in self.optimisers[0].param_groups:
            group["lr"] = self.settings.learning_rate * min(
                1.0, _FINAL_RATE + self._share_left / _ANNEALING
            )
        self.discriminator.refresh(self.gradient_steps)

    @torch.no_grad()
    def _rewards(self, log_posterior: Tensor, starts: Tensor, end_cells: Tensor) -> Tensor:
        if self._spec.published:
            return published_reward(log_posterior, self.skills.log_prior(starts))
        epoch = self.gradient_steps // _SHARE_UPDATES
        bonus_shares = _bonus_shares(self.settings.seed, epoch, self._spec.n_skills).to(
            log_posterior
        )
        return optimistic_reward(
            log_posterior, bonus_shares[end_cells % _SHARE_ROWS], self._spec.discrete
        )

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def memory_to_tree(self) -> Tree:
        own = {"visits": self._recent_visits.to_tree(), "episodes": self._episodes}
        return super().memory_to_tree() | own

    def load_memory(self, tree: Tree) -> None:
        self._recent_visits, self._episodes = (
            ReplayBuffer.from_tree(tree["visits"]),
            tree["episodes"],
        )
        super().load_memory(tree)
        self._balanced = BalancedReplay(self.replay, self.rng)


@lru_cache(1)
def _bonus_shares(seed: int, epoch: int, skills: int) -> Tensor:
    """Random u in [0, 1] for `optimistic_reward`, with the density 2u.

    Two skills that share a state earn ½ each, so only u > ½ draws one of them away.
    """
    draws = np.random.default_rng([seed, epoch, 4]).random((_SHARE_ROWS, skills))
    return torch.as_tensor(np.sqrt(draws))
