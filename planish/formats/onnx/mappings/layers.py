"""Normalisation, quantisation and attention, where they differ between opsets."""

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import reads, writes
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.node import Incoming, Node, NoMapping


@reads("BatchNormalization")
def read_batch_normalization(node: Incoming) -> NnOp:
    """Training, and statistics for each element instead of each channel, stay opaque."""
    trains = node.attributes.pop("training_mode", 0) or node.results > 1
    if trains or not node.attributes.pop("spatial", 1):
        raise NoMapping
    return ROW_OF[nn.BatchNormalization].read(node)


@reads("GroupNormalization")
def read_group_normalization(node: Incoming) -> NnOp:
    """The withdrawn form of opset 18 has a scale for each group, and stays opaque."""
    if node.opset < 21:
        raise NoMapping
    return ROW_OF[nn.GroupNormalization].read(node)


@writes(nn.QuantizeLinear, nn.DequantizeLinear)
def write_linear_quantization(op: nn.LinearQuantization, opset: int) -> Node:
    node = ROW_OF[type(op)].write(op, opset)
    if opset < 13:
        scale = facts(op.scale)
        if scale.static_shape is not None and scale.size != 1:
            raise NoMapping("a scale for each index along an axis needs opset 13")
        node.attributes.pop("axis", None)
    return node


@writes(nn.Attention)
def write_attention(op: nn.Attention, opset: int) -> Node:
    node = ROW_OF[nn.Attention].write(op, opset)
    if opset >= 25 and len(facts(op.query).shape or ()) == 4:  # which refuses them as redundant
        node.attributes.pop("q_num_heads", None)
        node.attributes.pop("kv_num_heads", None)
    return node
