"""Imports point one way."""

import ast

import pytest

from tests.helpers.paths import ROOT

MAY_IMPORT = {
    "support": set(),
    "dialects": {"support"},
    "formats": {"dialects", "support"},
    "execution": {"formats", "dialects", "support"},
    "transforms": {"execution", "formats", "dialects", "support"},
    "checking": {"transforms", "execution", "formats", "dialects", "support"},
    "root": {"checking", "transforms", "execution", "formats", "dialects", "support"},
    "tools": {"root", "checking", "transforms", "execution", "formats", "dialects", "support"},
}


def files_of(layer):
    if layer == "root":
        return sorted((ROOT / "planish").glob("*.py"))
    return sorted((ROOT / "planish" / layer).resolve().rglob("*.py"))


def imported_layers(source):
    """Also counts the imports inside functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "a relative import hides its layer"
            stem = [node.module] if isinstance(node, ast.ImportFrom) else []
            for alias in node.names:
                package, layer, *_ = [*".".join([*stem, alias.name]).split("."), ""]
                if package == "planish":
                    yield layer if layer in MAY_IMPORT else "root"
                elif package in ("tests", "benchmarks", *MAY_IMPORT):
                    yield f"the folder {package}"


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below(layer):
    assert files_of(layer)
    for path in files_of(layer):
        upward = set(imported_layers(path.read_bytes())) - MAY_IMPORT[layer] - {layer}
        assert not upward, f"{path.relative_to(ROOT)} imports {sorted(upward)}"


def test_every_package_is_a_layer():
    packages = {path.parent.name for path in (ROOT / "planish").glob("*/__init__.py")}
    assert packages == MAY_IMPORT.keys() - {"root"}


def test_each_spelling_of_an_import_is_seen():
    source = "import planish, planish.tools.opt\ndef f():\n  from planish import formats, optimize"
    assert list(imported_layers(source)) == ["root", "tools", "formats", "root"]
