"""Subgraphs become regions."""

from collections.abc import Sequence

from xdsl.ir import Attribute, Region, SSAValue

from planish.dialects import inference, nn
from planish.dialects.dtypes import BOOL, I64, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, is_tensor_type, type_of
from planish.dialects.xdsl_internals import set_type
from planish.formats.onnx.mappings.base import reads, writes
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.node import Incoming, Node, NoMapping

_MOST_GUESSES = 3


@reads("If")
def read_if(node: Incoming) -> NnOp:
    condition = node.input(0)
    branches = [node.attributes.pop(name) for name in ("then_branch", "else_branch")]
    regions = [node.read_graph(branch, []) for branch in branches]
    return nn.If(condition, results=len(branches[0].output), regions=regions)


@writes(nn.If)
def write_if(op: nn.If, opset: int) -> Node:
    return Node("If", op.condition, then_branch=op.regions[0], else_branch=op.regions[1])


@reads("Loop")
def read_loop(node: Incoming) -> NnOp:
    body = node.attributes.pop("body")
    initial = [node.input(index) for index in range(2, len(node.inputs))]
    counters = [_counter(body.input[0], I64), _counter(body.input[1], BOOL)]
    region = _read_body(node, body, counters, initial, [])
    return _refined(nn.Loop(*node.inputs, results=len(body.output) - 1, regions=[region]))


def _counter(info: pb.ValueInfoProto, dtype: DType) -> Attribute:
    """A runtime passes a scalar, or a list of one where the body declares that."""
    return type_of(Tensor(dtype, (1,) * len(info.type.tensor_type.shape.dim[:1])))


@writes(nn.Loop)
def write_loop(op: nn.Loop, opset: int) -> Node:
    node = Node("Loop", body=op.regions[0])
    node.inputs = list(op.inputs)  # the first two are listed even when they are omitted
    return node


@reads("Scan")
def read_scan(node: Incoming) -> NnOp:
    if node.opset < 9:  # which has a batch axis and sequence lengths
        raise NoMapping
    body = node.attributes.pop("body")
    fields = {name: node.attributes.pop(name) for name in nn.Scan.fields if name in node.attributes}
    values = [node.input(index) for index in range(len(node.inputs))]
    count = len(values) - fields["num_scan_inputs"]
    axes = fields.get("scan_input_axes") or [0] * len(values)
    slices = [type_of(nn.slice_of(facts(v), a)) for v, a in zip(values[count:], axes, strict=False)]
    region = _read_body(node, body, [], values[:count], slices)
    return _refined(nn.Scan(*values, results=len(body.output), regions=[region], **fields))


@writes(nn.Scan)
def write_scan(op: nn.Scan, opset: int) -> Node:
    if opset < 9:
        raise NoMapping("Scan has another meaning before opset 9")
    if opset < 11 and min((*op.scan_input_axes, *op.scan_output_axes, 0)) < 0:
        raise NoMapping("Scan takes no negative axes before opset 11")
    return Node("Scan", *op.values, body=op.regions[0], **op.field_values)


def _read_body(
    node: Incoming,
    body: pb.GraphProto,
    counters: list[Attribute],
    initial: Sequence[SSAValue],
    slices: list[Attribute],
) -> Region:
    """Assumes that the carried tensors keep their ranks, and reads again until that is shown.

    Their sizes start unknown. The op's inference then finds the ones that never change.
    """
    carried = [facts(value).with_unknown_sizes() for value in initial]
    attempts = 0
    while True:
        region = node.read_graph(body, [*counters, *map(_carried_type, initial, carried), *slices])
        following = map(facts, nn.terminator(region).values[1 if counters else 0 :])
        merged = list(map(nn.either, carried, following))
        if [t.shape is None for t in carried] == [t.shape is None for t in merged]:
            return region
        node.regions.pop().drop_all_references()
        attempts += 1
        carried = merged if attempts < _MOST_GUESSES else [Tensor(t.dtype) for t in carried]


def _carried_type(initial: SSAValue, tensor: Tensor) -> Attribute:
    if is_tensor_type(initial.type):
        return type_of(tensor)
    return nn.retyped(initial.type, lambda element: element.with_shape(None))


def _refined(loop: NnOp) -> NnOp:
    """Passes what the loop's inference found about its arguments on through its body."""
    inference.refresh(loop)
    inference.infer(loop)
    for op in (loop, *inference.walk(loop)):
        arguments = [argument for region in op.regions for argument in region.block.args]
        for value in () if isinstance(op, nn.Opaque) else (*arguments, *op.results):
            if is_tensor_type(value.type):
                set_type(value, type_of(facts(value)))
    return loop
