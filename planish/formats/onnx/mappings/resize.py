"""Resize, and the Upsample that it replaced."""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import Row, reads, writes
from planish.formats.onnx.proto.node import Incoming, Node, NoMapping, literal

_RESIZE = Row("Resize", nn.Resize)


def _numbers(scales: SSAValue) -> list[float] | None:
    weights = facts(scales).weights
    return None if weights is None else list(weights.array().ravel().tolist())


def _enlarges(scales: SSAValue) -> bool:
    return min(_numbers(scales) or [0]) >= 1


def _rounding_at_10(scales: SSAValue) -> str:
    """The `nearest_mode` that does what opset 10 does with these scales."""
    shrinks = max(_numbers(scales) or [2]) <= 1
    return "floor" if _enlarges(scales) else "ceil" if shrinks else "simple"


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
    rounding = _rounding_at_10(scales) if node.op_type == "Resize" and is_nearest else "floor"
    node.inputs[1:] = None, scales
    return _RESIZE.read(node, coordinate_transformation_mode="asymmetric", nearest_mode=rounding)


@writes(nn.Resize)
def write_resize(op: nn.Resize, opset: int) -> Node:
    if opset < 11:
        return _write_old_form(op, opset)
    if op.nearest_mode == "simple":
        raise NoMapping("Resize rounds the same way along every axis after opset 10")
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
    is_plain = op.coordinate_transformation_mode == "asymmetric" and op.mode != "cubic"
    if not is_plain or op.axes or op.antialias or op.sizes or not op.scales:
        raise NoMapping("this kind of Resize needs opset 11")
    numbers, is_linear = _numbers(op.scales), op.mode == "linear"
    if opset == 10:
        is_same = is_linear or op.nearest_mode in ("simple", _rounding_at_10(op.scales))
    else:  # Upsample refuses to shrink, so scales that are not known cannot change its meaning
        may_enlarge = _enlarges(op.scales) or (opset == 9 and numbers is None)
        is_same = may_enlarge and (is_linear or op.nearest_mode in ("floor", "simple"))
    if not is_same:
        raise NoMapping(f"Resize at opset {opset} does not take these scales with this rounding")
    if opset < 9:
        return Node("Upsample", op.x, mode=op.mode, scales=numbers)
    return Node("Upsample" if opset == 9 else "Resize", op.x, op.scales, mode=op.mode)
