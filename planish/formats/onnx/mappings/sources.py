"""Constants, broadcasts and random values."""

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import BY_ONNX, F32, I64, STRING, UNKNOWN
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.weights import InMemory, Weights
from planish.formats.onnx.mappings.base import Row, reads, writes
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.proto.node import Incoming, Node, NoMapping, literal

_LITERALS = {"float": F32, "int": I64, "string": STRING}


@reads("Constant")
def read_constant(node: Incoming) -> NnOp:
    name, value = node.attributes.popitem()
    if not isinstance(value, Weights):
        value = InMemory(literal(value, _LITERALS[name.removeprefix("value_").removesuffix("s")]))
    return nn.Constant(value=value)


@writes(nn.Constant)
def write_constant(op: nn.Constant, opset: int) -> Node:
    return Node("Constant", value=op.value)


@reads("ConstantOfShape")
def read_constant_of_shape(node: Incoming) -> NnOp:
    value = node.attributes.pop("value", None)
    return nn.Broadcast(
        np.zeros((), np.float32) if value is None else value.array().reshape(()), node.input(0)
    )


@reads("Range")
def read_range(node: Incoming) -> NnOp:
    if node.attributes.pop("stash_type", F32.onnx) != F32.onnx:
        raise NoMapping
    return nn.Range(*node.inputs)


@reads("Expand")
def read_expand(node: Incoming) -> NnOp:
    return nn.Broadcast(*node.inputs, mode="bidirectional")


@writes(nn.Broadcast)
def write_broadcast(op: nn.Broadcast, opset: int) -> Node:
    if facts(op.shape).dtype is not I64:
        raise NoMapping("ONNX takes a shape of int64 elements")
    fill = facts(op.x).weights
    if op.mode == "numpy" and opset >= 9 and fill and fill.size == 1 and fill.dtype is not STRING:
        return Node("ConstantOfShape", op.shape, value=InMemory(fill.array().reshape(1)))
    return Node("Expand", op.x, op.shape)


@reads("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike")
def read_random(node: Incoming) -> NnOp:
    """ONNX's random ops take a fixed shape or an example tensor; the dialect's take a shape."""
    op_type = node.op_type.removesuffix("Like")
    if op_type == node.op_type:
        dtype, shape = F32, nn.constant(node.attributes.pop("shape"), I64)
    else:
        dtype, shape = node.tensor(0).dtype, nn.ShapeOf(node.input(0)).result
    dtype = BY_ONNX[node.attributes.pop("dtype", dtype.onnx)]
    if dtype is UNKNOWN:
        raise NoMapping
    node.inputs = [shape]
    return Row(op_type, getattr(nn, op_type)).read(node, dtype=dtype)


@writes(nn.RandomUniform, nn.RandomNormal)
def write_random(op: nn.RandomOfShape, opset: int) -> Node:
    op_type, source = type(op).__name__, op.shape.owner
    attributes = {"dtype": op.dtype, **op.field_values}
    if isinstance(source, nn.ShapeOf) and not source.field_values:
        return Node(f"{op_type}Like", source.x, **attributes)
    if (shape := facts(op.shape).ints) is not None:
        return Node(op_type, shape=shape, **attributes)
    return Node(f"{op_type}Like", Node("ConstantOfShape", op.shape), **attributes)


@reads("Dropout")
def read_dropout(node: Incoming) -> NnOp:
    """Before opset 12 the mask is undefined outside training, and before 10 it is not boolean."""
    if node.opset < 12 and node.results > 1:
        if node.is_used(1):
            raise NoMapping
        node.results = 1
    return ROW_OF[nn.Dropout].read(node)


@writes(nn.Dropout)
def write_dropout(op: nn.Dropout, opset: int) -> Node:
    if opset < 12 and len(op.results) > 1:
        raise NoMapping("the mask of Dropout is undefined before opset 12")
    return ROW_OF[nn.Dropout].write(op, opset)
