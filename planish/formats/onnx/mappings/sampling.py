"""Ops that sample images and signals. Each changed its spelling between opsets."""

from planish.dialects import nn
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import reads, writes
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.proto.node import Incoming, Node, NoMapping

_PLACING, _OLD_PLACING = "coordinate_transformation_mode", "output_half_pixel"


@reads("GridSample")
def read_grid_sample(node: Incoming) -> NnOp:
    """Opset 20 took any number of axes, and so dropped the "bi" from its modes."""
    if node.opset < 20 and (mode := node.attributes.get("mode", b"nearest")) != b"nearest":
        if not mode.startswith(b"bi"):
            raise NoMapping
        node.attributes["mode"] = mode.removeprefix(b"bi")
    return ROW_OF[nn.GridSample].read(node)


@writes(nn.GridSample)
def write_grid_sample(op: nn.GridSample, opset: int) -> Node:
    node = ROW_OF[nn.GridSample].write(op, opset)
    if opset < 20:
        if any(len(facts(value).shape or "NCHW") != 4 for value in op.operands):
            raise NoMapping("GridSample takes only images before opset 20")
        if node.attributes.get("mode", "nearest") != "nearest":
            node.attributes["mode"] = f"bi{op.mode}"
    return node


@reads("RoiAlign")
def read_roi_align(node: Incoming) -> NnOp:
    """Opset 16 added another way to place the boxes, and made it the default."""
    return ROW_OF[nn.RoiAlign].read(node, **({_PLACING: _OLD_PLACING} if node.opset < 16 else {}))


@writes(nn.RoiAlign)
def write_roi_align(op: nn.RoiAlign, opset: int) -> Node:
    node = ROW_OF[nn.RoiAlign].write(op, opset)
    if opset < 16 and node.attributes.pop(_PLACING, None) != _OLD_PLACING:
        raise NoMapping("RoiAlign has no mode 'half_pixel' before opset 16")
    return node


@reads("DFT")
def read_dft(node: Incoming) -> NnOp:
    """Before opset 20 the axis is an attribute, and by default 1."""
    if node.opset < 20:
        axis, shape = node.attributes.pop("axis", 1), node.tensor(0).shape
        is_default = axis == -2 or (shape is not None and axis == len(shape) - 2)
        node.inputs = [*(*node.inputs, None)[:2], None if is_default else nn.constant(axis, I64)]
    return ROW_OF[nn.DFT].read(node)


@writes(nn.DFT)
def write_dft(op: nn.DFT, opset: int) -> Node:
    if opset >= 20:
        return ROW_OF[nn.DFT].write(op, opset)
    if (axis := -2 if op.axis is None else facts(op.axis).item) is None:
        raise NoMapping("'axis' must be a constant before opset 20")
    if facts(op.x).shape is not None:
        axis = op.known_axis
    return Node("DFT", op.x, op.length, axis=axis, **op.field_values)
