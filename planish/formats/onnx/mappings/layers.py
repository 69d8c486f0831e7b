"""Layers whose meaning or spelling differs between opsets."""

from dataclasses import replace
from typing import Any

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.dialects.tensor import unknown_shape
from planish.formats.onnx.mappings.base import reads, writes
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.proto.node import Incoming, Node, NoMapping

_POOLS = {op.__name__: ROW_OF[op] for op in (nn.AveragePool, nn.LpPool, nn.MaxPool)}


@reads(*_POOLS)
def read_pool(node: Incoming) -> NnOp:
    row = _POOLS[node.op_type]
    if node.opset >= 22 or not node.attributes.get("ceil_mode"):
        return row.read(node)
    with building_detached():
        op = row.read(replace(node, attributes=dict(node.attributes)))
    assert isinstance(op, nn.Pool)
    any_size = op.window_axes(unknown_shape(len(op.kernel)), op.kernel)
    op.drop_all_references()
    return row.read(node, disputed_ceil=any(map(op.may_start_in_padding, any_size)))


@writes(nn.AveragePool, nn.LpPool, nn.MaxPool)
def write_pool(op: nn.Pool, opset: int) -> Node:
    node = ROW_OF[type(op)].write(op, opset)
    is_disputed = node.attributes.pop("disputed_ceil", False)
    if opset < 22 and not is_disputed and any(map(op.may_start_in_padding, op.axes)):
        node.attributes |= _without_late_windows(op)
    return node


def _without_late_windows(op: nn.Pool) -> dict[str, Any]:
    """Attributes with which no window starts in the padding, whatever the size of the input."""
    axes, counts_pads = op.axes, isinstance(op, nn.AveragePool) and op.count_include_pad
    if not counts_pads and all(axis.stride <= axis.extent for axis in axes):
        ceil_mode, ends = 1, [min(axis.after, axis.extent - axis.stride) for axis in axes]
    else:
        ceil_mode, ends = 0, [min(axis.after + axis.stride, axis.extent) - 1 for axis in axes]
    pairs = list(zip(ends, axes, strict=True))
    if any(end >= axis.kernel or (counts_pads and end > axis.after) for end, axis in pairs):
        raise NoMapping("'ceil_mode' keeps a window that starts after the input before opset 22")
    pads = [*(axis.before for axis in axes), *ends]
    return {"ceil_mode": ceil_mode, "pads": pads, "auto_pad": "NOTSET"}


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
