"""Settings are checked against their annotations."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest

from invmdp.contracts.errors import InvmdpError
from invmdp.contracts.settings import Bounds, Count, Discount, Settings


@dataclass(frozen=True, kw_only=True)
class Example(Settings):
    steps: Count | None = None
    width: Annotated[int, Bounds(least=2, most=4096)] = 2
    discount: Discount = 0.9
    order: Literal["first", "last"] | None = None
    folder: str = "."
    verbose: bool = False
    extra: dict[str, int] = field(default_factory=dict)


def test_values_are_stored_as_the_declared_type():
    given = {"steps": 1e4, "width": np.int64(4096), "discount": 0, "folder": Path("runs")}
    stored = Example.of(given)
    assert stored == Example(steps=10_000, width=4096, discount=0.0, folder="runs")
    assert [type(getattr(stored, name)) for name in given] == [int, int, float, str]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"step": 1}, "unknown setting 'step'; choose from steps, width"),
        ({"steps": 0}, "`steps` must be at least 1, not 0"),
        ({"steps": 1.5}, "`steps` must be a whole number, not 1.5"),
        ({"steps": float("inf")}, "`steps` must be a whole number"),
        ({"width": None}, "`width` must be a whole number, not None"),
        ({"width": 5000}, "`width` must be at least 2 and at most 4,096, not 5,000"),
        ({"discount": 1}, "`discount` must be at least 0 and below 1"),
        ({"discount": float("nan")}, "`discount` must be at least 0"),
        ({"discount": "high"}, "`discount` must be a number, not 'high'"),
        ({"order": "any"}, "unknown order 'any'; choose from first, last"),
        ({"verbose": "no"}, "`verbose` must be True or False"),
        ({"extra": 3}, "`extra` must be a dict"),
    ],
)
def test_a_bad_value_is_named(given, message):
    with pytest.raises(InvmdpError, match=message):
        Example.of(given)
