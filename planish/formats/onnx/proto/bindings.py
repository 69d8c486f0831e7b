"""The message classes and the op schemas of the `onnx` package."""

from functools import cache
from typing import Any

import onnx.onnx_ml_pb2 as pb
from onnx import defs

__all__ = ["newest_opset", "pb", "schema"]


@cache
def schema(op_type: str, opset: int, domain: str = "") -> Any:
    """The op's definition at `opset`, or None."""
    return defs.get_schema(op_type, opset, domain) if defs.has(op_type, opset, domain) else None


@cache
def newest_opset() -> int:
    return defs.onnx_opset_version()
