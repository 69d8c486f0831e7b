"""An ONNX model as a module of nn ops."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from planish.dialects import dims, model, names, nn
from planish.dialects.errors import InvalidOp
from planish.dialects.literals import WeightsAttr
from planish.dialects.op import NnOp, drafting
from planish.dialects.tensor import UnknownRank, is_tensor_type, tensor_from_type, type_of
from planish.dialects.weights import Weights
from planish.formats.onnx import messages
from planish.formats.onnx.interface import read_port
from planish.formats.onnx.library import newest_opset, pb
from planish.formats.onnx.mappings import READERS
from planish.formats.onnx.node import Incoming, NoMapping, read_attribute
from planish.formats.onnx.opaque import Rejected, infer_with_onnx, read_opaque
from planish.formats.onnx.ordering import describe, in_order, is_read
from planish.formats.onnx.tensors import read_sparse_tensor, read_tensor
from planish.formats.onnx.types import read_type
from planish.support.errors import PlanishError, nearest

OLDEST_OPSET = 7

_NODE_FIELDS = ("input", "output", "name", "op_type", "domain", "overload", "attribute")
_GRAPH_FIELDS = ("node", "input", "output", "initializer", "sparse_initializer", "value_info")
# How a mapping trips over a node whose inputs or attributes are not what its schema says.
_UNEXPECTED = (LookupError, TypeError, ValueError, AttributeError, struct.error)


def read_model(proto: pb.ModelProto, path: Path | None = None) -> ModuleOp:
    """`path` is the file that the model came from, for finding its weights."""
    if not proto.HasField("graph"):
        raise PlanishError("this is not an ONNX model: it has no graph")
    opsets = {
        "" if o.domain == model.STANDARD_DOMAIN else o.domain: o.version for o in proto.opset_import
    }
    graph = proto.graph
    scope = Scope(opsets, path)
    scope.declare(graph)
    # Before IR version 4 every initializer had to be listed as an input, and none could be fed.
    infos = [i for i in graph.input if proto.ir_version >= 4 or i.name not in scope.initializers]
    defaults = {info.name: scope.initializers.pop(info.name, None) for info in infos}
    inputs = [read_port(i, scope.argument(i.name, read_type(i.type)), path) for i in infos]
    for port in inputs:
        if (default := defaults[port.name]) is not None:
            port.attributes[model.DEFAULT] = WeightsAttr.of(default)
    scope.read_nodes(graph.node)
    outputs = [read_port(i, scope.value(i.name, "an output"), path) for i in graph.output]
    scope.block.add_op(ReturnOp())
    function = FuncOp("main", (scope.block.arg_types, ()), Region(scope.block))
    model.set_interface(function, inputs, outputs)
    function.attributes |= messages.extras(graph, _GRAPH_FIELDS, path)
    module = ModuleOp([function])
    model.set_opsets(module, {d or model.STANDARD_DOMAIN: v for d, v in opsets.items()})
    module.attributes |= messages.extras(proto, ("graph", "opset_import"), path)
    return module


@dataclass
class Scope:
    """Reads one graph into a block, and knows the value behind each name."""

    opsets: dict[str, int]
    path: Path | None
    outer: Scope | None = None
    block: Block = field(default_factory=Block)
    values: dict[str, SSAValue] = field(default_factory=dict)
    initializers: dict[str, Weights] = field(default_factory=dict)
    declared: dict[str, pb.TypeProto] = field(default_factory=dict)
    graph: pb.GraphProto | None = None

    def declare(self, graph: pb.GraphProto) -> None:
        self.graph = graph
        self.declared = {info.name: info.type for info in (*graph.value_info, *graph.output)}
        dense = ((t.name, read_tensor(t, self.path)) for t in graph.initializer)
        sparse = (
            (t.values.name, read_sparse_tensor(t, self.path)) for t in graph.sparse_initializer
        )
        for name, weights in (*dense, *sparse):
            if self.initializers.setdefault(name, weights) is not weights:
                raise PlanishError(f"'{name}' is defined twice")

    def define(self, name: str, value: SSAValue) -> None:
        if name in self.values or name in self.initializers:
            raise PlanishError(f"'{name}' is defined twice")
        self.values[name] = value

    def argument(self, name: str, type: Attribute) -> SSAValue:
        value = self.block.insert_arg(type, len(self.block.args), names.location([name]))
        self.define(name, value)
        return value

    def value(self, name: str, user: str | pb.NodeProto) -> SSAValue:
        """An initializer becomes a constant just before its first use."""
        scope: Scope | None = self
        while scope is not None:
            if name in scope.initializers:
                with drafting():
                    constant = nn.Constant(value=scope.initializers.pop(name))
                constant.location = names.location(["", name])
                scope.block.add_op(constant)
                scope.values[name] = constant.result
            if name in scope.values:
                return scope.values[name]
            scope = scope.outer
        who = user if isinstance(user, str) else describe(user)
        raise PlanishError(f"{who} uses '{name}', which is not defined{nearest(name, self.values)}")

    def read_graph(self, graph: pb.GraphProto, types: Sequence[Attribute] | None) -> Region:
        """Without `types`, the declared ones serve, less their sizes: a loop may change those."""
        inner = Scope(self.opsets, self.path, self)
        inner.declare(graph)
        if types is None:
            types = [_without_sizes(info.type) for info in graph.input]
        for info, type in zip(graph.input, types, strict=True):
            inner.initializers.pop(info.name, None)
            inner.argument(info.name, type)
        inner.read_nodes(graph.node)
        with drafting():
            end = nn.Yield(*(inner.value(info.name, "an output") for info in graph.output))
        end.attributes |= messages.extras(graph, _GRAPH_FIELDS, self.path)
        inner.block.add_op(end)
        return Region(inner.block)

    def read_nodes(self, nodes: Sequence[pb.NodeProto]) -> None:
        for node in in_order(list(nodes)):
            inputs = [self.value(name, node) if name else None for name in node.input]
            outputs = list(node.output)
            made = self._typed(node, inputs) or self._opaque(node, inputs)
            self.block.add_ops(made)
            op = made[-1]
            op.location = names.location([node.name, *outputs])
            if node.doc_string or node.metadata_props or node.device_configurations:
                op.attributes |= messages.extras(node, _NODE_FIELDS, self.path)
            for name, result in zip(outputs, op.results, strict=False):
                if name:
                    self.define(name, result)

    def _typed(self, node: pb.NodeProto, inputs: list[SSAValue | None]) -> list[Operation]:
        """The ops for a node, with its results on the last; none if it must stay opaque."""
        if node.domain not in ("", model.STANDARD_DOMAIN) or node.op_type not in READERS:
            return []
        opset = self._standard_opset(node)
        takes_any = node.op_type in ("If", "Loop", "Scan")
        if opset < OLDEST_OPSET or not (
            takes_any or all(v is None or is_tensor_type(v.type) for v in inputs)
        ):
            return []
        attributes = {a.name: read_attribute(a, self.path) for a in node.attribute}
        results = max((index + 1 for index, name in enumerate(node.output) if name), default=1)
        if node.op_type == "Split":
            results = len(node.output)
        is_used = partial(self._is_used, node)
        incoming = Incoming(
            node.op_type, opset, list(inputs), attributes, results, self.read_graph, is_used
        )
        with drafting() as made:
            try:
                op: NnOp = READERS[node.op_type](incoming)
                if not incoming.attributes and len(op.results) >= incoming.results:
                    return made
            except (InvalidOp, *_UNEXPECTED) as error:
                self._report_if_invalid(node, inputs, error)
            except (NoMapping, UnknownRank):
                pass
        for dropped in made:
            dropped.drop_all_references()
        return []

    def _is_used(self, node: pb.NodeProto, index: int) -> bool:
        return self.graph is None or is_read(node.output[index], self.graph)

    def _standard_opset(self, node: pb.NodeProto) -> int:
        if "" not in self.opsets:
            raise PlanishError(f"the model uses {describe(node)} but imports no standard opset")
        if (opset := self.opsets[""]) > newest_opset():
            raise PlanishError(f"opset {opset} is newer than the installed onnx package knows")
        return opset

    def _report_if_invalid(
        self, node: pb.NodeProto, inputs: list[SSAValue | None], error: Exception
    ) -> None:
        """An error needs ONNX to agree. A subgraph may hold a node that never runs."""
        try:
            if self.outer is None:
                infer_with_onnx(node, inputs, self.opsets)
        except Rejected as rejection:
            cause = error if isinstance(error, InvalidOp) else rejection
            raise PlanishError(f"{describe(node)}: {cause}") from error

    def _opaque(self, node: pb.NodeProto, inputs: list[SSAValue | None]) -> list[Operation]:
        with drafting() as made:
            read_opaque(node, inputs, self.opsets, self.declared, self.read_graph, self.path)
        return made


def _without_sizes(proto: pb.TypeProto) -> Attribute:
    type = read_type(proto, lambda _: dims.unknown())
    return type_of(tensor_from_type(type).with_unknown_sizes()) if is_tensor_type(type) else type
