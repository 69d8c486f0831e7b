"""Which changes between two versions of a passed-through op keep its meaning."""

from collections.abc import Callable
from typing import TypeAlias

from onnx import helper

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.node import NoMapping

_CHECKED = {"DFT", "GroupNormalization", "Hardmax", "LogSoftmax", "OneHot", "Softmax"}
"""ONNX's version converter was compared with ONNX Runtime on these. It changes some others."""

_RESAMPLING = {"Upsample", "AveragePool", "LpPool", "MaxPool"}


def converter_is_right(op: nn.Opaque) -> bool:
    """Before opset 7 it is the only way up: it spells broadcasting out, and drops attributes."""
    return op.op_type in _CHECKED or ((op.version or 7) < 7 and op.op_type not in _RESAMPLING)


Respell: TypeAlias = Callable[[nn.Opaque, pb.NodeProto, int], None]
"""Changes the attributes of a node of the op, for an opset. Raises `NoMapping` if none will do."""


def _grid_sample(op: nn.Opaque, node: pb.NodeProto, opset: int) -> None:
    """Opset 20 took any number of axes, and so dropped the "bi" from its modes."""
    if opset < 20 and len(facts(op.operands[0]).shape or facts(op.operands[1]).shape or ()) != 4:
        raise NoMapping("GridSample takes only images before opset 20")
    for attribute in node.attribute:
        if attribute.name == "mode" and attribute.s != b"nearest":
            attribute.s = b"bi" * (opset < 20) + attribute.s.removeprefix(b"bi")


def _roi_align(op: nn.Opaque, node: pb.NodeProto, opset: int) -> None:
    """Opset 16 added another way to place the boxes, and made it the default."""
    name, old_way = "coordinate_transformation_mode", b"output_half_pixel"
    given = next((attribute for attribute in node.attribute if attribute.name == name), None)
    if (op.version or 0) < 16 <= opset:
        node.attribute.append(helper.make_attribute(name, old_way))
    elif opset < 16 <= (op.version or 0):
        if given is None or given.s != old_way:
            raise NoMapping("RoiAlign has no mode 'half_pixel' before opset 16")
        node.attribute.remove(given)


RESPELLED: dict[str, Respell] = {"GridSample": _grid_sample, "RoiAlign": _roi_align}
