import tomllib
from pathlib import Path

import invmdp

ROOT = Path(__file__).parent.parent


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(("invmdp", *path.parent.relative_to(ROOT).parts))
        for top in ROOT.glob("[a-z]*/__init__.py")
        for path in top.parent.rglob("*.py")
    }
    assert set(listed) == found | {"invmdp"}


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(invmdp, name).__doc__ for name in invmdp.__all__)
