"""The two registries of mappings, and the table row that fills both for a regular op."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects.dtypes import BY_ONNX
from planish.dialects.fields import ElementType
from planish.dialects.inference import facts
from planish.dialects.nn import VendorOp
from planish.dialects.op import NnOp
from planish.formats.onnx.proto.node import Incoming, Node, NoMapping

Reader: TypeAlias = Callable[[Incoming], NnOp]
Writer: TypeAlias = Callable[[Any, int], Node]
"""A function that returns the nodes for an op at an opset."""

READERS: dict[tuple[str, str], Reader] = {}
"""The reader for each domain and op type. The standard domain is ""."""
WRITERS: dict[type, Writer] = {}

R = TypeVar("R", bound=Reader)
W = TypeVar("W", bound=Writer)


def reads(*op_types: str, domain: str = "") -> Callable[[R], R]:
    def register(reader: R) -> R:
        READERS.update({(domain, op_type): reader for op_type in op_types})
        return reader

    return register


def writes(*ops: type[NnOp]) -> Callable[[W], W]:
    def register(writer: W) -> W:
        WRITERS.update(dict.fromkeys(ops, writer))
        return writer

    return register


@dataclass(frozen=True)
class Row:
    """An ONNX op whose inputs are the nn op's operands, and whose attributes are its fields."""

    op_type: str
    op: type[NnOp]
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The field or operand for an attribute, where the names differ."""
    became_inputs: Mapping[str, int] = field(default_factory=dict)
    """The opset from which each attribute of older opsets is an input."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """ONNX's default for an attribute whose field has none."""
    domain: str = ""

    def register(self) -> None:
        """A reader or writer of its own, registered before or after, takes precedence."""
        READERS.setdefault((self.domain, self.op_type), self.read)
        WRITERS.setdefault(self.op, self.write)

    def _position(self, attribute: str) -> int:
        name = self.renamed.get(attribute, attribute)
        return next(slot.index for slot in self.op.slots if slot.name == name)

    def read(self, node: Incoming, **fields: Any) -> NnOp:
        inputs: list[Any] = list(node.inputs)
        for name, value in {**self.defaults, **node.attributes}.items():
            target = self.renamed.get(name, name)
            if node.opset < self.became_inputs.get(name, 0):
                position = self._position(name)
                inputs += [None] * (position + 1 - len(inputs))
                inputs[position] = value
            elif target in self.op.fields:
                fields[target] = self._field_value(target, value)
            else:
                raise NoMapping
            node.attributes.pop(name, None)
        return self.op(*inputs, results=node.results, **fields)

    def _field_value(self, name: str, value: Any) -> Any:
        if isinstance(self.op.fields[name], ElementType):
            return BY_ONNX[value] if value else None
        if isinstance(value, tuple):
            return tuple(self._field_value(name, item) for item in value)
        return value.decode() if isinstance(value, bytes) else value

    def write(self, op: NnOp, opset: int, **attributes: Any) -> Node:
        onnx_names = {target: name for name, target in self.renamed.items()}
        fields = {onnx_names.get(name, name): value for name, value in op.field_values.items()}
        attributes = fields | attributes
        inputs = list(op.inputs)
        for name, since in self.became_inputs.items():
            if opset < since:
                position = self._position(name)
                attributes[name] = as_attribute(inputs[position], name, since)
                inputs[position] = None
        if opset < 11 and not isinstance(op, VendorOp):
            _count_axes_from_front(op, attributes)
        node = Node(self.op_type, *inputs, **attributes)
        node.domain = self.domain
        return node


def as_attribute(value: SSAValue | None, name: str, since: int) -> Any:
    """A constant operand in the form of an attribute: a tuple of integers, or one float."""
    if value is None:
        return None
    tensor = facts(value)
    if tensor.dtype.is_integer and tensor.ints is not None:
        return tensor.ints
    if tensor.weights is None or tensor.item is None:
        raise NoMapping(f"'{name}' must be a constant before opset {since}")
    if float(np.float32(tensor.item)) != tensor.item and tensor.item == tensor.item:
        raise NoMapping(f"'{name}' must fit 32 bits before opset {since}")
    return float(tensor.item)


def _count_axes_from_front(op: NnOp, attributes: dict[str, Any]) -> None:
    """Negative axes came with opset 11."""
    shapes = [facts(value).shape for value in (*op.operands[:1], *op.results[:1])]
    if shapes[0] is not None:
        rank = len(shapes[0])
        if attributes.get("axis", 0) < 0:
            attributes["axis"] += rank
            if "axis" in op.fields and op.fields["axis"].is_default(attributes["axis"]):
                del attributes["axis"]  # as it would be once the model is read again
        if attributes.get("axes"):
            rank = max(rank, len(shapes[-1] or ()))
            attributes["axes"] = tuple(axis % rank for axis in attributes["axes"])
