"""Experience on disk."""

from pathlib import Path

import numpy as np

from ..storage.atomic import atomic_write
from .transitions import Transitions


def save_transitions(path: str | Path, experience: Transitions) -> None:
    with atomic_write(path) as file:
        np.savez_compressed(file, allow_pickle=False, **experience.columns())


def load_transitions(path: str | Path) -> Transitions:
    with np.load(path, allow_pickle=False) as file:
        return Transitions.of(**file)
