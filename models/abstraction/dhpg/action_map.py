"""The invertible action map g_s, and the lifting of abstract actions through it."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class ActionMap:
    """g_s(a) = m_s(σ(s) · a) for a batch of states: a bijection of [−1, 1] on each axis.

    The Möbius map m_s(a) = (a + b) / (1 + ab) is increasing for |b| < 1. No continuous family of
    bijections can reverse orientation, so mirroring needs the separate, discontinuous sign σ = ±1.
    """

    sign_logits: Tensor
    """`[n, actions]`: the log-odds that σ = +1."""
    shift: Tensor
    """`[n, actions]`: b = g_s(0)."""

    @property
    def sign(self) -> Tensor:
        return torch.where(self.sign_logits >= 0, 1.0, -1.0)

    @property
    def certainty(self) -> Tensor:
        """|E σ|: 0 where both signs are equally likely, and 1 where one is certain."""
        return (self.sign_logits.abs() / 2).tanh()

    def apply(self, actions: Tensor) -> Tensor:
        """ā = g_s(a)."""
        return _mobius(self.sign * actions, self.shift)

    def lift(self, abstract_actions: Tensor) -> Tensor:
        """a = g_s⁻¹(ā). Lifting π̄(f(s)) gives the policy of the homomorphic gradient theorem."""
        return self.sign * _mobius(abstract_actions, -self.shift)

    def __getitem__(self, rows: slice) -> "ActionMap":
        return ActionMap(self.sign_logits[rows], self.shift[rows])


def _mobius(values: Tensor, shift: Tensor) -> Tensor:
    return (values + shift) / (1 + values * shift)
