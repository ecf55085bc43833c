"""Who says which skill a state belongs to: a learned discriminator, or the inferred model.

Both give `[n, skills + 1]` log-probabilities. The last class is "vacant": it stands for everything
in replay, and wins at the states that were once seen but that no skill now holds.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...contracts.arrays import Floats, Ints
from ...contracts.limits import check_memory
from ...models.inference.dynamics import TabularDynamics
from ...models.networks.pair_classifier import PairClassifier
from ..features import Feature
from ..inferred.policies import advance
from ..inferred.reachable import Arena
from .design import Design
from .discrete import DiscretePolicy

VACANT_SHARE = 0.05
"""The vacant class's weight, against 1 for all skills together."""
_MEMORY_RATE = 0.05


class Discriminator(nn.Module):
    """q(z | s) or q(z | s₀, s), from the pair classifier."""

    hidden: Tensor
    blank: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        self._paired, self._published = design.objective.given_start, design.published
        space, feature = design.observation_space, Feature(design.observation_space, design.feature)
        self.classifier = PairClassifier(space, design.n_skills + 1, design.width, self._paired)
        # Columns outside the feature are held at some valid value.
        hidden = ~np.isin(np.arange(feature.codec.size), feature.columns)
        space.seed(0)
        blank = feature.codec.row(space.sample()).ravel().copy()
        self.register_buffer("hidden", torch.as_tensor(hidden), persistent=False)
        self.register_buffer("blank", torch.as_tensor(blank))

    def forward(self, starts: Tensor, observations: Tensor) -> Tensor:
        batches = (starts, observations)[not self._paired :]
        shown = (self.blank.where(self.hidden, rows.reshape(len(rows), -1)) for rows in batches)
        logits: Tensor = self.classifier(*shown)
        return logits.log_softmax(dim=1)

    def loss(self, visited: Tensor, skills: Tensor, replayed: Tensor) -> Tensor:
        """From its answers for the skills' own states, and for states drawn from replay."""
        own = functional.nll_loss(visited, skills)
        return own if self._published else own - VACANT_SHARE * replayed[:, -1].mean()


class ModelPosterior(nn.Module):
    """p(z | s) ∝ Σ_t w_t p(s_t = s | z), computed under the dynamics for the current policies.

    Like a discriminator, it remembers the policies of a while ago: against only the latest, skills
    would all rush to the same vacant state, and then all leave it.
    """

    occupancy: Tensor
    """`[starts, outcomes, skills]`; one start stands for all unless the objective is given s₀."""
    outcomes: Tensor
    slots: Tensor

    def __init__(
        self, design: Design, dynamics: TabularDynamics, starts: Floats, outcomes: Ints
    ) -> None:
        super().__init__()
        self._design, self._starts = design, np.flatnonzero(starts)
        self._arena = Arena.around(dynamics, self._starts, design.horizon, outcomes)
        given = design.objective.given_start
        self._shares = np.eye(len(self._starts)) if given else starts[None, self._starts]
        shape = (len(self._shares), int(outcomes.max()) + 1, design.n_skills)
        check_memory(4 * np.prod(shape, dtype=float), "the posterior", "ask for fewer skills")
        slots = np.zeros(dynamics.n_states, int)
        slots[self._starts] = np.arange(len(self._starts)) * given
        self.register_buffer("occupancy", torch.zeros(shape))
        self.register_buffer("outcomes", torch.as_tensor(outcomes), persistent=False)
        self.register_buffer("slots", torch.as_tensor(slots), persistent=False)

    def forward(self, starts: Tensor, observations: Tensor) -> Tensor:
        joint = self.occupancy[self.slots[starts], self.outcomes[observations]]
        vacant = 0 if self._design.published else VACANT_SHARE / self.occupancy.shape[1]
        joint = functional.pad(joint / self._design.n_skills, (0, 1), value=vacant) + 1e-8
        return (joint / joint.sum(dim=1, keepdim=True)).log()

    def refresh(self, policy: DiscretePolicy, turn: int) -> None:
        """Follow the policies exactly, from the start whose turn it is."""
        arena, slot = self._arena, turn % len(self._shares)
        weights = self._design.objective.step_weights
        now: Floats = np.zeros((arena.n_states, self._design.n_skills))
        now[: len(self._starts)] = self._shares[slot, :, None]
        mixture = np.zeros_like(now)
        for weight, actions in zip(weights, tabulate(policy, arena, slot), strict=True):
            now = advance(arena, now, actions)
            mixture += weight / weights.sum() * now
        labels = self.outcomes[torch.as_tensor(arena.states)]
        fresh = torch.zeros_like(self.occupancy[slot])
        fresh.index_add_(0, labels, torch.as_tensor(mixture).to(fresh))
        self.occupancy[slot].lerp_(fresh, min(1.0, _MEMORY_RATE * len(self._shares)))


@torch.no_grad()
def tabulate(policy: DiscretePolicy, arena: Arena, start: int = 0) -> Ints:
    """`[H, n, skills]`: the actions of a policy over state ids, from one of the arena's starts."""
    states = torch.as_tensor(arena.states, device=policy.weights.device)
    parts = [
        policy.values(states[start].expand(len(chunk)), chunk).max(dim=1).indices
        for chunk in states.split(256)
    ]
    return torch.cat(parts).transpose(0, 1).cpu().numpy()
