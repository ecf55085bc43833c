"""Tuples and dicts with any keys, back from the lists as which they are saved."""

from typing import Any


def frozen(saved: Any) -> Any:
    return tuple(map(frozen, saved)) if isinstance(saved, list | tuple) else saved
