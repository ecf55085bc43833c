"""The classifier behind both p(a | s, s') and a skill discriminator q(z | s₀, s)."""

import torch
from torch import Tensor, nn

from ...contracts.arrays import Array, Bools, Floats
from ...envs.spaces import Space
from .changes import ChangeEncoder
from .encoders import BoxEncoder, ObservationEncoder, mlp


class PairClassifier(nn.Module):
    """Two batches of `Codec` rows → logits `[n, classes]`.

    Args:
        paired: If false, it takes one batch, as DIAYN's q(z | s) does.
        varying, boxes: As `ObservationEncoder` takes them.
    """

    def __init__(
        self,
        space: Space,
        classes: int,
        width: int = 128,
        paired: bool = True,
        varying: Bools | None = None,
        boxes: BoxEncoder | None = None,
    ) -> None:
        super().__init__()
        self.encoder = ObservationEncoder(space, width, paired, varying, boxes)
        self.head = mlp(width, width, classes)

    def forward(self, *batches: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(*batches).relu())
        return logits


class StepClassifier(PairClassifier):
    """Gives the logits of a step's classes, and last the logit that it is a step at all."""

    def __init__(self, space: Space, classes: int, varying: Bools) -> None:
        super().__init__(space, classes + 1, varying=varying, boxes=ChangeEncoder.of)

    def calibrate(self, first: Tensor, last: Tensor) -> None:
        """Scale images and vectors by a sample of steps, as flattened rows."""
        for part, columns in zip(self.encoder.parts, self.encoder.columns, strict=True):
            if isinstance(part, ChangeEncoder):
                part.calibrate(first[:, columns], last[:, columns])

    @torch.no_grad()
    def logits(self, *batches: Array) -> Floats:
        """`forward`, for arrays."""
        logits: Floats = self(*map(torch.tensor, batches)).double().numpy()
        return logits
