"""Action-value ensembles, and target networks."""

import copy
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

Net = TypeVar("Net", bound=nn.Module)


class Critics(nn.Module):
    """Independent Q(s, a) networks of two hidden layers, evaluated in one batched product.

    The first hidden layer is normalised, which bounds extrapolation to unseen actions.
    """

    def __init__(self, features: int, actions: int, width: int, members: int = 2) -> None:
        super().__init__()
        self.first = _Stacked(members, features + actions, width)
        self.second = _Stacked(members, width, width)
        self.last = _Stacked(members, width, 1)

    def forward(self, features: Tensor, actions: Tensor, members: int | None = None) -> Tensor:
        """Values `[members, n]`, of all members or of the first so many."""
        inputs = torch.cat([features, actions], dim=-1)
        hidden = self.first(inputs.expand(members or len(self.first.weight), -1, -1))
        hidden = functional.layer_norm(hidden, hidden.shape[-1:]).relu()
        hidden = self.second(hidden).relu()
        # bfloat16's three digits cannot tell the values of nearby actions apart.
        with torch.autocast(hidden.device.type, enabled=False):
            values: Tensor = self.last(hidden.float())
        return values.squeeze(-1)


class _Stacked(nn.Module):
    """Several linear layers of one shape, on inputs `[members, n, inputs]`."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, inputs: Tensor) -> Tensor:
        members = len(inputs)
        if members == len(self.weight):
            return torch.baddbmm(self.bias, inputs, self.weight)
        return torch.baddbmm(self.bias[:members], inputs, self.weight[:members])


class TargetNetwork(nn.Module, Generic[Net]):
    """`.net` is a frozen copy of `source`, which `soft_update` moves towards it."""

    def __init__(self, source: Net) -> None:
        super().__init__()
        self.net: Net = copy.deepcopy(source).requires_grad_(False)
        self._own: list[Tensor] = list(self.net.parameters())
        self._followed: list[Tensor] = list(source.parameters())

    @torch.no_grad()
    def soft_update(self, rate: float) -> None:
        """Polyak averaging: θ' ← θ' + rate · (θ − θ')."""
        if self._own:
            torch._foreach_lerp_(self._own, self._followed, rate)
