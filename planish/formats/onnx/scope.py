"""Reads the nodes of one graph or one function call into a block."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from planish.dialects import dims, names, nn
from planish.dialects.dtypes import UNKNOWN
from planish.dialects.errors import InvalidOp, PastLimit
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.dialects.tensor import Tensor, UnknownRank, is_tensor_type, type_of
from planish.dialects.weights import Weights
from planish.dialects.xdsl_internals import append_argument
from planish.formats.onnx import messages
from planish.formats.onnx.annotations import keep_parameters, keep_sharded_positions
from planish.formats.onnx.descriptions import Descriptions
from planish.formats.onnx.functions import (
    Functions,
    bound,
    imports,
    key_of,
    plain_domain,
    takes_graphs,
)
from planish.formats.onnx.interface import keep_region_ports
from planish.formats.onnx.mappings import reader_for
from planish.formats.onnx.opaque import Rejected, infer_with_onnx, read_opaque, shown_type
from planish.formats.onnx.ordering import DEEPEST_SUBGRAPH, describe, in_order, is_read, subgraphs
from planish.formats.onnx.proto.bindings import newest_opset, pb, schema
from planish.formats.onnx.proto.node import Incoming, NoMapping, read_attribute
from planish.formats.onnx.proto.schemas import attribute_kinds, why_invalid
from planish.formats.onnx.proto.source import Source
from planish.formats.onnx.proto.tensors import SparseInitializer, read_sparse_tensor, read_tensor
from planish.formats.onnx.proto.types import read_type
from planish.formats.onnx.versions import OLDEST_OPSET
from planish.support.errors import PlanishError, nearest

GRAPH_FIELDS = ("node", "input", "output", "initializer", "sparse_initializer", "value_info")
_NODE_FIELDS = ("input", "output", "name", "op_type", "domain", "overload", "attribute")
_CONTROL_FLOW = ("If", "Loop", "Scan")
# How a mapping trips over a node whose inputs or attributes are not what its schema says.
_UNEXPECTED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, struct.error)


@dataclass
class Reading:
    """What all the scopes of one model share."""

    source: Source | None
    functions: Functions
    size: int
    """The number of nodes, with each call counted as its body."""
    nodes_read: int = 0
    descriptions: Descriptions = field(default_factory=Descriptions)
    vendor_opsets: set[tuple[str, int]] = field(default_factory=set)
    """The domain and version of each op from outside the standard domain."""

    @property
    def is_overworked(self) -> bool:
        """A subgraph may be read several times, which nesting would make exponential."""
        return self.nodes_read > 32 * self.size


@dataclass(frozen=True)
class Call:
    name: str
    attributes: Mapping[str, pb.AttributeProto]


@dataclass
class GraphScope:
    """The block that a graph or a call is read into, and the value behind each of its names."""

    reading: Reading
    opsets: dict[str, int]
    call: Call | None = None
    outer: GraphScope | None = None
    depth: int = 0
    block: Block = field(default_factory=Block)
    values: dict[str, SSAValue | None] = field(default_factory=dict)
    """The value of each name, or None for an input that a call leaves out."""
    initializers: dict[str, Weights] = field(default_factory=dict)
    declared: dict[str, pb.TypeProto] = field(default_factory=dict)
    graph: pb.GraphProto | None = None

    def declare(self, graph: pb.GraphProto) -> None:
        self.graph = graph
        source, infos = self.reading.source, (*graph.value_info, *graph.output)
        self.declared = {info.name: info.type for info in infos if info.HasField("type")}
        self.reading.descriptions.collect(graph)
        dense = [(t.name, read_tensor(t, source)) for t in graph.initializer]
        sparse = [
            (t.values.name, read_sparse_tensor(t, source, SparseInitializer))
            for t in graph.sparse_initializer
        ]
        for name, weights in (*dense, *sparse):
            if self.initializers.setdefault(name, weights) is not weights:
                raise PlanishError(f"'{name}' is defined twice")

    def define(self, name: str, value: SSAValue | None) -> None:
        if name in self.values or name in self.initializers:
            raise PlanishError(f"'{name}' is defined twice")
        self.values[name] = value

    def argument(self, name: str, type: Attribute) -> SSAValue:
        if not name:
            raise PlanishError("an input has no name")
        value = append_argument(self.block, type, self._location([name]))
        self.define(name, value)
        return value

    def value(self, name: str, user: pb.NodeProto | None) -> SSAValue | None:
        """An initializer becomes a constant just before its first use."""
        scope: GraphScope | None = self
        while scope is not None:
            if name in scope.initializers:
                with building_detached():
                    constant = nn.Constant(value=scope.initializers.pop(name))
                constant.location = self._location(["", name])
                scope.block.add_op(constant)
                scope.values[name] = constant.result
            if name in scope.values:
                return scope.values[name]
            scope = scope.outer
        who = "an output" if user is None else describe(user)
        raise PlanishError(f"{who} uses '{name}', which is not defined{nearest(name, self.values)}")

    def output(self, name: str) -> SSAValue:
        if (value := self.value(name, None)) is None:
            raise PlanishError(f"an output uses '{name}', which a call leaves out")
        return value

    def _location(self, own: Sequence[str]) -> LocationAttr:
        call = self.call
        return names.location([name and f"{call.name}/{name}" for name in own] if call else own)

    def read_graph(self, graph: pb.GraphProto, types: Sequence[Attribute] | None) -> Region:
        """Reads a subgraph. `types` default to the declared ones, less sizes a loop may change."""
        if self.depth >= DEEPEST_SUBGRAPH:
            raise PlanishError(f"subgraphs are nested more than {DEEPEST_SUBGRAPH} deep")
        inner = GraphScope(self.reading, self.opsets, self.call, self, self.depth + 1)
        inner.declare(graph)
        infos = list(graph.input)
        if types is None or len(types) != len(infos):  # IR version 3 lists initializers here too
            infos = [info for info in infos if info.name not in inner.initializers]
        given = [None] * len(infos) if types is None else types
        for info, type in zip(infos, given, strict=True):
            inner.initializers.pop(info.name, None)
            inner.argument(info.name, _argument_type(info, type))
        inner.read_nodes(graph.node)
        with building_detached():
            end = nn.Yield(*(inner.output(info.name) for info in graph.output))
        inner.block.add_op(end)
        end.attributes |= messages.extras(graph, GRAPH_FIELDS, self.reading.source)
        keep_parameters(end, graph, inner)
        keep_region_ports(end, infos, graph.output, exactly=types is None)
        return Region(inner.block)

    def read_nodes(self, nodes: Sequence[pb.NodeProto]) -> None:
        self.reading.nodes_read += len(nodes)
        functions = self.reading.functions
        for node in in_order(list(nodes)):
            if self.call:
                node = bound(node, self.call.attributes)
            inputs = [self.value(name, node) if name else None for name in node.input]
            function = functions.definition(key_of(node), self.opsets) if functions.by_key else None
            results = self.inline(node, function, inputs) if function and self.call else None
            if results is None:
                made = self.typed(node, inputs) or self._opaque(node, inputs, function)
                results = self._add(node, made)
                keep_sharded_positions(made[-1], node, inputs)
            for name, result in zip(node.output, results, strict=False):
                if name:
                    self.define(name, result)

    def _add(self, node: pb.NodeProto, made: list[Operation]) -> Sequence[SSAValue]:
        self.block.add_ops(made)
        op = made[-1]
        op.location = self._location([node.name, *node.output[: len(op.results)]])
        if node.doc_string or node.metadata_props or node.device_configurations:
            op.attributes |= messages.extras(node, _NODE_FIELDS, self.reading.source)
        return op.results

    def inline(
        self, node: pb.NodeProto, function: pb.FunctionProto, inputs: Sequence[SSAValue | None]
    ) -> Sequence[SSAValue] | None:
        """Adds the function's nodes, with this call's attributes. None if it cannot."""
        if len(inputs) > len(function.input) or len(node.output) > len(function.output):
            raise PlanishError(f"{describe(node)} has more inputs or outputs than its function")
        if takes_graphs(function, node.attribute):
            return None
        name = node.name or next(filter(None, node.output), node.op_type)
        attributes = {a.name: a for a in (*function.attribute_proto, *node.attribute)}
        call = Call(f"{self.call.name}/{name}" if self.call else name, attributes)
        opsets = self.opsets | imports(function)
        inner = GraphScope(self.reading, opsets, call, depth=self.depth, block=self.block)
        inner.declared = {info.name: info.type for info in function.value_info}
        for index, formal in enumerate(function.input):
            inner.define(formal, inputs[index] if index < len(inputs) else None)
        inner.read_nodes(function.node)
        results = [inner.value(name, None) for name in function.output[: len(node.output)]]
        return None if None in results else [value for value in results if value is not None]

    def typed(self, node: pb.NodeProto, inputs: list[SSAValue | None]) -> list[Operation]:
        """The ops for a node, with its results on the last; none if it must stay opaque."""
        domain, source = plain_domain(node.domain), self.reading.source
        if (read := reader_for(domain, node.op_type)) is None or not self._is_plain(node, inputs):
            return []
        opset = self.opsets[domain]
        attributes = {a.name: read_attribute(a, source) for a in node.attribute}
        results = max((index + 1 for index, name in enumerate(node.output) if name), default=1)
        if node.op_type == "Split":
            results = len(node.output)
        dtypes = tuple(None if value is None else facts(value).dtype for value in inputs)
        is_vendors = self._is_vendors(node)
        is_allowed = is_vendors or not why_invalid(node.op_type, opset, dtypes, (), results)
        is_used = partial(self._is_used, node)
        incoming = Incoming(
            node.op_type, opset, list(inputs), attributes, results, self.read_graph, is_used
        )
        with building_detached() as made:
            try:
                op: NnOp = read(incoming)
                if is_allowed and not incoming.attributes and len(op.results) >= incoming.results:
                    if domain:
                        self.reading.vendor_opsets.add((domain, opset))
                    return made
            except PastLimit as error:
                raise PlanishError(f"{describe(node)}: {error}") from error
            except (InvalidOp, *_UNEXPECTED) as error:
                self._report_if_invalid(node, inputs, error)
            except (NoMapping, UnknownRank):
                pass
        for dropped in made:
            dropped.drop_all_references()
        for region in incoming.regions:
            region.drop_all_references()
        return []

    def _is_used(self, node: pb.NodeProto, index: int) -> bool:
        name = node.output[index]
        return bool(name) and (self.graph is None or is_read(name, self.graph))

    def _is_vendors(self, node: pb.NodeProto) -> bool:
        """A vendor may also put an op of its own into the standard domain."""
        return bool(plain_domain(node.domain)) or schema(node.op_type, newest_opset()) is None

    def _is_plain(self, node: pb.NodeProto, inputs: list[SSAValue | None]) -> bool:
        """A vendor's op may borrow a name, so the node must also look like ONNX's own."""
        domain = plain_domain(node.domain)
        has_tensors = all(value is None or is_tensor_type(value.type) for value in inputs)
        if self._is_vendors(node):  # ONNX has no schema for it, so its reader does all the checking
            is_call = self.reading.functions.definition(key_of(node), self.opsets) is not None
            return has_tensors and domain in self.opsets and not (is_call or node.overload)
        if "" not in self.opsets:
            raise PlanishError(f"the model uses {describe(node)} but imports no standard opset")
        if (opset := self.opsets[""]) > newest_opset():
            raise PlanishError(f"opset {opset} is newer than the installed onnx package knows")
        kinds = attribute_kinds(node.op_type, opset)
        if opset < OLDEST_OPSET or kinds is None or node.overload:
            return False
        if any(kinds.get(a.name) != a.type or a.ref_attr_name for a in node.attribute):
            return False
        if node.op_type in _CONTROL_FLOW:
            return not self.reading.is_overworked
        return has_tensors

    def _report_if_invalid(
        self, node: pb.NodeProto, inputs: list[SSAValue | None], error: Exception
    ) -> None:
        """An error needs ONNX to agree. A subgraph may hold a node that never runs."""
        try:
            if not (self.depth or self.call or node.op_type in _CONTROL_FLOW):
                infer_with_onnx(node, inputs, self.opsets)
        except Rejected as rejection:
            cause = error if isinstance(error, InvalidOp) else rejection
            raise PlanishError(f"{describe(node)}: {cause}") from error

    def _opaque(
        self, node: pb.NodeProto, inputs: list[SSAValue | None], function: pb.FunctionProto | None
    ) -> list[Operation]:
        if len({attribute.name for attribute in node.attribute}) < len(node.attribute):
            raise PlanishError(f"{describe(node)} has two attributes of one name")
        if (domain := plain_domain(node.domain)) and domain in self.opsets:
            self.reading.vendor_opsets.add((domain, self.opsets[domain]))
        known = self._call_types(node, function, inputs) if function and not self.call else {}
        regions = [self.read_graph(g, None) for a in node.attribute for g in subgraphs(a)]
        source = self.reading.source
        with building_detached() as made:
            read_opaque(node, inputs, regions, known, self.opsets, self.declared, source)
        return made

    def _call_types(
        self, node: pb.NodeProto, function: pb.FunctionProto, inputs: list[SSAValue | None]
    ) -> dict[str, Attribute]:
        trial = replace(self, block=Block())
        results = trial.inline(node, function, inputs) or ()
        types = dict(zip(node.output, map(shown_type, results), strict=False))
        trial.block.drop_all_references()
        return types


def _argument_type(info: pb.ValueInfoProto, given: Attribute | None) -> Attribute:
    if given is not None and given != type_of(Tensor(UNKNOWN)):
        return given
    declared = read_type(info.type, lambda _: dims.unknown())
    if given is None:
        return nn.retyped(declared, Tensor.with_unknown_sizes)
    return nn.retyped(declared, lambda tensor: tensor.with_shape(None))
