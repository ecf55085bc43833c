"""Records of settings, each of which declares its type, bounds and choices once.

```python
@dataclass(frozen=True, kw_only=True)
class SearchSettings(Settings):
    depth: Annotated[int, Bounds(least=1, most=1000)] = 10
    order: Literal["breadth", "depth"] = "breadth"
```

The docstring under a field is its help text on the command line.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from numbers import Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from .errors import InvmdpError, require_whole


@dataclass(frozen=True, kw_only=True)
class Bounds:
    """The range of a number. `least` and `most` lie inside it; `above` and `below` do not."""

    least: float | None = None
    above: float | None = None
    most: float | None = None
    below: float | None = None

    def check(self, name: str, value: float) -> None:
        """Refuse a value outside the range, or NaN."""
        ends = [
            ("at least", self.least, self.least is None or value >= self.least),
            ("above", self.above, self.above is None or value > self.above),
            ("at most", self.most, self.most is None or value <= self.most),
            ("below", self.below, self.below is None or value < self.below),
        ]
        if not all(holds for _, _, holds in ends):
            wanted = " and ".join(f"{words} {end:,}" for words, end, _ in ends if end is not None)
            raise InvmdpError(f"`{name}` must be {wanted}, not {value:,}")


Count = Annotated[int, Bounds(least=1)]
NonNegative = Annotated[int, Bounds(least=0)]
Positive = Annotated[float, Bounds(above=0)]
Share = Annotated[float, Bounds(least=0, most=1)]
Discount = Annotated[float, Bounds(least=0, below=1)]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks each field against its annotation, and stores it as that type: 1e4 becomes 10000.

    A subclass needs its own `__post_init__` only for a rule that ties several fields together.
    """

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """The record for a user's keywords. Unknown names are refused."""
        names = [entry.name for entry in fields(cls)]
        if unknown := sorted(set(given) - set(names)):
            raise InvmdpError(f"unknown setting {unknown[0]!r}; choose from {', '.join(names)}")
        return cls(**given)

    @classmethod
    def within(cls, options: object) -> dict[str, Any]:
        """This class's settings, as keywords, out of a record that has more."""
        return {entry.name: getattr(options, entry.name) for entry in fields(cls)}

    def __post_init__(self) -> None:
        owner: type = type(self)
        for name, hint in _annotations(owner).items():
            object.__setattr__(self, name, _checked(name, getattr(self, name), hint))


@cache
def _annotations(owner: type) -> dict[str, Any]:
    hints = get_type_hints(owner, include_extras=True)
    return {entry.name: hints[entry.name] for entry in fields(owner)}


def _checked(name: str, value: Any, hint: Any) -> Any:
    """The value as `hint` describes it. Types not named here pass unchecked."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType) and NoneType in arguments:
        kinds = [kind for kind in arguments if kind is not NoneType]
        return value if value is None or len(kinds) > 1 else _checked(name, value, kinds[0])
    if origin is Annotated:
        if (value := _checked(name, value, arguments[0])) is not None:
            for bounds in arguments[1:]:
                bounds.check(name, value)
        return value
    if origin is Literal and not (isinstance(value, str) and value in arguments):
        raise InvmdpError(f"unknown {name} {value!r}; choose from {', '.join(arguments)}")
    if origin is int:
        return require_whole(f"`{name}`", value)
    if origin in _PLAIN_TYPES:
        wanted, accepts, convert = _PLAIN_TYPES[origin]
        if not accepts(value):
            raise InvmdpError(f"`{name}` must be {wanted}, not {value!r}")
        return convert(value)
    return value


_PLAIN_TYPES: dict[type, tuple[str, Any, Any]] = {
    float: ("a number", lambda value: isinstance(value, Real), float),
    bool: ("True or False", lambda value: value in (True, False), bool),
    str: ("text", lambda value: isinstance(value, str | os.PathLike), os.fspath),
    dict: ("a dict", lambda value: isinstance(value, Mapping), dict),
    list: ("a list", lambda value: isinstance(value, list | tuple), list),
}
"""For each type: its name in a message, what may stand for it, and the conversion."""
