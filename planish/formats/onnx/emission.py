"""How an op is written at a given opset, and whether it can be."""

from contextlib import AbstractContextManager, suppress
from itertools import pairwise

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, SSAValue

from planish.dialects import dims, nn, terms
from planish.dialects.dtypes import UNKNOWN, DType, dtype_of
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import UnknownRank, is_tensor_type, type_of
from planish.formats.onnx import opaque as opaque  # registers its writer
from planish.formats.onnx.functions import Functions, change_in, key_of
from planish.formats.onnx.mappings import writer_for
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.proto.bindings import newest_opset, schema
from planish.formats.onnx.proto.node import Argument, Node, NoMapping
from planish.formats.onnx.proto.schemas import (
    change_between,
    type_string,
    type_strings,
    why_invalid,
    why_not_typed,
)
from planish.formats.onnx.versions import standard_opset


def emit_unchecked(op: Operation, opset: int) -> Node:
    """Returns the nodes for `op`. Raises `NoMapping` with the reason if there are none."""
    if (write := writer_for(type(op))) is None:
        raise NoMapping("it has no ONNX form")
    try:
        return write(op, opset)
    except UnknownRank:
        raise NoMapping(f"its form at opset {opset} needs a known rank") from None
    except InvalidOp as error:
        raise NoMapping(str(error)) from None


def emit_node(op: Operation, opset: int) -> Node:
    """Returns the nodes for `op`, checked against ONNX's schemas, or raises `NoMapping`."""
    root = emit_unchecked(op, opset)
    if isinstance(op, nn.Opaque):
        _check_unchanged(op, opset)
    elif not isinstance(op, nn.Constant | nn.VendorOp):
        for node in (node for node in root.tree() if not node.domain):
            dtypes = tuple(map(argument_dtype, node.inputs))
            results = len(op.results) if node is root else 1
            if reason := why_invalid(node.op_type, opset, dtypes, tuple(node.attributes), results):
                raise NoMapping(reason)
            if opset < 8 and node.op_type in ("Max", "Mean", "Min", "Sum"):
                _check_one_shape(node)
        if not root.domain and (reason := _why_wrong_types(op, root, opset)):
            raise NoMapping(reason)
    return root


def _why_wrong_types(op: Operation, root: Node, opset: int) -> str | None:
    """The check of the operands' elements covers neither results nor sequences."""
    sequences = (v for v in root.inputs if isinstance(v, SSAValue) and not is_tensor_type(v.type))
    for value in (*sequences, *op.results):
        is_result = value.owner is op
        place = (
            value.index if isinstance(value, OpResult) and is_result else root.inputs.index(value)
        )
        type = type_string(value)
        if type and (reason := why_not_typed(root.op_type, opset, is_result, place, type)):
            return reason
    return None


def why_changed(op: Operation, old: int | None, new: int) -> str | None:
    """Says why an op that is written alike at both opsets may fail at the new one."""

    def drops_below(opset: int) -> bool:
        return new < opset <= (old or opset)

    if isinstance(op, nn.Split) and op.sizes is None and drops_below(18):
        length = (facts(op.x).shape or ())[op.axis :][:1]
        if not length or not (isinstance(length[0], int) or length[0] % len(op.results) == 0):
            return "Split takes only an axis that divides evenly before opset 18"
    if isinstance(op, nn.If) and drops_below(11):
        pairs = zip(*(nn.terminator(region).values for region in op.regions), strict=True)
        if any(type_of(facts(a)) != type_of(facts(b)) for a, b in pairs):
            return "the branches of an If must give the same shapes before opset 11"
    return None


def why_unwritable(op: Operation, opset: int) -> str | None:
    """Why `op` cannot be written at `opset`, if it cannot."""
    try:
        emit_node(op, opset)
    except NoMapping as reason:
        return str(reason)
    return None


def why_absent(kind: type[NnOp], opset: int) -> str | None:
    """Returns a reason if `opset` does not have this kind of op at all."""
    row = ROW_OF.get(kind)
    if row is None or ((found := schema(row.op_type, opset)) and not found.deprecated):
        return None
    return f"opset {opset} has no {row.op_type}"


def qualified_type(node: Node) -> str:
    """Returns the op type with its domain, as in `Relu` or `com.microsoft.Gelu`."""
    return f"{node.domain}.{node.op_type}".lstrip(".")


def node_type(op: Operation) -> str:
    """ONNX's name for the op where it has one, and otherwise the one that messages use."""
    return _single_node_type(op) or terms.op_type(op)


def onnx_terms() -> AbstractContextManager[None]:
    """In the block, messages name ops, types and shapes as ONNX does."""
    return terms.using(_onnx_name)


def _onnx_name(op: Operation) -> str:
    """An op that takes several nodes goes by its class, as in `NotEqual`."""
    row = ROW_OF.get(type(op)) if isinstance(op, NnOp) else None
    if row is not None:
        return row.op_type
    if isinstance(op, nn.Constant):
        return "Constant"
    return _single_node_type(op) or type(op).__name__


def _single_node_type(op: Operation) -> str | None:
    with suppress(NoMapping, UnknownRank, InvalidOp):
        write = writer_for(type(op))
        if write and len(nodes := list(write(op, newest_opset()).tree())) == 1:
            return qualified_type(nodes[0])
    return None


def _check_unchanged(op: nn.Opaque, opset: int) -> None:
    if op.version is not None:
        attributes = (*op.attrs, *op.graphs)
        types = type_strings(value.type for value in (*op.operands, *op.results))
        if change := change_between(op.op_type, op.version, opset, attributes, types):
            raise NoMapping(f"it is passed through, and {change}")
    elif isinstance(module := op.get_toplevel_object(), ModuleOp):
        if (own := standard_opset(module)) in (None, opset):
            return
        if not op.domain and schema(op.op_type, opset) and not schema(op.op_type, own):
            raise NoMapping(f"{op.op_type} is a vendor's op, and opset {opset} has its own")
        functions = Functions.of(module)
        for key in sorted(functions.reached_from([key_of(op)])):
            if change := change_in(functions.by_key[key], opset):
                raise NoMapping(change)


def _check_one_shape(node: Node) -> None:
    known = (facts(value).shape for value in node.inputs if isinstance(value, SSAValue))
    for a, b in pairwise(shape for shape in known if shape is not None):
        if len(a) != len(b) or any(map(dims.differ, a, b)):
            raise NoMapping(f"{node.op_type} does not broadcast before opset 8")


def argument_dtype(argument: Argument) -> DType | None:
    if isinstance(argument, SSAValue):
        return facts(argument).dtype
    if isinstance(argument, np.ndarray):
        return dtype_of(argument)
    return None if argument is None else UNKNOWN
