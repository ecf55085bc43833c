"""GIFs."""

from collections.abc import Sequence
from typing import BinaryIO

from ...contracts.arrays import Array

_LAST_FRAME_MS = 1200


def write_gif(file: BinaryIO, frames: Sequence[Array], fps: float) -> None:
    """A looping GIF of RGB frames that rests on the last."""
    from PIL import Image

    first, *later = (
        Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames
    )
    durations = [round(1000 / fps)] * len(later) + [_LAST_FRAME_MS]
    first.save(file, "GIF", save_all=True, append_images=later, duration=durations, loop=0)
