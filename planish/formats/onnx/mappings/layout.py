"""Shape and layout ops whose spelling changed between opsets."""

from planish.dialects import nn
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import Row, reads, writes
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.proto.node import Incoming, Node, NoMapping, literal

_SPLIT = Row("Split", nn.Split, {"split": "sizes"}, {"split": 13})


@reads("Split")
def read_split(node: Incoming) -> NnOp:
    if node.attributes.pop("num_outputs", node.results) != node.results:
        raise NoMapping
    return _SPLIT.read(node)


@writes(nn.Split)
def write_split(op: nn.Split, opset: int) -> Node:
    if op.sizes is not None:
        return _SPLIT.write(op, opset)
    if opset >= 18:
        return _SPLIT.write(op, opset, num_outputs=len(op.results))
    node = _SPLIT.write(op, opset)
    shapes = [facts(result).shape for result in op.results]
    sizes = [shape[op.axis] for shape in shapes if shape is not None]
    if len(set(sizes)) > 1 and all(isinstance(size, int) for size in sizes):
        if opset < 13:
            node.attributes["split"] = sizes
        else:
            node.inputs.append(literal(sizes, I64))
    return node


@writes(nn.Slice)
def write_slice(op: nn.Slice, opset: int) -> Node:
    node = ROW_OF[nn.Slice].write(op, opset)
    if opset < 10 and op.steps is not None:
        if set(facts(op.steps).ints or [0]) != {1}:
            raise NoMapping("Slice has no steps before opset 10")
        del node.inputs[1:]
    return node


@writes(nn.ShapeOf)
def write_shape_of(op: nn.ShapeOf, opset: int) -> Node:
    if opset >= 15 or not op.field_values:
        return ROW_OF[nn.ShapeOf].write(op, opset)
    start, end = (op.start,), (2**63 - 1 if op.end is None else op.end,)
    if opset < 10:
        return Node("Slice", Node("Shape", op.x), starts=start, ends=end)
    return Node("Slice", Node("Shape", op.x), literal(start, I64), literal(end, I64))


@writes(nn.Pad)
def write_pad(op: nn.Pad, opset: int) -> Node:
    if op.mode == "wrap" and opset < 19:
        raise NoMapping("Pad has no mode 'wrap' before opset 19")
    node = ROW_OF[nn.Pad].write(op, opset)
    if op.axes is not None and (axes := facts(op.axes)).dtype is not I64 and axes.ints is not None:
        node.inputs[3] = literal(axes.ints, I64)  # ONNX's checker reads no other constant
    return node
