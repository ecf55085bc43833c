"""The classifier behind both p(a | s, s') and a skill discriminator q(z | s₀, s)."""

import torch
from torch import Tensor, nn

from ...contracts.arrays import Array, Bools, Floats
from ...envs.spaces import Space
from .encoders import ObservationEncoder, mlp


class PairClassifier(nn.Module):
    """Two batches of `Codec` rows → logits `[n, classes]`.

    Args:
        paired: If false, it takes one batch, as DIAYN's q(z | s) does.
        varying: Which columns of a flattened row ever vary.
    """

    def __init__(
        self,
        space: Space,
        classes: int,
        width: int = 128,
        paired: bool = True,
        varying: Bools | None = None,
    ) -> None:
        super().__init__()
        self.encoder = ObservationEncoder(space, width, paired, varying)
        self.head = mlp(width, width, classes)

    def forward(self, *batches: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(*batches).relu())
        return logits

    @torch.no_grad()
    def logits(self, *batches: Array) -> Floats:
        """`forward`, for arrays."""
        logits: Floats = self(*map(torch.tensor, batches)).double().numpy()
        return logits
