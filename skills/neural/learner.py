"""The learner that every neural skill method shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.optim import Adam, Optimizer

from ...contracts.arrays import Array, Bools, Tree
from ...envs.spaces import discrete_actions
from ...envs.transitions import Transitions
from ...models.control.loop import Envs, Metrics, OffPolicyLearner, Pace
from ...models.control.replay import ReplayBuffer
from ..features import Feature
from .discrete import DiscretePolicy
from .judges import Discriminator, ModelPosterior
from .memory import Balance
from .networks import NeuralSkills
from .policy import Experience, Situation
from .rewards import optimistic_reward, prior_loss, published_reward

REPLAY_BYTES = 2**30
_CLAIM_TABLE, _CLAIM_UPDATES = 251, 160
"""Cells share this many rows of claims, which are drawn anew after this many updates."""
_REFRESH_UPDATES = 8
_SETTLING = 0.2
"""In this last part of training, no action is random and the learning rate falls."""


@dataclass(frozen=True)
class Training:
    steps: int
    seed: int
    learning_rate: float
    batch_size: int
    updates_per_step: float


class SkillLearner(OffPolicyLearner):
    """Each env plays one skill an episode. Its episodes must end by the horizon.

    Rewards are not stored: the judge scores each batch anew.
    """

    def __init__(
        self,
        skills: NeuralSkills,
        judge: Discriminator | ModelPosterior,
        envs: Envs,
        plan: Training,
    ) -> None:
        design = skills.design
        self._binning = Feature(design.observation_space)
        codec = self._binning.codec
        room = REPLAY_BYTES // (3 * codec.size * codec.dtype.itemsize + 64)
        capacity = max(min(plan.steps, room), envs.num_envs)
        warm_up = max(design.n_skills, envs.num_envs) * design.horizon
        super().__init__(envs, Pace(warm_up, plan.updates_per_step, capacity), plan.seed)
        self.skills, self.judge, self._design, self.plan = skills, judge, design, plan
        self.updates_per_step = max(1, min(self.rounds(plan.steps) // 50, self.rounds(5000)))
        weights = design.objective.step_weights
        self._visit_rates = np.stack([weights, weights[::-1].cumsum()[::-1]]) / weights.max()
        remembered = design.objective.remembered_episodes * design.n_skills
        self._visits = ReplayBuffer(min(room, math.ceil(remembered * self._visit_rates[1, 0])))
        self._balance = Balance(self.replay, self.rng)
        self._first_action = discrete_actions(design.action_space)[0] if design.discrete else 0
        self._episodes = 0
        self.assess: Callable[[], Metrics] = dict
        """Gives further points for the curves, at every other review."""
        self.episodes_restarted()

    def build_optimisers(self) -> list[Optimizer]:
        weights = [each for each in self.parameters() if each.requires_grad]
        return [Adam(weights, self.plan.learning_rate, fused=True)]

    def episodes_restarted(self) -> None:
        self._starts = self.rollout.observations.copy()
        self._skills, self._steps = np.zeros((2, len(self._starts)), int)
        self._begin(np.ones(len(self._starts), bool))

    def choose(self, observations: Array) -> Array:
        now = Situation(*map(self._tensor, (self._starts, observations, self._skills, self._steps)))
        share = self._design.objective.random_actions * max(0.0, self._left - _SETTLING)
        return self.skills.policy.explore(now, share / (1 - _SETTLING)) + self._first_action

    def remember(self, step: Transitions) -> None:
        after = {"starts": self._starts, "ends": step.next_observations, "skills": self._skills}
        rates = self._visit_rates[step.terminated.astype(int), self._steps]
        copies = (rates + self.rng.random(len(step))).astype(int)
        if copies.any():
            self._visits.add({name: column.repeat(copies, 0) for name, column in after.items()})
        actions = step.actions - self._first_action
        cell = self._binning.cells(step.observations)
        columns = after | {
            "observations": step.observations,
            "steps": self._steps,
            "actions": actions,
            "terminated": step.terminated,
            "cell": cell + (actions << 32) if self._design.discrete else cell,
            "end_cell": self._binning.cells(step.next_observations),
        }
        (self.replay if self._design.published else self._balance).add(columns)
        self._steps += 1
        if (ended := step.terminated | step.truncated).any():
            self._begin(ended)

    def learn(self) -> Metrics:
        if not len(self._visits):
            return {}
        self._keep_up()
        size, published = self.plan.batch_size, self._design.published
        numbers = self.replay.draw(size, self.rng) if published else self._balance.draw(size)

        def column(name: str) -> Tensor:
            return self._tensor(self.replay.read(name, numbers))

        visits = {k: self._tensor(v) for k, v in self._visits.sample(2 * size, self.rng).items()}
        now, ends = Situation(*map(column, Situation._fields)), column("ends")
        pairs = torch.cat([visits["starts"], now.starts]), torch.cat([visits["ends"], ends])
        visited, replayed = self.judge(*pairs).split([2 * size, size])
        rewards = self._rewards(replayed.detach(), now.starts, column("end_cell"))
        batch = Experience(now, column("actions"), ends, column("terminated"), rewards)
        losses = {"policy_loss": self.skills.policy.loss(batch)}
        if isinstance(self.judge, Discriminator):
            losses["discriminator_loss"] = self.judge.loss(visited, visits["skills"], replayed)
        if not self.skills.uniform:
            log_prior = self.skills.log_prior(visits["starts"])
            losses["prior_loss"] = prior_loss(visited, log_prior, visits["skills"], published)
        self.descend(torch.stack(list(losses.values())).sum())
        return losses

    @torch.no_grad()
    def review(self) -> Metrics:
        """The learner's own lower bound, on its exploring episodes: a curve, not an evaluation."""
        if not len(self._visits):
            return {}
        visits = self._visits.sample(512, np.random.default_rng(self.updates_done))
        starts, ends, skills = (self._tensor(visits[name]) for name in ("starts", "ends", "skills"))
        drawn = self.skills.log_prior(starts) if self._draws_from_prior else self._log_uniform
        gains = published_reward(self.judge(starts, ends), drawn).gather(1, skills[:, None])
        reviews_left = math.ceil((self.updates_wanted - self.updates_done) / self.updates_per_step)
        return {"own_estimate": gains.mean().exp(), **({} if reviews_left % 2 else self.assess())}

    @property
    def _left(self) -> float:
        return 1 - self.env_steps / self.plan.steps

    @property
    def _draws_from_prior(self) -> bool:
        return self._design.published and not self.skills.uniform

    @property
    def _log_uniform(self) -> Tensor:
        return torch.tensor(-math.log(self._design.n_skills))

    @torch.no_grad()
    def _begin(self, ended: Bools) -> None:
        """Give each new episode a skill: in turn, so that all are practised, or from the prior."""
        self._starts[ended], self._steps[ended] = self.rollout.observations[ended], 0
        turns = self._episodes + np.arange(ended.sum())
        self._episodes += len(turns)
        self._skills[ended] = turns % self._design.n_skills
        if self._draws_from_prior:
            prior = self.skills.log_prior(self._tensor(self._starts[ended])).exp()
            self._skills[ended] = torch.multinomial(prior, 1)[:, 0].cpu().numpy()

    def _keep_up(self) -> None:
        for group in self.optimisers[0].param_groups:
            group["lr"] = self.plan.learning_rate * min(1.0, 0.05 + self._left / _SETTLING)
        turn, phase = divmod(self.gradient_steps, _REFRESH_UPDATES)
        if isinstance(self.judge, ModelPosterior) and not phase:
            assert isinstance(self.skills.policy, DiscretePolicy)
            self.judge.refresh(self.skills.policy, turn)

    @torch.no_grad()
    def _rewards(self, verdicts: Tensor, starts: Tensor, end_cells: Tensor) -> Tensor:
        if self._design.published:
            return published_reward(verdicts, self.skills.log_prior(starts))
        epoch = self.gradient_steps // _CLAIM_UPDATES
        claims = _claims(self.plan.seed, epoch, self._design.n_skills).to(verdicts)
        return optimistic_reward(verdicts, claims[end_cells % _CLAIM_TABLE], self._design.discrete)

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def memory_to_tree(self) -> Tree:
        own = {"visits": self._visits.to_tree(), "episodes": self._episodes}
        return super().memory_to_tree() | own

    def load_memory(self, tree: Tree) -> None:
        self._visits, self._episodes = ReplayBuffer.from_tree(tree["visits"]), tree["episodes"]
        super().load_memory(tree)
        self._balance = Balance(self.replay, self.rng)


@lru_cache(1)
def _claims(seed: int, epoch: int, skills: int) -> Tensor:
    """Most are above ½, which a vacancy must pay to draw away one of two skills that share."""
    draws = np.random.default_rng([seed, epoch, 4]).random((_CLAIM_TABLE, skills))
    return torch.as_tensor(np.sqrt(draws))
