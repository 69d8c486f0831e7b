"""Writes a function's ONNX nodes as a graph, and gives each value and node a unique name."""

from collections import Counter
from dataclasses import replace
from functools import cache, cached_property, partial

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue

from planish.dialects import model, names, nn
from planish.dialects.dtypes import STRING
from planish.dialects.inference import walk
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type
from planish.dialects.weights import InMemory, Sparse, Weights
from planish.formats.onnx import messages
from planish.formats.onnx.annotations import named_values, resolve_quantization, resolve_sharding
from planish.formats.onnx.descriptions import Descriptions
from planish.formats.onnx.interface import best_type, region_ports, write_port
from planish.formats.onnx.ordering import DEEPEST_SUBGRAPH
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.node import Argument, Node, write_attribute
from planish.formats.onnx.proto.tensors import SparseInitializer, write_sparse_tensor, write_tensor
from planish.formats.onnx.proto.types import write_type
from planish.formats.onnx.value_info import HarmlessTypes
from planish.support.errors import PlanishError


class _UniqueNames:
    """Makes names unique. A name of the original model is reserved for the value that had it."""

    def __init__(self, reserved: set[str]) -> None:
        self._reserved = reserved
        self._taken: set[str] = set()
        self._copies: Counter[str] = Counter()

    def take(self, name: str, *, own: bool) -> str:
        unique = name
        while unique in self._taken or (unique in self._reserved and not (own and unique == name)):
            self._copies[name] += 1
            unique = f"{name}_{self._copies[name]}"
        self._taken.add(unique)
        return unique


class GraphWriter:
    def __init__(
        self,
        main: pb.GraphProto,
        nodes: dict[Operation, Node],
        opset: int,
        descriptions: Descriptions,
        names_sizes: bool,
    ) -> None:
        self.main = main
        self.nodes = nodes
        self.opset = opset
        self.descriptions = descriptions
        self._inner_type = best_type if names_sizes else HarmlessTypes().of
        self._depth = 0
        self._sparse_constants = pb.GraphProto()
        self.large: dict[str, Weights] = {}
        self.used_domains: dict[str, None] = {}
        self._named: dict[SSAValue, str] = {}
        self._generated_constants: dict[Weights, str] = {}
        self._types: dict[int, tuple[Attribute, pb.TypeProto]] = {}
        self._annotated: list[tuple[pb.GraphProto, Operation, Block]] = []
        self._node_names = _UniqueNames({names.op_name(op) for op in nodes})
        self._value_names = _UniqueNames({names.value_name(r) for op in nodes for r in op.results})

    def write_main(self, function: FuncOp) -> None:
        graph, block = self.main, function.body.block
        messages.restore(graph, function.attributes.get(model.EXTRAS))
        graph.name = graph.name or function.sym_name.data
        if graph.quantization_annotation:
            self._annotated.append((graph, function, block))
        inputs, outputs = model.inputs(function), model.outputs(function)
        owners: dict[str, SSAValue] = {}
        for port in (*inputs, *outputs):
            if owners.setdefault(port.name, port.value) is not port.value:
                raise PlanishError(f"two inputs or outputs are both called '{port.name}'")
        for name, value in owners.items():
            self._value_names.take(name, own=True)
            self._named.setdefault(value, name)
        for port in inputs:
            write_port(graph.input.add(), port)
            if port.default is not None:
                self._initializer(port.name, port.default, is_default=True)
        for value, name in self._named.items():
            if isinstance(value.owner, nn.Constant):
                self._initializer(name, value.owner.value)
        self._write_block(graph, block, set(self._named))
        for name, value in owners.items():
            if self._named[value] != name:
                self._write_node(graph, Node("Identity", value), "", [name], {})
        for port in outputs:
            write_port(graph.output.add(), port)
        if self._annotated:
            self._resolve_quantization(block, owners)
        for node in self._sparse_constants.node:
            graph.node.insert(0, node)

    def _resolve_quantization(self, main: Block, ports: dict[str, SSAValue]) -> None:
        """Resolves the annotations. It runs last, when every value that is written has its name."""
        values_in = cache(named_values)

        def written_name(block: Block | None, name: str) -> str | None:
            while block is not None:
                if block is main and name in ports:
                    return name
                if (value := values_in(block).get(name)) is not None:
                    return self._named.get(value)
                block = block.parent_block()
            return None

        owners = ((value.owner, name) for value, name in self._named.items())
        constants = {name: op.value for op, name in owners if isinstance(op, nn.Constant)}

        @cache
        def parameter_name(name: str, weights: Weights) -> str:
            if constants.get(name) != weights:
                self._initializer(name := self._fresh_name(name), weights)
            return name

        for graph, holder, block in self._annotated:
            resolve_quantization(graph, holder, partial(written_name, block), parameter_name)

    def _write_region(self, graph: pb.GraphProto, region: Region, name: str) -> None:
        self._depth += 1
        if self._depth > DEEPEST_SUBGRAPH:
            raise PlanishError(f"ONNX cannot hold regions nested more than {DEEPEST_SUBGRAPH} deep")
        block, end = region.block, nn.terminator(region)
        messages.restore(graph, end.attributes.get(model.EXTRAS))
        graph.name = graph.name or name
        if graph.quantization_annotation:
            self._annotated.append((graph, end, block))
        inputs, outputs = region_ports(end)
        self._keep_port_names(region, [*inputs, *outputs])
        for port in inputs:
            write_port(graph.input.add(), replace(port, name=self._name(port.value)))
        self._write_block(graph, block, set(end.values))
        yielded: set[SSAValue] = set()
        for port in outputs:
            value, own = port.value, self._name(port.value)
            if value in yielded or port.name not in ("", own) or not self._can_yield(value, block):
                own = port.name if port.name not in ("", own) else self._fresh_name(own)
                self._write_node(graph, Node("Identity", value), "", [own], {})
            yielded.add(value)
            write_port(graph.output.add(), replace(port, name=own))
        self._depth -= 1

    def _can_yield(self, value: SSAValue, block: Block) -> bool:
        """An output must come from the subgraph's own nodes, but old opsets copy only tensors."""
        if value.owner is block:
            return not is_tensor_type(value.type)
        return value.owner in self.nodes and value.owner.parent is block

    def _keep_port_names(self, region: Region, ports: list[Port]) -> None:
        """A port may shadow an outer value of its name, unless the region reads that value."""
        if any(port.name for port in ports):
            ops = [inner for op in region.ops for inner in (op, *walk(op))]
            used = (value for op in ops for value in op.operands)
            outer = {self._name(v) for v in used if not self._is_inside(v, region)}
            for port in ports:
                if port.name in outer:
                    port.name = ""
                elif port.name:
                    self._value_names.take(port.name, own=True)
                    self._named.setdefault(port.value, port.name)

    def _is_inside(self, value: SSAValue, region: Region) -> bool:
        return not isinstance(value.owner, nn.Constant) and region.is_ancestor(value.owner)

    def _fresh_name(self, stem: str) -> str:
        return self._value_names.take(stem, own=False)

    def _write_block(
        self, graph: pb.GraphProto, block: Block, graph_outputs: set[SSAValue]
    ) -> None:
        for op in block.ops:
            if (root := self.nodes.get(op)) is not None:
                outputs = ["" if self._is_omitted(r) else self._name(r) for r in op.results]
                name = names.op_name(op) and self._node_names.take(names.op_name(op), own=True)
                proto = self._write_node(graph, root, name, outputs, {})
                if model.EXTRAS in op.attributes:
                    messages.restore(proto, op.attributes[model.EXTRAS])
                    resolve_sharding(proto, op, root.inputs)
                for output, result in zip(outputs, op.results, strict=True):
                    if output and result not in graph_outputs:
                        self._add_value_info(graph, output, result)

    def _is_omitted(self, result: OpResult) -> bool:
        """Whether the result is an optional output that the model did not ask for."""
        op = result.op
        if result.first_use is not None or len(op.results) == 1:
            return False
        if isinstance(op, nn.Opaque):
            return result.index in op.omitted_results
        others_are_named = any(map(names.value_name, op.results))
        is_optional = not isinstance(op, nn.Split | nn.ControlFlow)
        return is_optional and others_are_named and not names.value_name(result)

    def _write_node(
        self, graph: pb.GraphProto, node: Node, name: str, outputs: list[str], done: dict[Node, str]
    ) -> pb.NodeProto:
        def input_name(argument: Argument) -> str:
            if argument is None or isinstance(argument, SSAValue):
                return "" if argument is None else self._name(argument)
            if not isinstance(argument, Node):
                return self._constant_name(InMemory(argument))
            if argument not in done:
                stem = f"{next(filter(None, outputs))}/{argument.op_type}"
                done[argument] = self._fresh_name(stem)
                step = name and self._node_names.take(f"{name}/{argument.op_type}", own=False)
                self._write_node(graph, argument, step, [done[argument]], done)
            return done[argument]

        inputs = [input_name(argument) for argument in node.inputs]
        proto = graph.node.add(op_type=node.op_type, input=inputs, output=outputs)
        for field, text in (("name", name), ("domain", node.domain), ("overload", node.overload)):
            if text:
                setattr(proto, field, text)
        self.used_domains[node.domain] = None
        for key, value in sorted(node.attributes.items()):
            attribute = proto.attribute.add(name=key)
            if isinstance(value, Region):
                attribute.type = attribute.GRAPH
                self._write_region(attribute.g, value, key)
            elif isinstance(value, list) and value and isinstance(value[0], Region):
                attribute.type = attribute.GRAPHS
                for region in value:
                    self._write_region(attribute.graphs.add(), region, key)
            else:
                write_attribute(attribute, value)
        return proto

    def _name(self, value: SSAValue) -> str:
        """Constants, in any region, become initializers of the main graph."""
        if (name := self._named.get(value)) is None:
            owner, own = value.owner, names.value_name(value)
            stem = value.name_hint or (
                names.display_name(owner) if isinstance(owner, Operation) else "argument"
            )
            name = self._named[value] = self._value_names.take(own or stem, own=bool(own))
            if isinstance(owner, nn.Constant):
                self._initializer(name, owner.value)
        return name

    @cached_property
    def _small_constants(self) -> dict[Weights, SSAValue]:
        owners = (value.owner for op in self.nodes for value in op.operands)
        constants = (owner for owner in owners if isinstance(owner, nn.Constant))
        return {
            op.value: op.result
            for op in constants
            if isinstance(op.value, InMemory) and op.value.is_small
        }

    def _constant_name(self, weights: Weights) -> str:
        if weights in self._small_constants:
            return self._name(self._small_constants[weights])
        if weights not in self._generated_constants:
            self._generated_constants[weights] = self._fresh_name("constant")
            self._initializer(self._generated_constants[weights], weights)
        return self._generated_constants[weights]

    def _initializer(self, name: str, weights: Weights, *, is_default: bool = False) -> None:
        if isinstance(weights, Sparse):
            if is_default or self.opset < 11 or isinstance(weights, SparseInitializer):
                write_sparse_tensor(sparse := self.main.sparse_initializer.add(), weights)
                sparse.values.name = name
            else:
                node = Node("Constant", sparse_value=weights)
                self._write_node(self._sparse_constants, node, "", [name], {})
        elif weights.dtype is STRING or weights.is_small:
            write_tensor(tensor := self.main.initializer.add(name=name), weights)
            self.descriptions.add_to(tensor)
        else:
            self.large[name] = weights

    def _add_value_info(self, graph: pb.GraphProto, name: str, value: SSAValue) -> None:
        type = self._inner_type(value)
        if id(type) not in self._types:
            self._types[id(type)] = type, pb.TypeProto()
            write_type(self._types[id(type)][1], type)
        proto = self._types[id(type)][1]
        if proto.ByteSize():
            self.descriptions.add_to(graph.value_info.add(name=name, type=proto))
