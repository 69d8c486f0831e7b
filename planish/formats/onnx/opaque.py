"""Nodes that have no typed op: in, with ONNX's own inference, and out again unchanged."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from onnx import checker, helper, shape_inference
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
from planish.dialects.dtypes import UNKNOWN
from planish.dialects.inference import facts
from planish.dialects.literals import weights_of
from planish.dialects.tensor import Tensor, is_tensor_type, tensor_from_type, type_of, unknown_shape
from planish.formats.onnx import messages
from planish.formats.onnx.functions import plain_domain
from planish.formats.onnx.interface import is_claim
from planish.formats.onnx.mappings.base import writes
from planish.formats.onnx.ml_types import with_ml_shapes
from planish.formats.onnx.ordering import subgraphs
from planish.formats.onnx.proto.bindings import pb, schema
from planish.formats.onnx.proto.node import Node, read_attribute, write_attribute
from planish.formats.onnx.proto.schemas import default_attributes
from planish.formats.onnx.proto.source import Source
from planish.formats.onnx.proto.tensors import write_tensor
from planish.formats.onnx.proto.types import read_type, write_type


class Rejected(Exception):
    """ONNX's inference finds a node invalid."""


def shown_type(value: SSAValue) -> Attribute:
    """The value's type, without the sizes that are only the model's claim."""
    if is_tensor_type(value.type):
        return type_of(facts(value))
    return nn.retyped(value.type, Tensor.with_unknown_sizes) if is_claim(value) else value.type


def _type_proto(value: SSAValue) -> pb.TypeProto:
    write_type(proto := pb.TypeProto(), shown_type(value), lambda dim: dim.text)
    return proto


def infer_with_onnx(
    node: pb.NodeProto, inputs: Sequence[SSAValue | None], opsets: Mapping[str, int]
) -> dict[str, Attribute]:
    """The type of each output that ONNX can infer, by name."""
    domain = plain_domain(node.domain)
    definition = schema(node.op_type, opsets.get(domain, 1), domain)
    if definition is None:
        return {}
    if any(name and value is None for name, value in zip(node.input, inputs, strict=True)):
        node = copy.copy(node)  # a function's node names an input that this call leaves out
        node.input[:] = [name if v else "" for name, v in zip(node.input, inputs, strict=True)]
    types, data = {}, {}
    for name, value in zip(node.input, inputs, strict=True):
        if value is not None:
            if not (proto := _type_proto(value)).WhichOneof("value"):
                return {}
            types[name] = proto
            if (weights := facts(value).weights) is not None and weights.is_small:
                write_tensor(tensor := pb.TensorProto(), weights)
                data[name] = tensor
    imports = [helper.make_opsetid(*item) for item in opsets.items()]
    try:
        found = shape_inference.infer_node_outputs(definition, node, types, data, None, imports)
    except (
        shape_inference.InferenceError,
        checker.ValidationError,
        ValueError,
        IndexError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise Rejected(" ".join(str(error).split())) from error
    inferred = {
        name: _undisputed(node, inputs, read_type(type, _size_from_text))
        for name, type in found.items()
    }
    return with_ml_shapes(inferred, node, inputs)


def _undisputed(
    node: pb.NodeProto, inputs: Sequence[SSAValue | None], type: Attribute
) -> Attribute:
    """Returns `type`, less what ONNX Runtime may not agree with."""
    if plain_domain(node.domain):
        return type
    if node.op_type == "SplitToSequence":
        # With one size for all parts, that runtime drops the axis and the standard keeps it.
        drops = any(a.name == "keepdims" and not a.i for a in node.attribute)
        split = inputs[1] if len(inputs) > 1 else None
        if drops and split is not None and len(facts(split).shape or ()) != 1:
            return nn.retyped(type, lambda tensor: tensor.with_shape(None))
    # These have typed ops, which know where the two disagree on a size. An untyped form does not.
    if node.op_type in _WINDOWED and is_tensor_type(type) and tensor_from_type(type).shape:
        tensor = tensor_from_type(type)
        kept = tensor.dims[: 0 if node.op_type in ("Resize", "Upsample", "Slice") else 2]
        return type_of(tensor.with_shape((*kept, *unknown_shape(tensor.rank - len(kept)))))
    return type


_WINDOWED = (
    "AveragePool",
    "LpPool",
    "MaxPool",
    "Conv",
    "ConvTranspose",
    "Resize",
    "Upsample",
    "Slice",
)


def bare_node(op: nn.Opaque) -> pb.NodeProto:
    """Returns the op as a node without graphs, whose values are `input_0`, `output_0` and so on."""
    inputs = ["" if value is None else f"input_{index}" for index, value in enumerate(op.inputs)]
    outputs = ["" if r.index in op.omitted_results else f"output_{r.index}" for r in op.results]
    node = pb.NodeProto(op_type=op.op_type, domain=op.domain, input=inputs, output=outputs)
    for name, stored in op.attrs.items():
        write_attribute(node.attribute.add(name=name), _restored(stored))
    return node


def result_types(op: nn.Opaque, opsets: Mapping[str, int]) -> list[Attribute | None]:
    """What ONNX infers for the op's operands as they are now; None where it infers nothing."""
    node = bare_node(op)
    versions = {plain_domain(domain): version for domain, version in opsets.items()}
    try:
        found = {} if op.regions else infer_with_onnx(node, op.inputs, versions)
    except Rejected:
        found = {}
    return [found.get(name) for name in node.output]


def _size_from_text(text: str) -> dims.Dim:
    return dims.parse(text) if text else dims.unknown()


def _with_outlines(node: pb.NodeProto, regions: Sequence[Region]) -> pb.NodeProto:
    """Copies `node` with subgraphs that only give their types, and so read no outer values."""
    outlined = copy.copy(node)
    graphs = [graph for attribute in outlined.attribute for graph in subgraphs(attribute)]
    for graph, region in zip(graphs, regions, strict=True):
        graph.Clear()
        for index, argument in enumerate(region.block.args):
            graph.input.add(name=f"\0in{index}", type=_type_proto(argument))
        for index, value in enumerate(nn.terminator(region).values):
            graph.output.add(name=f"\0out{index}", type=_type_proto(value))
    return outlined


def read_opaque(
    node: pb.NodeProto,
    inputs: Sequence[SSAValue | None],
    regions: Sequence[Region],
    known: Mapping[str, Attribute],
    opsets: Mapping[str, int],
    declared: Mapping[str, pb.TypeProto],
    source: Source | None,
) -> nn.Opaque:
    """Builds the op for a node that is passed through.

    `known` has the types of a call's outputs. The declared type serves where none is shown.
    """
    try:
        outlined = _with_outlines(node, regions) if regions else node
        shown = {**infer_with_onnx(outlined, inputs, opsets), **known}
    except Rejected:
        shown = {}
    claimed = {name: read_type(declared[name]) for name in node.output if name in declared}
    claimed = {name: t for name, t in claimed.items() if _says_more(t, shown.get(name, _NOTHING))}
    domain = plain_domain(node.domain)
    definition = None if domain else schema(node.op_type, opsets.get("", 1))
    return nn.Opaque(
        *inputs,
        result_types=[claimed.get(name) or shown.get(name, _NOTHING) for name in node.output],
        regions=regions,
        op_type=node.op_type,
        domain=domain,
        overload=node.overload,
        version=definition and definition.since_version,
        attrs={a.name: _stored(a, source) for a in node.attribute if not a.HasField("g")},
        graphs=tuple(a.name for a in node.attribute for _ in subgraphs(a)),
        omitted_results=tuple(index for index, name in enumerate(node.output) if not name),
        unchecked=bool(claimed),
    )


_NOTHING = type_of(Tensor(UNKNOWN))


def _says_more(claim: Attribute, shown: Attribute) -> bool:
    if shown == _NOTHING or not is_tensor_type(shown):
        return shown == _NOTHING and claim != _NOTHING
    said, known = tensor_from_type(claim), tensor_from_type(shown)
    return known.shape is None and said.shape is not None and known.dtype is said.dtype


def _stored(attribute: pb.AttributeProto, source: Source | None) -> Attribute:
    """Returns the plain value where that shows its own kind, and else the whole message."""
    if attribute.graphs:  # which are regions
        return messages.to_attribute(attribute, source, skip=("name", "graphs"))
    if attribute.type == attribute.TENSOR and not attribute.doc_string:
        tensor = messages.scalar_attribute(attribute.t, source)
        if not isinstance(tensor, DictionaryAttr):
            return tensor
    is_whole = attribute.doc_string or attribute.type in (attribute.TENSOR, attribute.SPARSE_TENSOR)
    value = None if is_whole else read_attribute(attribute, source)
    if isinstance(value, tuple) and value:
        return ArrayAttr(messages.scalar_attribute(item, source) for item in value)
    if isinstance(value, int | float | bytes):
        return messages.scalar_attribute(value, source)
    return messages.to_attribute(attribute, source, skip=("name",))


def absent_defaults(op: nn.Opaque, opset: int) -> dict[str, Attribute]:
    """The attributes that a standard op leaves to their defaults, as `attrs` would hold them."""
    defaults = {} if op.version is None else default_attributes(op.op_type, opset)
    return {name: _stored(each, None) for name, each in defaults.items() if name not in op.attrs}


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
    for name, region in zip(op.graphs, op.regions, strict=True):
        if name in op.attrs:  # which says that it is a list of graphs
            listed = node.attributes[name]
            node.attributes[name] = [*(listed if isinstance(listed, list) else ()), region]
        else:
            node.attributes[name] = region
    node.domain, node.overload = op.domain, op.overload
    return node
