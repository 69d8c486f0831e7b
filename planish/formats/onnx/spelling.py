"""How an op is written at a given opset, and whether it can be."""

from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dtypes import UNKNOWN, DType, dtype_of
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.tensor import UnknownRank
from planish.formats.onnx import opaque as opaque  # registers its writer
from planish.formats.onnx.library import newest_opset, pb, schema
from planish.formats.onnx.mappings import WRITERS
from planish.formats.onnx.node import Argument, Node, NoMapping


def spell(op: Operation, opset: int) -> Node:
    """The nodes for `op`, checked against ONNX's schemas. Raises `NoMapping` with the reason."""
    if type(op) not in WRITERS:
        raise NoMapping("it has no ONNX form")
    try:
        root = WRITERS[type(op)](op, opset)
    except UnknownRank:
        raise NoMapping(f"its form at opset {opset} needs a known rank") from None
    except InvalidOp as error:
        raise NoMapping(str(error)) from None
    if isinstance(op, nn.Opaque):
        _check_unchanged(op, opset)
    elif not isinstance(op, nn.Constant):
        for node in root.tree():
            dtypes = tuple(map(_dtype, node.inputs))
            results = len(op.results) if node is root else 1
            if objection := _objection(
                node.op_type, opset, dtypes, tuple(node.attributes), results
            ):
                raise NoMapping(objection)
            if opset < 8 and node.op_type in ("Max", "Mean", "Min", "Sum"):
                _check_one_shape(node)
    return root


def refusal(op: Operation, opset: int) -> str | None:
    """Why `op` cannot be written at `opset`, if it cannot."""
    try:
        spell(op, opset)
    except NoMapping as reason:
        return str(reason)
    return None


def qualified_type(node: Node) -> str:
    """As in `Relu` or `com.microsoft.Gelu`."""
    return f"{node.domain}.{node.op_type}".lstrip(".")


def node_type(op: Operation) -> str:
    """ONNX's name for the op where it has one, and otherwise the dialect's."""
    with suppress(NoMapping, UnknownRank, InvalidOp, KeyError):
        if len(nodes := list(WRITERS[type(op)](op, newest_opset()).tree())) == 1:
            return qualified_type(nodes[0])
    return op.name


def _check_unchanged(op: nn.Opaque, opset: int) -> None:
    if op.version is not None:
        definition = schema(op.op_type, opset)
        if definition is None or definition.since_version != op.version:
            raise NoMapping(f"{op.op_type} is passed through, and is different at opset {opset}")


def _check_one_shape(node: Node) -> None:
    known = (facts(value).shape for value in node.inputs if isinstance(value, SSAValue))
    for a, b in pairwise(shape for shape in known if shape is not None):
        if len(a) != len(b) or any(map(dims.differ, a, b)):
            raise NoMapping(f"{node.op_type} does not broadcast before opset 8")


def _dtype(argument: Argument) -> DType | None:
    if isinstance(argument, SSAValue):
        return facts(argument).dtype
    if isinstance(argument, np.ndarray):
        return dtype_of(argument)
    return None if argument is None else UNKNOWN


@cache
def _objection(
    op_type: str,
    opset: int,
    dtypes: tuple[DType | None, ...],
    attributes: tuple[str, ...],
    results: int,
) -> str | None:
    definition = schema(op_type, opset)
    if definition is None or definition.deprecated:
        return f"opset {opset} has no {op_type}"
    where = f"{op_type} at opset {opset}"
    if not definition.min_input <= len(dtypes) <= definition.max_input:
        return f"{where} does not take {len(dtypes)} inputs"
    if results > definition.max_output:
        return f"{where} does not give {results} outputs"
    for name in attributes:
        if name not in definition.attributes:
            return f"{where} has no attribute '{name}'"
    bound: dict[str, DType] = {}
    for index, dtype in enumerate(dtypes):
        formal: Any = definition.inputs[min(index, len(definition.inputs) - 1)]
        if dtype is None and formal.option.name == "Single":
            return f"{where} needs its input '{formal.name}'"
        if dtype is not None and dtype is not UNKNOWN:
            if f"tensor({pb.TensorProto.DataType.Name(dtype.onnx).lower()})" not in formal.types:
                return f"{where} does not take {dtype} for '{formal.name}'"
            if formal.is_homogeneous and bound.setdefault(formal.type_str, dtype) is not dtype:
                return f"{where} does not mix {bound[formal.type_str]} and {dtype}"
    return None
