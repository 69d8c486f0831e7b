"""An ONNX model as a module of nn ops."""

from collections.abc import Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, Region, SSAValue

from planish.dialects import model, nn
from planish.dialects.literals import WeightsAttr
from planish.dialects.op import add_detached
from planish.formats.onnx import messages
from planish.formats.onnx.annotations import keep_parameters
from planish.formats.onnx.functions import Functions, imports, key_of, module_imports
from planish.formats.onnx.interface import read_port
from planish.formats.onnx.opaque import bare_node, write_opaque
from planish.formats.onnx.ordering import all_nodes
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.node import NoMapping, write_attribute
from planish.formats.onnx.proto.source import Source, set_source
from planish.formats.onnx.proto.tensors import checked_shape
from planish.formats.onnx.proto.types import read_type
from planish.formats.onnx.scope import GRAPH_FIELDS, GraphScope, Reading
from planish.formats.onnx.validation import check_model
from planish.formats.onnx.versions import DEFAULT_OPSET
from planish.support.errors import PlanishError


def read_model(proto: pb.ModelProto, path: Path | None = None) -> ModuleOp:
    """Returns the model as a module. `path` is the file that it came from, for its weights."""
    check_model(proto)
    source, opsets = Source(path) if path else None, imports(proto)
    for function in proto.functions:
        opsets |= {d: version for d, version in imports(function).items() if d not in opsets}
    functions = Functions(proto.functions)
    nodes = list(all_nodes(proto.graph.node))
    size = len(nodes) + functions.inlined_size(map(key_of, nodes if proto.functions else ()))
    module = ModuleOp([_read_main(proto, GraphScope(Reading(source, functions, size), opsets))])
    model.set_opsets(module, {d or model.STANDARD_DOMAIN: v for d, v in opsets.items()})
    module.attributes |= messages.extras(proto, ("graph", "opset_import"), source)
    set_source(module, source)
    return module


def _read_main(proto: pb.ModelProto, scope: GraphScope) -> FuncOp:
    graph, source = proto.graph, scope.reading.source
    scope.declare(graph)
    # Before IR version 4 every initializer had to be listed as an input, and none could be fed.
    infos = [i for i in graph.input if proto.ir_version >= 4 or i.name not in scope.initializers]
    inputs = [_read_input(info, scope) for info in infos]
    scope.read_nodes(graph.node)
    outputs = [read_port(i, scope.output(i.name), source) for i in graph.output]
    scope.block.add_op(ReturnOp())
    function = FuncOp("main", (scope.block.arg_types, ()), Region(scope.block))
    model.set_interface(function, inputs, outputs)
    function.attributes |= messages.extras(graph, GRAPH_FIELDS, source)
    keep_parameters(function, graph, scope)
    function.attributes |= scope.reading.descriptions.as_attributes()
    return function


def _read_input(info: pb.ValueInfoProto, scope: GraphScope) -> model.Port:
    what, declared = f"input '{info.name}'", info.type.tensor_type
    checked_shape([max(dim.dim_value, 0) for dim in declared.shape.dim], what)
    default = scope.initializers.pop(info.name, None)
    port = read_port(info, scope.argument(info.name, read_type(info.type)), scope.reading.source)
    if default is not None:
        if declared.elem_type not in (0, default.dtype.onnx):
            raise PlanishError(f"the default of {what} has other elements than it: {default.dtype}")
        port.attributes[model.DEFAULT] = WeightsAttr.of(default)
    return port


def read_again(op: nn.Opaque) -> Operation | None:
    """Builds the typed op for one that was passed through, if there is one for it now."""
    if not isinstance(module := op.get_toplevel_object(), ModuleOp) or op.overload:
        return None
    opsets = {op.domain: 1, "": DEFAULT_OPSET} | module_imports(module)  # as the writer takes them
    opsets[op.domain] = op.version or opsets[op.domain]
    scope = GraphScope(Reading(None, Functions.of(module), 1), opsets)
    made = scope.typed(bare_node(op), list(op.inputs))
    for new in made:
        add_detached(new)
    return made[-1] if made else None


def read_call(
    call: nn.Opaque, module: ModuleOp, name: str
) -> tuple[Sequence[SSAValue] | None, list[Operation]]:
    """Builds the ops that a call of a local function stands for, and gives its results and them.

    The results are None for an op that is no call. Raises `NoMapping` where the call must stay.
    """
    functions, key = Functions.of(module), key_of(call)
    opsets = module_imports(module)
    if (function := functions.definition(key, opsets)) is None:
        return None, []
    if call.regions:
        raise NoMapping("it takes a graph as an attribute")
    node = pb.NodeProto(name=name, op_type=call.op_type, output=[""] * len(call.results))
    for attribute, value in write_opaque(call, 0).attributes.items():
        write_attribute(node.attribute.add(name=attribute), value)
    scope = GraphScope(Reading(None, functions, functions.inlined_size([key])), opsets)
    results = scope.inline(node, function, call.inputs)
    made = list(scope.block.ops)
    for op in made:
        op.detach()
        add_detached(op)
    for domain, version in sorted(scope.reading.vendor_opsets):
        if opsets.get(domain, version) != version:
            raise NoMapping(f"it uses version {version} of '{domain}', and the model another")
    if results is None:
        raise NoMapping("an attribute's default is a graph, or an output has no value")
    return results, made
