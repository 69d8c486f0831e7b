"""A module of nn ops as an ONNX model."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue

from planish.dialects import model, names, nn
from planish.dialects.dtypes import STRING
from planish.dialects.inference import walk
from planish.dialects.weights import InMemory, Weights
from planish.formats.onnx import messages
from planish.formats.onnx.interface import best_type, write_port
from planish.formats.onnx.library import newest_opset, pb
from planish.formats.onnx.node import Argument, Node, NoMapping, write_attribute
from planish.formats.onnx.spelling import refusal, spell
from planish.formats.onnx.tensors import write_tensor
from planish.formats.onnx.types import write_type
from planish.formats.onnx.versions import DEFAULT_OPSET, ir_version_for, standard_opset
from planish.support.errors import PlanishError


@dataclass
class Written:
    """A model whose large initializers are still to be added, so that they can be streamed."""

    proto: pb.ModelProto
    large: dict[str, Weights]

    def whole(self) -> pb.ModelProto:
        for name, weights in self.large.items():
            write_tensor(self.proto.graph.initializer.add(name=name), weights)
        self.large = {}
        return self.proto


def write_model(module: ModuleOp) -> Written:
    function = model.main_function(module)
    opset = standard_opset(module) or _first_opset_for(function)
    proto = pb.ModelProto()
    messages.restore(proto, module.attributes.get(model.EXTRAS))
    writer = _Writer(proto.graph, spell_all(function, opset))
    writer.write_main(function)
    versions = {"" if d == model.STANDARD_DOMAIN else d: v for d, v in model.opsets(module).items()}
    for domain in writer.used_domains if versions else ("", *writer.used_domains):
        versions.setdefault(domain, 1 if domain else opset)
    for domain, version in versions.items():
        proto.opset_import.add(domain=domain, version=version)
    # Before IR version 4, an initializer would have to be listed as an input.
    has_initializers = writer.large or proto.graph.initializer
    proto.ir_version = max(proto.ir_version or ir_version_for(opset), 4 if has_initializers else 0)
    return Written(proto, writer.large)


def _written_ops(function: FuncOp) -> list[Operation]:
    return [op for op in walk(function) if not isinstance(op, ReturnOp | nn.Yield)]


def _first_opset_for(function: FuncOp) -> int:
    ops = _written_ops(function)
    candidates = [*range(DEFAULT_OPSET, newest_opset() + 1), *range(DEFAULT_OPSET - 1, 6, -1)]
    return next((v for v in candidates if not any(refusal(op, v) for op in ops)), DEFAULT_OPSET)


def spell_all(function: FuncOp, opset: int) -> dict[Operation, Node]:
    """The nodes for each op, but for constants and for ops that their users' nodes absorb."""
    spelled: dict[Operation, Node] = {}
    needed: set[SSAValue] = set()
    refused: list[tuple[Operation, str]] = []
    for op in reversed(list(walk(function))):
        if isinstance(op, ReturnOp | nn.Yield):
            needed.update(op.operands)
        elif not isinstance(op, nn.Constant) and (
            not needed.isdisjoint(op.results) or not any(r.first_use for r in op.results)
        ):
            try:
                spelled[op] = root = spell(op, opset)
                needed.update(a for n in root.tree() for a in n.inputs if isinstance(a, SSAValue))
            except NoMapping as reason:
                refused.append((op, str(reason)))
                needed.update(op.operands)
    if refused:
        lines = [f"{op.name} '{names.display_name(op)}': {why}" for op, why in reversed(refused)]
        cause = lines[0] if len(lines) == 1 else "\n  ".join([f"{len(lines)} ops:", *lines])
        raise PlanishError(f"cannot write as ONNX: {cause}", names.place(refused[-1][0]))
    return spelled


class _Names:
    """Hands out each name once. A name that the model already has is kept for its owner."""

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


class _Writer:
    def __init__(self, main: pb.GraphProto, spelled: dict[Operation, Node]) -> None:
        self.main = main
        self.spelled = spelled
        self.large: dict[str, Weights] = {}
        self.used_domains: dict[str, None] = {}
        self._named: dict[SSAValue, str] = {}
        self._literals: dict[Weights, str] = {}
        self._types: dict[int, tuple[Attribute, pb.TypeProto]] = {}
        self._node_names = _Names({names.op_name(op) for op in spelled})
        self._value_names = _Names({names.value_name(r) for op in spelled for r in op.results})

    def write_main(self, function: FuncOp) -> None:
        graph, block = self.main, function.body.block
        messages.restore(graph, function.attributes.get(model.EXTRAS))
        graph.name = graph.name or function.sym_name.data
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
                self._initializer(port.name, port.default)
        for value, name in self._named.items():
            if isinstance(value.owner, nn.Constant):
                self._initializer(name, value.owner.value)
        self._write_block(graph, block, set(self._named))
        for name, value in owners.items():
            if self._named[value] != name:
                self._write_node(graph, Node("Identity", value), "", [name], {})
        for port in outputs:
            write_port(graph.output.add(), port)

    def _write_region(self, graph: pb.GraphProto, region: Region, name: str) -> None:
        block, end = region.block, nn.terminator(region)
        messages.restore(graph, end.attributes.get(model.EXTRAS))
        graph.name = graph.name or name
        for argument in block.args:
            self._describe(graph.input, self._name(argument), argument, always=True)
        self._write_block(graph, block, set(end.values))
        yielded: set[SSAValue] = set()
        for value in end.values:
            output = self._name(value)
            # A subgraph's output must come from one of its own nodes, and only once.
            if (
                value in yielded
                or value.owner not in self.spelled
                or value.owner.parent is not block
            ):
                output = self._value_names.take(output, own=False)
                self._write_node(graph, Node("Identity", value), "", [output], {})
            yielded.add(value)
            self._describe(graph.output, output, value, always=True)

    def _write_block(self, graph: pb.GraphProto, block: Block, described: set[SSAValue]) -> None:
        for op in block.ops:
            if (root := self.spelled.get(op)) is not None:
                outputs = ["" if self._is_omitted(r) else self._name(r) for r in op.results]
                name = names.op_name(op) and self._node_names.take(names.op_name(op), own=True)
                proto = self._write_node(graph, root, name, outputs, {})
                if model.EXTRAS in op.attributes:
                    messages.restore(proto, op.attributes[model.EXTRAS])
                for output, result in zip(outputs, op.results, strict=True):
                    if output and result not in described:
                        self._describe(graph.value_info, output, result)

    def _is_omitted(self, result: OpResult) -> bool:
        """An optional output that the model did not ask for."""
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
                return self._literal(InMemory(argument))
            if argument not in done:
                stem = f"{next(filter(None, outputs))}/{argument.op_type}"
                done[argument] = self._value_names.take(stem, own=False)
                step = name and self._node_names.take(f"{name}/{argument.op_type}", own=False)
                self._write_node(graph, argument, step, [done[argument]], done)
            return done[argument]

        inputs = [input_name(argument) for argument in node.inputs]
        proto = graph.node.add(
            op_type=node.op_type, input=inputs, output=outputs, name=name or None
        )
        self.used_domains[node.domain] = None
        if node.domain or node.overload:
            proto.MergeFrom(
                pb.NodeProto(domain=node.domain or None, overload=node.overload or None)
            )
        for key, value in sorted(node.attributes.items()):
            attribute = proto.attribute.add(name=key)
            if isinstance(value, Region):
                attribute.type = attribute.GRAPH
                self._write_region(attribute.g, value, key)
            else:
                write_attribute(attribute, value)
        return proto

    def _name(self, value: SSAValue) -> str:
        """Constants, wherever they stand, become initializers of the main graph."""
        if (name := self._named.get(value)) is None:
            owner, own = value.owner, names.value_name(value)
            stem = value.name_hint or (
                names.display_name(owner) if isinstance(owner, Operation) else "argument"
            )
            name = self._named[value] = self._value_names.take(own or stem, own=bool(own))
            if isinstance(owner, nn.Constant):
                self._initializer(name, owner.value)
        return name

    def _literal(self, weights: Weights) -> str:
        if weights not in self._literals:
            self._literals[weights] = self._value_names.take("constant", own=False)
            self._initializer(self._literals[weights], weights)
        return self._literals[weights]

    def _initializer(self, name: str, weights: Weights) -> None:
        if weights.is_small or weights.dtype is STRING:
            write_tensor(self.main.initializer.add(name=name), weights)
        else:
            self.large[name] = weights

    def _describe(self, infos: Any, name: str, value: SSAValue, *, always: bool = False) -> None:
        type = best_type(value)
        if id(type) not in self._types:
            self._types[id(type)] = type, pb.TypeProto()
            write_type(self._types[id(type)][1], type)
        proto = self._types[id(type)][1]
        if proto.ByteSize():
            infos.add(name=name, type=proto)
        elif always:
            infos.add(name=name)
