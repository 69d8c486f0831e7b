"""The parts of the `onnx` package that reading and writing need.

`import onnx` takes longer than optimizing most models, nearly all of it in helpers that are not
used here. So the message classes and the compiled core are loaded on their own, under their usual
names; a later `import onnx` picks up the same modules.
"""

import importlib
import importlib.util
import sys
from functools import cache
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any


def _submodule(name: str) -> Any:
    if name in sys.modules or "onnx" in sys.modules:
        return importlib.import_module(name)
    package = importlib.util.find_spec("onnx")
    spec = package and PathFinder.find_spec(name, package.submodule_search_locations)
    if spec is None or spec.loader is None:
        return importlib.import_module(name)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    import onnx.onnx_ml_pb2 as pb
else:
    pb = _submodule("onnx.onnx_ml_pb2")

__all__ = ["core", "newest_opset", "pb", "schema"]


@cache
def core() -> Any:
    """ONNX's compiled module, with its schemas, shape inference and text parser."""
    return _submodule("onnx.onnx_cpp2py_export")


@cache
def schema(op_type: str, opset: int, domain: str = "") -> Any:
    """The op's definition at `opset`, or None."""
    defs = core().defs
    return (
        defs.get_schema(op_type, opset, domain) if defs.has_schema(op_type, opset, domain) else None
    )


@cache
def newest_opset() -> int:
    return int(core().defs.schema_version_map()[""][1])
