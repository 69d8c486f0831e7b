"""Asks the `onnx` package for other nodes that mean the same as one that is passed through."""

from onnx import checker, inliner, shape_inference, version_converter
from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, nn
from planish.dialects.inference import facts, walk
from planish.formats.onnx.conversion_rules import RESPELLED, converter_is_right
from planish.formats.onnx.interface import best_type
from planish.formats.onnx.opaque import bare_node
from planish.formats.onnx.proto.bindings import pb, schema
from planish.formats.onnx.proto.node import NoMapping
from planish.formats.onnx.proto.tensors import write_tensor
from planish.formats.onnx.proto.types import write_type
from planish.formats.onnx.reader import read_model
from planish.formats.onnx.versions import ir_version_for
from planish.support.errors import PlanishError

_FAILURES = (
    *(version_converter.ConvertError, shape_inference.InferenceError, checker.ValidationError),
    *(RuntimeError, ValueError, PlanishError),
)


def converted(op: nn.Opaque, opset: int) -> ModuleOp | None:
    """A model of the op alone, at another opset. Its inputs are named as in `bare_node`."""
    if op.version is None or op.regions or schema(op.op_type, opset) is None:
        return None
    if op.op_type in RESPELLED:
        proto = _alone(op)
        RESPELLED[op.op_type](op, proto.graph.node[0], opset)
        proto.opset_import[0].version = opset
        return read_model(proto)
    if not converter_is_right(op):
        return None
    try:
        return read_model(version_converter.convert_version(_alone(op), opset))
    except _FAILURES:
        raise NoMapping(f"ONNX's version converter cannot take it to opset {opset}") from None


def expanded(op: nn.Opaque) -> ModuleOp | None:
    """A model of the nodes that the standard defines the op by, if it does."""
    definition = None if op.version is None or op.regions else schema(op.op_type, op.version)
    if not definition or not (definition.has_function or definition.has_context_dependent_function):
        return None
    try:
        wanted = [("", op.op_type)]
        module = read_model(
            inliner.inline_selected_functions(_alone(op), wanted, inline_schema_functions=True)
        )
    except _FAILURES:
        raise NoMapping("ONNX cannot expand its definition") from None
    for inner in walk(model.main_function(module)):
        if inner.regions or (isinstance(inner, nn.Opaque) and inner.op_type == op.op_type):
            raise NoMapping("its definition holds control flow, or the op itself")
    return module


def _alone(op: nn.Opaque) -> pb.ModelProto:
    proto, node = pb.ModelProto(ir_version=ir_version_for(op.version or 0)), bare_node(op)
    proto.opset_import.add(version=op.version)
    graph = proto.graph
    graph.name = op.op_type
    graph.node.append(node)
    for name, value in zip(node.input, op.inputs, strict=True):
        if value is not None and (weights := facts(value).weights) and weights.is_small:
            write_tensor(graph.initializer.add(name=name), weights)
            write_type(graph.value_info.add(name=name).type, best_type(value))
        elif value is not None:
            write_type(graph.input.add(name=name).type, best_type(value), lambda dim: dim.text)
    for name, result in zip(node.output, op.results, strict=True):
        if name:
            write_type(graph.output.add(name=name).type, result.type)
    return proto
