"""Elementwise ops, and the legacy layers, that ONNX spells differently."""

from functools import reduce

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import F64, I64, UNKNOWN, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import WRITERS, Row, reads, writes
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.proto.node import Argument, Incoming, Node, NoMapping, literal
from planish.formats.onnx.proto.schemas import why_invalid

_VARIADIC = {"Sum": ("sum", nn.Add), "Min": ("min", nn.Minimum), "Max": ("max", nn.Maximum)}


@reads(*_VARIADIC)
def read_variadic(node: Incoming) -> NnOp:
    operation, binary = _VARIADIC[node.op_type]
    if len(node.inputs) == 2:
        return binary(*node.inputs)
    return nn.EltwiseN(*node.inputs, operation=operation)


@writes(nn.EltwiseN)
def write_eltwise_n(op: nn.EltwiseN, opset: int) -> Node:
    dtype = facts(op.result).dtype
    terms: list[Argument] = list(op.values)
    if op.axis is not None:
        shapes = [facts(value).dims for value in op.values]
        for index, (shape, aligned) in enumerate(zip(shapes, op.aligned(shapes), strict=True)):
            if added := tuple(range(len(shape), len(aligned))):
                terms[index] = unsqueezed(terms[index], added, opset)
    for index, factor in enumerate(op.coeff or ()):
        if factor != 1:
            terms[index] = Node(
                "Mul", terms[index], np.asarray(factor).astype(_exact(dtype)).astype(dtype.numpy)
            )
    if op.operation in ("min", "max") or (op.operation == "sum" and not dtype.is_integer):
        return Node(op.operation.title(), *terms)
    chain = reduce(lambda a, b: Node("Add" if op.operation == "sum" else "Mul", a, b), terms)
    return chain if isinstance(chain, Node) else Node("Identity", chain)


def _exact(dtype: DType) -> type:
    """A negative factor must pass through a signed integer to wrap into an unsigned one."""
    return np.int64 if dtype.is_integer else np.float64


def unsqueezed(x: Argument, axes: tuple[int, ...], opset: int) -> Node:
    return (
        Node("Unsqueeze", x, axes=axes) if opset < 13 else Node("Unsqueeze", x, literal(axes, I64))
    )


@reads("Mod")
def read_mod(node: Incoming) -> NnOp:
    return (nn.Fmod if node.attributes.pop("fmod", 0) else nn.FloorMod)(*node.inputs)


@writes(nn.Fmod)
def write_fmod(op: NnOp, opset: int) -> Node:
    return Node("Mod", *op.operands, fmod=1)


@writes(nn.FloorMod)
def write_floor_mod(op: NnOp, opset: int) -> Node:
    lhs, rhs = op.operands
    if not facts(lhs).dtype.is_float or opset >= 28:
        return Node("Mod", lhs, rhs)
    # Floats have only the other remainder. It is short by `rhs` where their signs differ.
    zero, sign = literal(0, facts(lhs).dtype), Node("Sign", rhs)
    rest = Node("Mod", lhs, rhs, fmod=1)
    opposed = Node("Less", Node("Mul", rest, sign), zero)
    return Node("Mul", Node("Abs", Node("Where", opposed, Node("Add", rest, rhs), rest)), sign)


@writes(nn.NotEqual)
def write_not_equal(op: NnOp, opset: int) -> Node:
    return Node("Not", Node("Equal", *op.operands))


@writes(nn.LessEqual, nn.GreaterEqual)
def write_or_equal(op: NnOp, opset: int) -> Node:
    kind = op.plain if isinstance(op, nn.Eltwise) else type(op)
    strict = "Less" if kind is nn.LessEqual else "Greater"
    if opset >= 12:
        return Node(f"{strict}OrEqual", *op.operands)
    return Node("Or", Node(strict, *op.operands), Node("Equal", *op.operands))


@writes(nn.AttributedPower)
def write_attributed_power(op: nn.AttributedPower, opset: int) -> Node:
    result: Argument = op.x
    for op_type, number, neutral in (
        ("Mul", op.scale, 1),
        ("Add", op.shift, 0),
        ("Pow", op.power, 1),
    ):
        if number != neutral:
            result = Node(op_type, result, literal(number, facts(op.x).dtype))
    return result if isinstance(result, Node) else Node("Identity", result)


@writes(nn.Eltwise)
def write_eltwise(op: nn.Eltwise, opset: int) -> Node:
    node = WRITERS[op.plain](op, opset)
    node.attributes.pop("operation", None)
    return node


@reads("CastLike")
def read_cast_like(node: Incoming) -> NnOp:
    if (to := node.tensor(1).dtype) is UNKNOWN:
        raise NoMapping
    node.inputs.pop()
    node.attributes["to"] = to.onnx
    return read_cast(node)


def _saturates_infinity_late(op: nn.Cast) -> bool:
    """Whether the cast is to a type that took an infinity as NaN before opset 24."""
    return op.saturate and op.to.name.endswith("fnuz") and not facts(op.x).dtype.is_integer


@reads("Cast")
def read_cast(node: Incoming) -> NnOp:
    op = ROW_OF[nn.Cast].read(node)
    if node.opset < 24 and isinstance(op, nn.Cast) and _saturates_infinity_late(op):
        raise NoMapping
    return op


@writes(nn.Cast)
def write_cast(op: nn.Cast, opset: int) -> Node:
    if why_invalid("Cast", opset, (op.to,), (), 1):  # it gives the types that it takes
        raise NoMapping(f"Cast at opset {opset} does not give {op.to}")
    if opset < 24 and _saturates_infinity_late(op):
        raise NoMapping(f"Cast to {op.to} does not saturate an infinity before opset 24")
    return ROW_OF[nn.Cast].write(op, opset)


@reads("Clip")
def read_clip(node: Incoming) -> NnOp:
    if node.opset < 11 and node.tensor(0).dtype is F64:
        largest = float(np.finfo(np.float32).max)
        node.attributes = {"min": -largest, "max": largest} | node.attributes
    return ROW_OF[nn.Clip].read(node)


@writes(nn.Clip)
def write_clip(op: nn.Clip, opset: int) -> Node:
    if opset < 11 and facts(op.x).dtype is F64 and None in op.inputs:
        raise NoMapping("an omitted bound is that of 32-bit floats before opset 11")
    node = ROW_OF[nn.Clip].write(op, opset)
    if node.attributes.keys() == {"min", "max"}:  # ONNX Runtime refuses crossed bounds here
        node.attributes["min"] = min(node.attributes["min"], node.attributes["max"])
    return node


_ALONG_AXIS = {name: Row(name, getattr(nn, name)) for name in ("Softmax", "LogSoftmax", "Hardmax")}


@reads(*_ALONG_AXIS)
def read_along_axis(node: Incoming) -> NnOp:
    """Before opset 13, Softmax and its kin work on all the axes from `axis` on, taken as one."""
    row = _ALONG_AXIS[node.op_type]
    if node.opset >= 13:
        return row.read(node)
    axis = node.attributes.pop("axis", 1)
    if axis == -1 or node.tensor(0).axis(axis) == node.tensor(0).rank - 1:
        return row.op(node.input(0))
    if all(size == 1 for size in node.tensor(0).dims[axis:][1:]):
        return row.op(node.input(0), axis=axis)
    raise NoMapping


@writes(nn.Softmax, nn.LogSoftmax, nn.Hardmax)
def write_along_axis(op: nn.AlongAxis, opset: int) -> Node:
    op_type, x = type(op).__name__, facts(op.x)
    if opset >= 13 or (op.axis == -1 and x.shape is None):
        return Node(op_type, op.x, axis=op.axis)
    axis, last = x.axis(op.axis), x.rank - 1
    if all(size == 1 for size in x.dims[axis + 1 :]):
        return Node(op_type, op.x, axis=axis)
    swap = [{axis: last, last: axis}.get(index, index) for index in range(x.rank)]
    return Node(
        "Transpose", Node(op_type, Node("Transpose", op.x, perm=swap), axis=last), perm=swap
    )
