"""A model's local functions. A call is an opaque op; the definitions ride on the module."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp

from planish.dialects import model, nn
from planish.dialects.xdsl_internals import Attachment
from planish.formats.onnx import messages
from planish.formats.onnx.ordering import all_nodes, subgraphs
from planish.formats.onnx.proto.bindings import pb, schema
from planish.formats.onnx.proto.schemas import change_between
from planish.support.errors import PlanishError
from planish.support.traversal import reachable

DEEPEST_CALL = 50
MOST_INLINED_NODES = 1_000_000

Key: TypeAlias = tuple[str, str, str]
"""A function's domain, name and overload."""


def plain_domain(domain: str) -> str:
    return "" if domain == model.STANDARD_DOMAIN else domain


def imports(owner: pb.ModelProto | pb.FunctionProto) -> dict[str, int]:
    return {plain_domain(entry.domain): entry.version for entry in owner.opset_import}


def module_imports(module: ModuleOp) -> dict[str, int]:
    """Returns the version of each domain, with "" for the standard one, as in ONNX."""
    return {plain_domain(domain): version for domain, version in model.opsets(module).items()}


def key_of(call: pb.NodeProto | nn.Opaque) -> Key:
    return plain_domain(call.domain), call.op_type, call.overload


_PARSED = Attachment["Functions"]("onnx_functions")


class Functions:
    def __init__(self, definitions: Iterable[pb.FunctionProto]) -> None:
        self.by_key: dict[Key, pb.FunctionProto] = {}
        for function in definitions:
            key = plain_domain(function.domain), function.name, function.overload
            if self.by_key.setdefault(key, function) != function:
                raise PlanishError(f"function '{function.name}' is defined twice")
        self._calls = {key: list(self._called_by(f.node)) for key, f in self.by_key.items()}
        self._sizes = self._inlined_sizes()

    @staticmethod
    def of(module: ModuleOp) -> Functions:
        stored = model.local_functions(module)
        if stored is None:
            return Functions(())
        if (functions := _PARSED.get(stored)) is None:
            messages.restore(proto := pb.ModelProto(), DictionaryAttr({"functions": stored}))
            _PARSED.set(stored, functions := Functions(proto.functions))
        return functions

    def definition(self, key: Key, opsets: Mapping[str, int]) -> pb.FunctionProto | None:
        """Returns the function that a call with this key runs, unless ONNX defines the op."""
        domain, name, _ = key
        if key in self.by_key and schema(name, opsets.get(domain, 1), domain) is None:
            return self.by_key[key]
        return None

    def _called_by(self, nodes: Iterable[pb.NodeProto]) -> Iterator[Key]:
        return (key for key in map(key_of, all_nodes(nodes)) if key in self.by_key)

    def _inlined_sizes(self) -> dict[Key, int]:
        try:
            order = list(TopologicalSorter(self._calls).static_order())
        except CycleError as error:
            first, *others = (f"'{name}'" for _, name, _ in reversed(error.args[1][1:]))
            through = f" through {', '.join(others[:5])}" if others else ""
            raise PlanishError(f"function {first} calls itself{through}") from None
        sizes: dict[Key, int] = {}
        depths: dict[Key, int] = {}
        for key in order:
            own = sum(1 for _ in all_nodes(self.by_key[key].node))
            sizes[key] = own + sum(sizes[called] for called in self._calls[key])
            depths[key] = 1 + max((depths[called] for called in self._calls[key]), default=0)
            if depths[key] > DEEPEST_CALL:
                raise PlanishError(f"calls in '{key[1]}' are nested more than {DEEPEST_CALL} deep")
        return sizes

    def inlined_size(self, calls: Iterable[Key]) -> int:
        """How many nodes these calls stand for. Refuses what could never be inlined."""
        size = sum(self._sizes.get(key, 0) for key in calls)
        if size > MOST_INLINED_NODES:
            limit = f"past the limit of {MOST_INLINED_NODES:,}"
            raise PlanishError(f"the function calls stand for {size:,} nodes, {limit}")
        return size

    def reached_from(self, calls: Iterable[Key]) -> set[Key]:
        return set(reachable((key for key in calls if key in self.by_key), self._calls.__getitem__))


def drop_unused_functions(module: ModuleOp, ops: Sequence[nn.Opaque]) -> bool:
    """Drops the functions that `ops` do not call, and the opsets that only those needed."""
    functions, extras = Functions.of(module), module.attributes[model.EXTRAS]
    assert isinstance(extras, DictionaryAttr)
    reached = functions.reached_from(map(key_of, ops))
    kept = [function for key, function in functions.by_key.items() if key in reached]
    entries = {name: value for name, value in extras.data.items() if name != "functions"}
    if kept:
        entries["functions"] = ArrayAttr(messages.to_attribute(f, None) for f in kept)
    module.attributes[model.EXTRAS] = DictionaryAttr(entries)
    unused = _domains(functions.by_key.values()) - _domains(kept) - {op.domain for op in ops}
    model.set_opsets(module, {d: v for d, v in model.opsets(module).items() if d not in unused})
    return len(kept) < len(functions.by_key)


def _domains(functions: Iterable[pb.FunctionProto]) -> set[str]:
    return {domain for f in functions for domain in (plain_domain(f.domain), *imports(f))}


def change_in(function: pb.FunctionProto, opset: int) -> str | None:
    """Why the function's nodes would mean something else at `opset`, if they would."""
    own = imports(function).get("", opset)
    for node in all_nodes(function.node):
        if not plain_domain(node.domain):
            attributes = tuple(attribute.name for attribute in node.attribute)
            if change := change_between(node.op_type, own, opset, attributes, None):
                return f"function '{function.name}' is kept, and {change}"
    return None


def follow_opset(function: pb.FunctionProto, opset: int) -> None:
    """ONNX requires a function to see the same definitions of its ops as the model does."""
    own = imports(function).get("", opset)
    used = {node.op_type for node in all_nodes(function.node) if not plain_domain(node.domain)}
    if any(_since(op, own) != _since(op, opset) for op in used) and not change_in(function, opset):
        for entry in function.opset_import:
            if not plain_domain(entry.domain):
                entry.version = opset


def _since(op_type: str, opset: int) -> int | None:
    definition = schema(op_type, opset)
    return None if definition is None else int(definition.since_version)


def bound(node: pb.NodeProto, arguments: Mapping[str, pb.AttributeProto]) -> pb.NodeProto:
    """Returns `node` with the attributes of one call in place of its references."""
    if not any(attribute.ref_attr_name for attribute in node.attribute):
        return node
    copy = deepcopy(node)
    copy.ClearField("attribute")
    for attribute in node.attribute:
        given = arguments.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        if given is not None:
            copy.attribute.append(given)
            copy.attribute[-1].name = attribute.name
    return copy


def takes_graphs(function: pb.FunctionProto, given: Iterable[pb.AttributeProto]) -> bool:
    """Whether an attribute is a graph, which reads its caller's values and may be copied often."""
    return any(subgraphs(attribute) for attribute in (*function.attribute_proto, *given))
