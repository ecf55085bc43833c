"""Soft actor-critic for continuous actions, conditioned on the skill and the step.

The critics' target is w_t r + V(s', t + 1), where V = E[min Q − α log π] and V(·, H) = 0 (Haarnoja
et al., 2018, https://arxiv.org/abs/1801.01290).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...contracts.arrays import Array
from ...models.control.actions import ActionScale
from ...models.control.actors import GaussianActor
from ...models.control.critics import Critics, TargetNetwork
from .policy import TARGET_RATE, Policy, PolicyInput, SkillBatch, StateEncoder
from .spec import SkillSpec

_RELABELLED = 0.5
"""The share of a batch that teaches a random skill in place of the one that made it."""


class ContinuousPolicy(Policy):
    def __init__(self, spec: SkillSpec) -> None:
        super().__init__(spec)
        self.scale = ActionScale(spec.action_space)
        features = spec.width + spec.n_skills + 1
        self.encoder = StateEncoder(spec)
        self.actor = GaussianActor(features, self.scale.size, spec.width)
        self.critics = Critics(features, self.scale.size, spec.width)
        self.target_encoder, self.target = TargetNetwork(self.encoder), TargetNetwork(self.critics)

    @torch.no_grad()
    def best(self, now: PolicyInput) -> Array:
        return self.scale.to_env(self.actor.mode(self._features(now)).cpu().numpy())

    @torch.no_grad()
    def explore(self, now: PolicyInput, random_share: float) -> Array:
        return self.scale.to_env(self.actor.sample(self._features(now))[0].cpu().numpy())

    def loss(self, batch: SkillBatch) -> Tensor:
        self.target_encoder.soft_update(TARGET_RATE)
        self.target.soft_update(TARGET_RATE)
        now = batch.before if self.spec.published else self._relabelled(batch.before)
        taken = torch.as_tensor(self.scale.to_unit(batch.actions.cpu().numpy())).to(self.weights)
        values = self.critics(self._features(now, self.encoder), taken)
        errors: Tensor = values - self._targets(batch._replace(before=now))
        # The actor climbs the frozen target critics, so one backward pass serves both losses.
        return errors.square().mean(dim=1).sum() - self._soft_values(now).mean()

    @torch.no_grad()
    def _targets(self, batch: SkillBatch) -> Tensor:
        now, ended = batch.before, batch.terminated
        after = now._replace(observations=batch.next_observations, steps=now.steps + 1)
        weights = torch.where(ended, self.weights_left[now.steps], self.weights[now.steps])
        goes_on = ~ended & (after.steps < self.spec.horizon)
        rewards = batch.rewards.gather(1, now.skills[:, None])[:, 0]
        return weights * rewards + goes_on * self._soft_values(after)

    def _soft_values(self, now: PolicyInput) -> Tensor:
        features = self._features(now)
        actions, log_density = self.actor.sample(features)
        values = self.target.net(features, actions).amin(dim=0)
        soft: Tensor = values - self.spec.objective.entropy * log_density
        return soft

    def _features(self, now: PolicyInput, encoder: nn.Module | None = None) -> Tensor:
        state = (encoder or self.target_encoder.net)(now.starts, now.observations)
        # Scaled to the state's norm, so that skills differ from the start and can be told apart.
        skill = functional.one_hot(now.skills, self.spec.n_skills) * self.spec.width**0.5
        return torch.cat([state, skill, 2 * now.steps[:, None] / self.spec.horizon - 1], dim=1)

    def _relabelled(self, now: PolicyInput) -> PolicyInput:
        chosen = torch.rand(len(now.skills), device=now.skills.device) < _RELABELLED
        others = torch.randint_like(now.skills, self.spec.n_skills)
        return now._replace(skills=torch.where(chosen, others, now.skills))
