import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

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


def test_no_module_imports_itself_through_others(tmp_path, monkeypatch):
    """Imports inside functions and for type checking count too."""
    (tmp_path / "invmdp").symlink_to(ROOT)  # grimp needs the package under its own name.
    monkeypatch.setattr(invmdp.__spec__, "submodule_search_locations", [str(tmp_path / "invmdp")])
    graph = grimp.build_graph("invmdp", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "invmdp.experiments.cli.seeds" in imports["invmdp.experiments.cli.launch"]
    TopologicalSorter(imports).prepare()
