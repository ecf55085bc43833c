"""Named, lazily imported implementations: the only way a name in a file selects code."""

import pkgutil
from collections.abc import Iterator, Mapping
from importlib.util import resolve_name
from typing import Generic, TypeVar, cast

from .errors import InvmdpError

T = TypeVar("T")


class Registry(Generic[T]):
    """Maps a name to `".module"` or `".module:attribute"`, relative to `package`."""

    def __init__(self, what: str, package: str | None, homes: Mapping[str, str]) -> None:
        self._what = what
        self._homes = {name: resolve_name(home, package) for name, home in homes.items()}

    def register(self, name: str, home: str) -> None:
        """Add an implementation from outside the package, as `"module:attribute"`."""
        self._homes[name] = home

    def check(self, name: str) -> None:
        """Refuse an unknown name without importing anything."""
        if name not in self._homes:
            raise InvmdpError(f"unknown {self._what} {name!r}; choose from {', '.join(self)}")

    def __getitem__(self, name: str) -> T:
        self.check(name)
        return cast(T, pkgutil.resolve_name(self._homes[name]))

    def __contains__(self, name: object) -> bool:
        return name in self._homes

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)
