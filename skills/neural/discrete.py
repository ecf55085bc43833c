"""Soft Q-learning for discrete actions.

The policy is softmax(Q / α) (Haarnoja et al., 2017, https://arxiv.org/abs/1702.08165). One pass
gives Q for every action, step and skill. A transition does not depend on which skill made it or
when, so each one trains all skills at all steps.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...contracts.arrays import Array
from ...contracts.errors import InvmdpError
from ...envs.spaces import discrete_actions
from ...models.control.critics import TargetNetwork
from ...models.networks.encoders import mlp
from .policy import TARGET_RATE, Policy, PolicyInput, SkillBatch, StateEncoder
from .spec import SkillSpec

MAX_HEADS = 200_000
"""The most outputs. The last layer then has 25 million weights at the default width."""


class _Values(nn.Module):
    def __init__(self, spec: SkillSpec) -> None:
        super().__init__()
        self.shape = (len(discrete_actions(spec.action_space)), spec.horizon, spec.n_skills)
        if (heads := self.shape[0] * self.shape[1] * self.shape[2]) > MAX_HEADS:
            raise InvmdpError(
                f"actions × horizon × skills is {heads:,}, past the limit of {MAX_HEADS:,} for "
                "a neural method; ask for fewer skills or a shorter horizon"
            )
        self.encoder = StateEncoder(spec)
        self.head = mlp(spec.width, spec.width, heads)

    def forward(self, starts: Tensor, observations: Tensor) -> Tensor:
        """`[n, action, step, skill]`."""
        values: Tensor = self.head(self.encoder(starts, observations).relu())
        return values.view(-1, *self.shape)


class DiscretePolicy(Policy):
    def __init__(self, spec: SkillSpec) -> None:
        super().__init__(spec)
        self.values = _Values(spec)
        self.target = TargetNetwork(self.values)

    def best(self, now: PolicyInput) -> Array:
        return self._own_values(now).argmax(dim=1).cpu().numpy()

    def explore(self, now: PolicyInput, random_share: float) -> Array:
        probabilities = (self._own_values(now) / self.spec.objective.entropy).softmax(dim=1)
        mixed = (1 - random_share) * probabilities + random_share / probabilities.shape[1]
        return torch.multinomial(mixed, 1)[:, 0].cpu().numpy()

    def loss(self, batch: SkillBatch) -> Tensor:
        now, rows = batch.before, torch.arange(len(batch.actions))
        self.target.soft_update(TARGET_RATE)
        values: Tensor = self.values(now.starts, now.observations)[rows, batch.actions]
        targets = self._targets(batch)
        if self.spec.published:
            own = (rows, now.steps, now.skills)
            values, targets = values[own], targets[own]
        return functional.mse_loss(values, targets)

    @torch.no_grad()
    def _targets(self, batch: SkillBatch) -> Tensor:
        """`[n, step, skill]`: w_t r + V(s', t + 1), where V(·, H) = 0."""
        ahead = self.target.net(batch.before.starts, batch.next_observations)[:, :, 1:]
        entropy = self.spec.objective.entropy
        soft = self.spec.published
        later = entropy * (ahead / entropy).logsumexp(dim=1) if soft else ahead.amax(dim=1)
        ended = batch.terminated[:, None, None]
        weights = torch.where(ended, self.weights_left[:, None], self.weights[:, None])
        return weights * batch.rewards[:, None] + ~ended * functional.pad(later, (0, 0, 0, 1))

    @torch.no_grad()
    def _own_values(self, now: PolicyInput) -> Tensor:
        values: Tensor = self.values(now.starts, now.observations)
        return values[torch.arange(len(values)), :, now.steps, now.skills]
