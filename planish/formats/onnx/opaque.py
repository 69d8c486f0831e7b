"""Nodes that have no typed op: in, with ONNX's own inference, and out again unchanged."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
)
from xdsl.ir import Attribute, Region, SSAValue

from planish.dialects import dims, nn
from planish.dialects.inference import facts
from planish.dialects.literals import weights_of
from planish.formats.onnx import messages
from planish.formats.onnx.interface import best_type
from planish.formats.onnx.library import core, pb, schema
from planish.formats.onnx.mappings.base import writes
from planish.formats.onnx.node import Node, read_attribute
from planish.formats.onnx.tensors import write_tensor
from planish.formats.onnx.types import read_type, write_type


class Rejected(Exception):
    """ONNX's inference finds a node invalid."""


def infer_with_onnx(
    node: pb.NodeProto, inputs: Sequence[SSAValue | None], opsets: Mapping[str, int]
) -> dict[str, Attribute]:
    """The type of each output that ONNX can infer, by name."""
    domain = "" if node.domain == "ai.onnx" else node.domain
    definition = schema(node.op_type, opsets.get(domain, 1), domain)
    if definition is None:
        return {}
    types, data = {}, {}
    for name, value in zip(node.input, inputs, strict=True):
        if value is not None:
            write_type(proto := pb.TypeProto(), best_type(value), lambda dim: dim.text)
            if not proto.WhichOneof("value"):
                return {}
            types[name] = proto.SerializeToString()
            if (weights := facts(value).weights) is not None and weights.is_small:
                write_tensor(tensor := pb.TensorProto(), weights)
                data[name] = tensor.SerializeToString()
    arguments: Any = node.SerializeToString(), types, data, {}, dict(opsets), pb.IR_VERSION
    try:
        found = definition._infer_node_outputs(*arguments)
    except (
        core().shape_inference.InferenceError,
        core().checker.ValidationError,
        ValueError,
        IndexError,
        RuntimeError,
    ) as error:
        raise Rejected(str(error)) from error
    return {
        name: read_type(pb.TypeProto.FromString(encoded), _size_from_text)
        for name, encoded in found.items()
    }


def _size_from_text(text: str) -> dims.Dim:
    return dims.parse(text) if text else dims.unknown()


def read_opaque(
    node: pb.NodeProto,
    inputs: Sequence[SSAValue | None],
    opsets: Mapping[str, int],
    declared: Mapping[str, pb.TypeProto],
    read_graph: Callable[[pb.GraphProto, None], Region],
    path: Path | None,
) -> nn.Opaque:
    try:
        inferred = infer_with_onnx(node, inputs, opsets)
    except Rejected:
        inferred = {}
    claimed = {
        name: read_type(declared.get(name, pb.TypeProto()))
        for name in node.output
        if name not in inferred
    }
    graphs = [a for a in node.attribute if a.type == a.GRAPH]
    domain = "" if node.domain == "ai.onnx" else node.domain
    definition = None if domain else schema(node.op_type, opsets.get("", 1))
    return nn.Opaque(
        *inputs,
        result_types=[(inferred | claimed)[name] for name in node.output],
        regions=[read_graph(attribute.g, None) for attribute in graphs],
        op_type=node.op_type,
        domain=domain,
        overload=node.overload,
        version=definition and definition.since_version,
        attrs={a.name: _stored(a, path) for a in node.attribute if a.type != a.GRAPH},
        graphs=tuple(attribute.name for attribute in graphs),
        omitted_results=tuple(index for index, name in enumerate(node.output) if not name),
        unchecked=any(name in declared for name in claimed),
    )


def _stored(attribute: pb.AttributeProto, path: Path | None) -> Attribute:
    """The plain value where that shows its own kind, and else the whole message."""
    if attribute.type == attribute.TENSOR and not attribute.t.name:
        return messages.scalar_attribute(attribute.t, path)
    value = None if attribute.type == attribute.SPARSE_TENSOR else read_attribute(attribute, path)
    if isinstance(value, tuple) and value:
        return ArrayAttr(messages.scalar_attribute(item, path) for item in value)
    if isinstance(value, int | float | bytes):
        return messages.scalar_attribute(value, path)
    return messages.to_attribute(attribute, path, skip=("name",))


def _restored(stored: Attribute) -> Any:
    match stored:
        case DictionaryAttr():
            messages.restore(attribute := pb.AttributeProto(), stored)
            return attribute
        case ArrayAttr():
            return [_restored(item) for item in stored.data]
        case IntegerAttr() | FloatAttr():
            return stored.value.data
        case StringAttr() | BytesAttr():
            return stored.data
    return weights_of(stored)


@writes(nn.Opaque)
def write_opaque(op: nn.Opaque, opset: int) -> Node:
    node = Node(op.op_type, *op.inputs)
    node.attributes = {name: _restored(stored) for name, stored in op.attrs.items()}
    node.attributes.update(zip(op.graphs, op.regions, strict=True))
    node.domain, node.overload = op.domain, op.overload
    return node
