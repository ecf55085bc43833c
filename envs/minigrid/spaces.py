"""The parts of the full view's observation space."""

import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from ..spaces import Space

_PARTS = {"grid", "pose", "carrying", "mission"}


def is_full_view(space: Space) -> bool:
    return isinstance(space, spaces.Dict) and set(space.spaces) == _PARTS


def pose_dtype(rows: int, columns: int) -> type[np.integer]:
    return np.uint8 if max(rows, columns) <= np.iinfo(np.uint8).max else np.uint16


class MissionText(spaces.Text):
    """The mission as plain text, which survives flattening and async vector envs."""

    def __init__(self) -> None:
        super().__init__(256, min_length=0, charset=string.printable)


class _LiveTexts(Sequence[str]):
    """Gymnasium decodes shared text once, before any is written. This decodes on each use."""

    def __init__(self, decode: Callable[[], tuple[str, ...]]) -> None:
        self._decode = decode

    def __getitem__(self, index: Any) -> Any:
        return self._decode()[index]

    def __len__(self) -> int:
        return len(self._decode())

    def __deepcopy__(self, _memo: object) -> tuple[str, ...]:
        return self._decode()


@read_from_shared_memory.register(MissionText)
def _read_missions(space: MissionText, shared_memory: Any, n: int = 1) -> Any:
    read_text = read_from_shared_memory.dispatch(spaces.Text)
    return _LiveTexts(lambda: tuple(read_text(space, shared_memory, n)))
