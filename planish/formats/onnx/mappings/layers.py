"""Layers whose meaning or spelling differs between opsets."""

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import reads, writes
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.node import Incoming, Node, NoMapping

_POOLS = {op.__name__: ROW_OF[op] for op in (nn.AveragePool, nn.LpPool, nn.MaxPool)}


def _may_drop_a_window(op: nn.Pool) -> bool:
    """Before opset 22, `ceil_mode` keeps a last window that starts after the input."""
    if not op.ceil_mode or op.pads_to_same:
        return False
    axes = op.window_axes(op.kernel, op.kernel)  # the sizes of the input play no part
    return any(axis.after + axis.stride > axis.extent for axis in axes)


@reads(*_POOLS)
def read_pool(node: Incoming) -> NnOp:
    op = _POOLS[node.op_type].read(node)
    if node.opset < 22 and isinstance(op, nn.Pool) and _may_drop_a_window(op):
        raise NoMapping
    return op


@writes(nn.AveragePool, nn.LpPool, nn.MaxPool)
def write_pool(op: nn.Pool, opset: int) -> Node:
    if opset < 22 and _may_drop_a_window(op):
        raise NoMapping("'ceil_mode' keeps a window that starts after the input before opset 22")
    return ROW_OF[type(op)].write(op, opset)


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


@reads("Gemm")
def read_gemm(node: Incoming) -> NnOp:
    """Opset 29 takes any rank on the left. Only matrices are typed."""
    if node.opset >= 29 and node.tensor(0).rank != 2:
        raise NoMapping
    return ROW_OF[nn.Gemm].read(node)
