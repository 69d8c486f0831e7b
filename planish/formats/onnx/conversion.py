"""Asks the `onnx` package for other nodes that mean the same as one that is passed through."""

from onnx import checker, inliner, shape_inference, version_converter
from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, nn
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.formats.onnx.emission import emit_node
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
_CHECKED = {"DFT", "GroupNormalization", "Hardmax", "LogSoftmax", "OneHot", "Softmax"}
"""The ops on which ONNX's converter was compared with ONNX Runtime. It changes some others."""

_TYPED = {"GridSample", "RoiAlign"}
"""Stored text may hold these as `nn.opaque`. Their mappings know how each opset differs."""

_RESAMPLING = {"Upsample", "AveragePool", "LpPool", "MaxPool"}


def converted(op: nn.Opaque, opset: int) -> ModuleOp | None:
    """Returns a model of the op alone for another opset, with inputs named as in `bare_node`."""
    if op.version is None or op.regions or schema(op.op_type, opset) is None:
        return None
    if op.op_type in _TYPED:
        module = read_model(_alone(op))
        for inner in walk(model.main_function(module)):
            if isinstance(inner, NnOp):
                emit_node(inner, opset)  # which raises if the opset has no form for it
        return module
    if not _converter_is_right(op):
        return None
    try:
        return read_model(version_converter.convert_version(_alone(op), opset))
    except _FAILURES:
        raise NoMapping(f"ONNX's version converter cannot take it to opset {opset}") from None


def _converter_is_right(op: nn.Opaque) -> bool:
    """Before opset 7, only the converter can make broadcasts explicit and drop attributes."""
    return op.op_type in _CHECKED or ((op.version or 7) < 7 and op.op_type not in _RESAMPLING)


def expanded(op: nn.Opaque) -> ModuleOp | None:
    """Returns a model of the nodes that the standard defines the op by, or None."""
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
