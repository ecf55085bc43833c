"""Soft actor-critic (Haarnoja et al., 2018) for continuous actions, given skill and step."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...contracts.arrays import Array
from ...models.control.actions import ActionScale
from ...models.control.actors import GaussianActor
from ...models.control.critics import Critics, SlowCopy
from .design import Design
from .policy import TARGET_RATE, Experience, Policy, Situation, StateEncoder

_RELABELLED = 0.5
"""The share of a batch that teaches a random skill in place of the one that made it."""


class ContinuousPolicy(Policy):
    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.scale = ActionScale(design.action_space)
        features = design.width + design.n_skills + 1
        self.encoder = StateEncoder(design)
        self.actor = GaussianActor(features, self.scale.size, design.width)
        self.critics = Critics(features, self.scale.size, design.width)
        self.target_encoder, self.target = SlowCopy(self.encoder), SlowCopy(self.critics)

    @torch.no_grad()
    def best(self, now: Situation) -> Array:
        return self.scale.to_env(self.actor.mode(self._features(now)).cpu().numpy())

    @torch.no_grad()
    def explore(self, now: Situation, random_share: float) -> Array:
        return self.scale.to_env(self.actor.sample(self._features(now))[0].cpu().numpy())

    def loss(self, batch: Experience) -> Tensor:
        self.target_encoder.follow(TARGET_RATE)
        self.target.follow(TARGET_RATE)
        now = batch.before if self.design.published else self._relabelled(batch.before)
        taken = torch.as_tensor(self.scale.to_unit(batch.actions.cpu().numpy())).to(self.weights)
        values = self.critics(self._features(now, self.encoder), taken)
        errors: Tensor = values - self._targets(batch._replace(before=now))
        # The actor climbs the frozen target critics, so one backward pass serves both losses.
        return errors.square().mean(dim=1).sum() - self._soft_values(now).mean()

    @torch.no_grad()
    def _targets(self, batch: Experience) -> Tensor:
        now, ended = batch.before, batch.terminated
        after = now._replace(observations=batch.next_observations, steps=now.steps + 1)
        weights = torch.where(ended, self.weights_left[now.steps], self.weights[now.steps])
        goes_on = ~ended & (after.steps < self.design.horizon)
        rewards = batch.rewards.gather(1, now.skills[:, None])[:, 0]
        return weights * rewards + goes_on * self._soft_values(after)

    def _soft_values(self, now: Situation) -> Tensor:
        features = self._features(now)
        actions, log_density = self.actor.sample(features)
        values = self.target.net(features, actions).amin(dim=0)
        soft: Tensor = values - self.design.objective.entropy * log_density
        return soft

    def _features(self, now: Situation, encoder: nn.Module | None = None) -> Tensor:
        state = (encoder or self.target_encoder.net)(now.starts, now.observations)
        # As loud as the state, so that skills differ from the first step and can be told apart.
        skill = functional.one_hot(now.skills, self.design.n_skills) * self.design.width**0.5
        return torch.cat([state, skill, 2 * now.steps[:, None] / self.design.horizon - 1], dim=1)

    def _relabelled(self, now: Situation) -> Situation:
        chosen = torch.rand(len(now.skills), device=now.skills.device) < _RELABELLED
        others = torch.randint_like(now.skills, self.design.n_skills)
        return now._replace(skills=torch.where(chosen, others, now.skills))
