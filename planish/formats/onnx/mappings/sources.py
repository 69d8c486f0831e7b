"""Constants and broadcasts."""

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import F32, I64, STRING
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.weights import InMemory, Weights
from planish.formats.onnx.mappings.base import reads, writes
from planish.formats.onnx.proto.node import Incoming, Node, NoMapping, literal

_LITERALS = {
    "float": F32,
    "floats": F32,
    "int": I64,
    "ints": I64,
    "string": STRING,
    "strings": STRING,
}


@reads("Constant")
def read_constant(node: Incoming) -> NnOp:
    name, value = node.attributes.popitem()
    if not isinstance(value, Weights):
        value = InMemory(literal(value, _LITERALS[name.removeprefix("value_")]))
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
