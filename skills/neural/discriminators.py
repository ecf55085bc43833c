"""Discriminators, q(z | s): learned by a classifier, or computed from the dynamics.

Beside the skills there is a background class, which stands for everything in replay. It is the
likeliest class at states that were once seen but that no skill now visits.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...contracts.arrays import Floats, Ints
from ...contracts.limits import check_memory
from ...models.inference.dynamics import Dynamics
from ...models.inference.recursion.skill_posterior import propagate
from ...models.networks.pair_classifier import PairClassifier
from ..features import Feature
from ..inferred.reachable import ReachableMDP
from .discrete import DiscretePolicy
from .spec import SkillSpec

BACKGROUND_WEIGHT = 0.05
"""The background's prior, against 1 for all skills: small, so that a skill outweighs it."""
_MEMORY_RATE = 0.05
"""How far one refresh moves the computed posterior towards that of the latest policies."""
_REFRESH_UPDATES = 8
"""Updates between refreshes, each of which evaluates the policy in every state."""
_CHUNK = 256
"""States evaluated at once, which bounds the memory."""


class Discriminator(nn.Module):
    """(starts, observations) → log-probabilities `[n, skills + 1]`, the background last."""

    def losses(self, visited: Tensor, skills: Tensor, replayed: Tensor) -> dict[str, Tensor]:
        """Any losses to descend, from its outputs on the skills' own states and on replay."""
        return {}

    def refresh(self, updates: int) -> None:
        """Called before each gradient update, with the number made so far."""


class LearnedDiscriminator(Discriminator):
    """q(z | s) or q(z | s₀, s), learned by the pair classifier."""

    masked: Tensor
    blank: Tensor

    def __init__(self, spec: SkillSpec) -> None:
        super().__init__()
        self._paired, self._published = spec.objective.given_start, spec.published
        space, feature = spec.observation_space, Feature(spec.observation_space, spec.feature)
        self.classifier = PairClassifier(space, spec.n_skills + 1, spec.width, self._paired)
        # Columns outside the feature are held at some valid value.
        masked = ~np.isin(np.arange(feature.codec.size), feature.columns)
        space.seed(0)
        blank = feature.codec.row(space.sample()).ravel().copy()
        self.register_buffer("masked", torch.as_tensor(masked), persistent=False)
        self.register_buffer("blank", torch.as_tensor(blank))

    def forward(self, starts: Tensor, observations: Tensor) -> Tensor:
        batches = (starts, observations)[not self._paired :]
        shown = (self.blank.where(self.masked, rows.reshape(len(rows), -1)) for rows in batches)
        logits: Tensor = self.classifier(*shown)
        return logits.log_softmax(dim=1)

    def losses(self, visited: Tensor, skills: Tensor, replayed: Tensor) -> dict[str, Tensor]:
        """−E log q(z | s) on the skills' states, and −E log q(background | s) on replay."""
        loss = functional.nll_loss(visited, skills)
        if not self._published:
            loss = loss - BACKGROUND_WEIGHT * replayed[:, -1].mean()
        return {"discriminator_loss": loss}


class ModelDiscriminator(Discriminator):
    """p(z | s) ∝ Σ_t w_t p(s_t = s | z), computed from the dynamics and the policies.

    It is a moving average over recent policies, as a learned discriminator is in effect. Against
    only the latest, skills would all rush to the same unvisited state, and then all leave it.
    """

    occupancy: Tensor
    """`[starts, outcomes, skills]`; one start stands for all unless the objective is given s₀."""
    outcomes: Tensor
    slots: Tensor

    def __init__(
        self, policy: DiscretePolicy, dynamics: Dynamics, starts: Floats, outcomes: Ints
    ) -> None:
        super().__init__()
        spec = self._spec = policy.spec
        # Held as an attribute, the policy would be saved as a part of this module.
        self._policy_table = partial(policy_table, policy)
        self._starts = np.flatnonzero(starts)
        self._mdp = ReachableMDP.around(dynamics, self._starts, spec.horizon, outcomes)
        given = spec.objective.given_start
        self._shares = np.eye(len(self._starts)) if given else starts[None, self._starts]
        shape = (len(self._shares), int(outcomes.max()) + 1, spec.n_skills)
        check_memory(4 * np.prod(shape, dtype=float), "the posterior", "ask for fewer skills")
        slots = np.zeros(len(outcomes), int)
        slots[self._starts] = np.arange(len(self._starts)) * given
        self.register_buffer("occupancy", torch.zeros(shape))
        self.register_buffer("outcomes", torch.as_tensor(outcomes), persistent=False)
        self.register_buffer("slots", torch.as_tensor(slots), persistent=False)

    def forward(self, starts: Tensor, observations: Tensor) -> Tensor:
        joint = self.occupancy[self.slots[starts], self.outcomes[observations]]
        background = 0 if self._spec.published else BACKGROUND_WEIGHT / self.occupancy.shape[1]
        joint = functional.pad(joint / self._spec.n_skills, (0, 1), value=background) + 1e-8
        return (joint / joint.sum(dim=1, keepdim=True)).log()

    def refresh(self, updates: int) -> None:
        """Move towards the exact occupancies of the policies, for one start at a time."""
        turn, phase = divmod(updates, _REFRESH_UPDATES)
        if phase:
            return
        mdp, slot = self._mdp, turn % len(self._shares)
        weights = self._spec.objective.step_weights
        now: Floats = np.zeros((mdp.n_states, self._spec.n_skills))
        now[: len(self._starts)] = self._shares[slot, :, None]
        mixture = np.zeros_like(now)
        for weight, actions in zip(weights, self._policy_table(mdp, slot), strict=True):
            now = propagate(mdp.transition, now, actions)
            mixture += weight / weights.sum() * now
        labels = self.outcomes[torch.as_tensor(mdp.states)]
        fresh = torch.zeros_like(self.occupancy[slot])
        fresh.index_add_(0, labels, torch.as_tensor(mixture).to(fresh))
        self.occupancy[slot].lerp_(fresh, min(1.0, _MEMORY_RATE * len(self._shares)))


@torch.no_grad()
def policy_table(policy: DiscretePolicy, mdp: ReachableMDP, start: int = 0) -> Ints:
    """`[H, n, skills]`: the actions of a policy over state ids, from one of the starts of `mdp`."""
    states = torch.as_tensor(mdp.states, device=policy.weights.device)
    parts = [
        policy.values(states[start].expand(len(chunk)), chunk).max(dim=1).indices
        for chunk in states.split(_CHUNK)
    ]
    return torch.cat(parts).transpose(0, 1).cpu().numpy()
