"""Imports point one way, and one name means one class."""

import ast
import re
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from planish.transforms import registry
from tests.helpers.paths import ROOT

LAYERS = [
    "support",
    "dialects",
    "formats",
    "execution",
    "analysis",
    "transforms.rewrite",
    "transforms.toolkit",
    "transforms.rules",
    "transforms.decompositions",
    "transforms.legalize",
    "transforms.precision",
    "transforms.targets",
    "conversion",
    "transforms.surgery",
    "checking.blame",
    "validation",
    "repair",
    "quantization",
    "raw_data",
    "genai",
    "api",
    "tools",
]
"""From the bottom up."""

BESIDE = {"checking": "analysis"}
"""The comparison stands beside the passes: it knows nothing of the rules that it judges."""

LOOSE_MODULES = {
    "__init__": "api",
    "extend": "api",
    "transforms.__init__": "transforms.rewrite",
    "transforms.pipelines": "transforms.rewrite",
    "transforms.registry": "transforms.rewrite",
}
"""The layer of each module that is in no layer's folder."""

FORMAT_FREE = [
    "analysis",
    *LAYERS[LAYERS.index("transforms.rewrite") : LAYERS.index("transforms.targets")],
]

UPWARD_BY_DESIGN = {("transforms.registry", "transforms.targets.__init__")}
"""The registry reads the names of the targets, and loads a target only when it is asked for."""


@cache
def sources():
    """Returns the path of each module, by its name within the package."""
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("planish."): path
        for folder in ("planish", "dialects", "transforms", "tools")
        for path in sorted((ROOT / folder).rglob("*.py"))
    }


@cache
def trees():
    return {module: ast.parse(path.read_bytes()) for module, path in sources().items()}


def statements(node):
    """Yields each statement at any depth, but none that only a type checker reads."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING":
            yield from statements(ast.Module(child.orelse))
        elif not isinstance(child, ast.expr):
            yield child
            yield from statements(child)


def imported_names(tree):
    for node in statements(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import hides its layer"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module_of(name):
    """Returns the module that a dotted name within the package is, or is defined in."""
    for module in (name, f"{name}.__init__".lstrip(".")):
        if module in sources():
            return module
    return module_of(folder_of(name))


def imported_modules(tree):
    for name in imported_names(tree):
        package, _, within = name.partition(".")
        assert package not in ("tests", "benchmarks", "dialects", "transforms", "tools")
        if package == "planish":
            yield module_of(within)


@cache
def imports():
    """Returns each pair of modules of which the first imports the second."""
    pairs = {(user, used) for user, tree in trees().items() for used in imported_modules(tree)}
    return sorted(pairs - UPWARD_BY_DESIGN)


def folder_of(module):
    return module.rpartition(".")[0]


def layer_of(module):
    if module in LOOSE_MODULES:
        return LOOSE_MODULES[module]
    around = [layer for layer in [*LAYERS, *BESIDE] if module.startswith(f"{layer}.")]
    assert around, f"{module} is in no layer"
    return max(around, key=len)


def may_import(user, used):
    if user == used:
        return True
    if used in BESIDE:
        return LAYERS.index(user) >= LAYERS.index("checking.blame")
    if user in FORMAT_FREE and used == "formats":
        return False
    return LAYERS.index(used) <= LAYERS.index(BESIDE.get(user, user))


def circle_among(pairs):
    """Returns one import for each step round a circle of folders, or nothing if there is none."""
    examples = {}
    for user, used in pairs:
        step = folder_of(user), folder_of(used)
        if step[0] != step[1]:
            examples[step] = f"{user} imports {used}"
    order = TopologicalSorter()
    for user, used in examples:
        order.add(used, user)
    try:
        order.prepare()
    except CycleError as error:
        return [examples[step] for step in pairwise(error.args[1])]
    return []


def test_a_layer_imports_only_those_below():
    upward = []
    for user, used in imports():
        layers = layer_of(user), layer_of(used)
        if not may_import(*layers):
            upward.append(f"{user} imports {used}")
    assert upward == []


def test_no_folders_import_each_other_in_a_circle():
    # A module that is in no layer's folder counts as part of its layer.
    homes = {module: f"{layer}.{module.split('.')[-1]}" for module, layer in LOOSE_MODULES.items()}
    pairs = [(homes.get(user, user), homes.get(used, used)) for user, used in imports()]
    assert circle_among(pairs) == []


def test_no_test_imports_the_benchmarks():
    for path in sorted((ROOT / "tests").rglob("*.py")):
        packages = {name.split(".")[0] for name in imported_names(ast.parse(path.read_bytes()))}
        assert "benchmarks" not in packages, path


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in trees().items():
        for node in statements(tree):
            if isinstance(node, ast.ClassDef):
                # A search for a name finds it with a leading underscore too.
                homes[node.name.lstrip("_")].append(module)
    shared = {name: modules for name, modules in homes.items() if len(modules) > 1}
    assert shared == {}


def test_no_rule_names_a_runtime():
    runtimes = re.compile(r"onnx ?runtime|\bORT\b|openvino|opencv|tensorrt|\btract\b|iree", re.I)
    for module, path in sources().items():
        if layer_of(module) in FORMAT_FREE and module not in LOOSE_MODULES:
            assert not runtimes.search(path.read_text(encoding="utf-8")), module


def test_nothing_outside_the_targets_tests_a_targets_name():
    for module, tree in trees().items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Compare) and "target" in ast.unparse(node.left):
                texts = {n.value for n in ast.walk(node) if isinstance(n, ast.Constant)}
                assert texts.isdisjoint(registry.TARGETS), f"{module}:{node.lineno}"


def test_each_form_of_an_import_is_seen():
    source = """
import planish, planish.tools.opt
if TYPE_CHECKING:
    import planish.support
else:
    import planish.dialects.nn
def f():
    from planish import formats, optimize
"""
    found = [layer_of(module) for module in imported_modules(ast.parse(source))]
    assert found == ["api", "tools", "dialects", "formats", "api"]


def test_a_circle_through_a_subfolder_is_found():
    pairs = [("a.x", "a.inner.y"), ("a.inner.y", "b.z"), ("b.z", "a.w")]
    assert sorted(circle_among(pairs)) == sorted(f"{user} imports {used}" for user, used in pairs)
    assert circle_among(pairs[:2]) == []
