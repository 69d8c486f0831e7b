"""Resize, and the Upsample that it replaced."""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import Row, reads, writes
from planish.formats.onnx.node import Incoming, Node, NoMapping, literal

_RESIZE = Row("Resize", nn.Resize)
_OLD_FIELDS = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
"""What the forms before opset 11 do. For nearest neighbours, that holds only when enlarging."""


def _numbers(scales: SSAValue) -> list[float] | None:
    weights = facts(scales).weights
    return None if weights is None else list(weights.array().ravel().tolist())


def _enlarges(scales: SSAValue) -> bool:
    return min(_numbers(scales) or [0]) >= 1


@reads("Resize", "Upsample")
def read_resize(node: Incoming) -> NnOp:
    if node.opset >= 11 and node.op_type == "Resize":
        mode = node.attributes.get("coordinate_transformation_mode")
        if node.opset >= 13 and mode == b"tf_half_pixel_for_nn":  # withdrawn, but runtimes have it
            raise NoMapping
        # Opset 11 cannot omit an input, and passes an empty one.
        node.inputs[1:] = [v if v and facts(v).shape != (0,) else None for v in node.inputs[1:]]
        return _RESIZE.read(node)
    scales = nn.constant(node.attributes.pop("scales"), F32) if node.opset < 9 else node.input(1)
    is_nearest = node.attributes.get("mode", b"nearest") == b"nearest"
    if node.op_type == "Resize" and is_nearest and not _enlarges(scales):
        raise NoMapping
    node.inputs[1:] = None, scales
    return _RESIZE.read(node, **_OLD_FIELDS)


@writes(nn.Resize)
def write_resize(op: nn.Resize, opset: int) -> Node:
    if opset < 11:
        return _write_old_form(op, opset)
    mode = op.coordinate_transformation_mode
    if mode == "half_pixel_symmetric" and opset < 19:
        raise NoMapping(f"Resize has no mode '{mode}' before opset 19")
    if mode == "tf_half_pixel_for_nn" and opset >= 13:
        raise NoMapping(f"Resize has no mode '{mode}' after opset 12")
    node = _RESIZE.write(op, opset)
    if opset < 13:
        node.inputs[1:3] = [literal([], F32) if v is None else v for v in (op.roi, op.scales)]
    return node


def _write_old_form(op: nn.Resize, opset: int) -> Node:
    wanted = {"mode": op.mode, **_OLD_FIELDS}
    if op.mode == "linear":
        wanted["nearest_mode"] = op.nearest_mode
    is_plain = all(getattr(op, name) == value for name, value in wanted.items())
    if not is_plain or op.mode == "cubic" or op.axes or op.antialias or op.sizes or not op.scales:
        raise NoMapping("this kind of Resize needs opset 11")
    numbers = _numbers(op.scales)
    # Upsample itself refuses to shrink, so scales that are not known cannot change its meaning.
    is_safe = op.mode == "linear" if opset == 10 else opset == 9 and numbers is None
    if not is_safe and not _enlarges(op.scales):
        raise NoMapping(f"Resize needs constant scales of at least 1 at opset {opset}")
    if opset < 9:
        return Node("Upsample", op.x, mode=op.mode, scales=numbers)
    return Node("Upsample" if opset == 9 else "Resize", op.x, op.scales, mode=op.mode)
