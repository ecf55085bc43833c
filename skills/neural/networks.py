"""A set of neural skills, as it is trained, used and saved."""

import math

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from ...contracts.arrays import Action, Array, Floats, Ints, Tree
from ...models.control.actors import small_output
from ...models.inference.dynamics import TabularDynamics
from ...models.inference.recursion.skill_posterior import end_states, skill_posterior
from ...models.networks.learner import seeded
from ...models.networks.pair_classifier import PairClassifier
from ...models.networks.tensors import load_weights, weights_to_tree
from ..inferred.reachable import ReachableMDP
from .continuous import ContinuousPolicy
from .discrete import DiscretePolicy
from .discriminators import LearnedDiscriminator, policy_table
from .policy import Policy, PolicyInput
from .spec import SkillSpec

_PRIOR_WIDTH = 32
"""The prior changes little between starts, so its network is small."""


class NeuralSkills(nn.Module):
    """States are `Codec` rows of the spec's observation space."""

    def __init__(self, spec: SkillSpec) -> None:
        super().__init__()
        self.spec, self.n_skills, self.horizon = spec, spec.n_skills, spec.horizon
        self.uniform = not spec.objective.learns_prior
        self.policy: Policy = (DiscretePolicy if spec.discrete else ContinuousPolicy)(spec)
        self.prior_net = None
        if not self.uniform:
            space = spec.observation_space
            self.prior_net = PairClassifier(space, spec.n_skills, width=_PRIOR_WIDTH, paired=False)
            small_output(self.prior_net.head)

    def log_prior(self, starts: Tensor) -> Tensor:
        """`[n, skills]`."""
        if self.prior_net is None:
            return self.policy.weights.new_full(
                (len(starts), self.n_skills), -math.log(self.n_skills)
            )
        logits: Tensor = self.prior_net(starts)
        return logits.log_softmax(dim=1)

    @torch.no_grad()
    def prior(self, start: Array) -> Floats:
        return self.log_prior(self._batch(start))[0].double().softmax(dim=0).cpu().numpy()

    def action(self, start: Array, state: Array, skill: int, step: int) -> Action:
        batch = self._batch
        return self.policy.best(PolicyInput(batch(start), batch(state), batch(skill), batch(step)))[
            0
        ]

    def _batch(self, value: Array | int) -> Tensor:
        return torch.tensor(np.asarray(value)[None], device=self.policy.weights.device)

    def to_tree(self) -> Tree:
        return {"design": self.spec.to_tree(), "weights": weights_to_tree(self)}


class DiscriminatorSkills(NeuralSkills):
    """Skills that learn on real steps, with a discriminator."""

    def __init__(self, spec: SkillSpec) -> None:
        super().__init__(spec)
        self.discriminator = LearnedDiscriminator(spec)

    @torch.no_grad()
    def posterior(self, start: Array, end: Array) -> Floats:
        logits = self.discriminator(self._batch(start), self._batch(end))[0, :-1].double()
        if not self.spec.published:
            logits += self.log_prior(self._batch(start))[0]
        return np.asarray(logits.softmax(dim=0).cpu().numpy())

    @classmethod
    def from_tree(cls, tree: Tree) -> "DiscriminatorSkills":
        with seeded(0):
            skills = cls(SkillSpec.from_tree(tree["design"]))
        load_weights(skills, tree["weights"])
        return skills


class SkillsInModel(NeuralSkills):
    """Skills that learn inside inferred dynamics, on its state ids."""

    policy: DiscretePolicy

    def __init__(self, spec: SkillSpec, dynamics: TabularDynamics, outcomes: Ints) -> None:
        super().__init__(spec)
        self.dynamics, self.outcomes = dynamics, outcomes

    def ends(self, start: int) -> sparse.csr_array:
        """`[skills, d]`: p(s_H | s₀, z)."""
        mdp = ReachableMDP.around(self.dynamics, start, self.horizon)
        ends = sparse.csr_array(end_states(mdp.transition, policy_table(self.policy, mdp)))
        return mdp.in_table(ends, self.dynamics.n_states)

    def posterior(self, start: Array, end: Array) -> Floats:
        return skill_posterior(self.ends(int(start)), self.prior(start), self.outcomes, int(end))

    @classmethod
    def from_tree(cls, tree: Tree, dynamics: TabularDynamics, outcomes: Ints) -> "SkillsInModel":
        with seeded(0):
            skills = cls(SkillSpec.from_tree(tree["design"]), dynamics, outcomes)
        load_weights(skills, tree["weights"])
        return skills
