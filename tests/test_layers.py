"""Imports point one way."""

import ast
import re

from planish.transforms import registry
from tests.helpers.paths import ROOT

LAYERS = [
    "support",
    "dialects",
    "formats",
    "execution",
    "transforms.engine",
    "transforms.toolkit",
    "transforms.rules",
    "transforms.decompositions",
    "transforms.precision",
    "transforms.targets",
    "transforms.frontends",
    "transforms.surgery",
    "checking.blame",
    "transforms.quantization",
    "",
    "tools",
]
"""From the bottom up. "" stands for the public functions."""

BESIDE = {"checking": "execution"}
"""The comparison stands on the engines alone: it knows nothing of the rules that it judges."""

FORMAT_FREE = [
    f"transforms.{x}" for x in ("engine", "toolkit", "rules", "decompositions", "precision")
]


def modules():
    for folder in ("planish", "dialects", "transforms", "tools"):
        for path in sorted((ROOT / folder).rglob("*.py")):
            parts = path.relative_to(ROOT).with_suffix("").parts
            yield ".".join(part for part in parts if part != "planish"), path


def layer_of(module):
    module = module.replace("transforms.registry", "transforms.engine")
    return max(
        (x for x in [*LAYERS, *BESIDE] if f"{module}.".startswith(f"{x}.") or not x), key=len
    )


def imported(source):
    """Also counts the imports inside functions, but not those for annotations alone."""
    tree = ast.parse(source)
    for_types = (n for n in tree.body if isinstance(n, ast.If) and "TYPE_" in ast.unparse(n.test))
    skipped = {inner for node in for_types for inner in node.body}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and node not in skipped:
            assert not getattr(node, "level", 0), "a relative import hides its layer"
            stem = [node.module] if isinstance(node, ast.ImportFrom) else []
            for alias in node.names:
                package, _, module = ".".join([*stem, alias.name]).partition(".")
                assert package not in ("tests", "benchmarks", "dialects", "transforms", "tools")
                if package == "planish":
                    yield module


def may_import(user, used):
    if user == used or (used in BESIDE and user in LAYERS[LAYERS.index("checking.blame") :]):
        return True
    if used in BESIDE or (user in FORMAT_FREE and used == "formats"):
        return False
    return LAYERS.index(used) <= LAYERS.index(BESIDE.get(user, user))


def test_a_layer_imports_only_those_below():
    upward = [
        f"{module} imports {used}"
        for module, path in modules()
        for used in imported(path.read_bytes())
        if not may_import(layer_of(module), layer_of(used))
    ]
    # It reads the names of the targets and their passes, and loads a target only when asked for.
    assert upward == ["transforms.registry imports transforms.targets"]


def test_no_rule_names_a_runtime():
    runtimes = re.compile(r"onnx ?runtime|\bORT\b|openvino|opencv|tensorrt|\btract\b|iree", re.I)
    for module, path in modules():
        if layer_of(module) in FORMAT_FREE:
            assert not runtimes.search(path.read_text(encoding="utf-8")), module


def test_nothing_outside_the_targets_tests_a_targets_name():
    for module, path in modules():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Compare) and "target" in ast.unparse(node.left):
                texts = {n.value for n in ast.walk(node) if isinstance(n, ast.Constant)}
                assert texts.isdisjoint(registry.TARGETS), f"{module}:{node.lineno}"


def test_every_module_is_in_a_layer():
    loose = [module for module, _ in modules() if not layer_of(module) and "." in module]
    assert loose == ["transforms.__init__"]


def test_each_spelling_of_an_import_is_seen():
    source = "import planish, planish.tools.opt\ndef f():\n  from planish import formats, optimize"
    assert list(map(layer_of, imported(source))) == ["", "tools", "formats", ""]
