"""An ONNX node as a mapping sees it: on the way in, and on the way out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import Attribute, Region, SSAValue

from planish.dialects.dtypes import Array, DType
from planish.dialects.inference import facts
from planish.dialects.tensor import Tensor
from planish.dialects.weights import Sparse, Weights
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.source import Source
from planish.formats.onnx.proto.tensors import (
    read_sparse_tensor,
    read_tensor,
    write_sparse_tensor,
    write_tensor,
)


class NoMapping(Exception):
    """A node has no typed op and stays opaque, or an op has no form at an opset."""


@dataclass
class Incoming:
    """A node being read. A mapping pops each attribute that it handles; one left over keeps the
    node opaque."""

    op_type: str
    opset: int
    inputs: list[SSAValue | None]
    attributes: dict[str, Any]
    results: int
    graph_reader: Callable[[pb.GraphProto, Sequence[Attribute]], Region]
    is_used: Callable[[int], bool]
    """Whether the graph reads the result at an index. It searches, so ask rarely."""
    regions: list[Region] = field(default_factory=list)

    def read_graph(self, graph: pb.GraphProto, arguments: Sequence[Attribute]) -> Region:
        self.regions.append(self.graph_reader(graph, arguments))
        return self.regions[-1]

    def input(self, index: int) -> SSAValue:
        if index >= len(self.inputs) or (value := self.inputs[index]) is None:
            raise NoMapping
        return value

    def tensor(self, index: int) -> Tensor:
        return facts(self.input(index))


Argument: TypeAlias = "SSAValue | Node | Array | None"


class Node:
    """A node to write. An input is a value, another node, an array for a constant, or None."""

    def __init__(self, op_type: str, *inputs: Argument, **attributes: Any) -> None:
        self.op_type = op_type
        self.inputs = list(inputs)
        while self.inputs and self.inputs[-1] is None:
            self.inputs.pop()
        self.attributes = {name: value for name, value in attributes.items() if value is not None}
        self.domain = self.overload = ""

    def tree(self) -> Iterator[Node]:
        """The nodes that this one is built from, and then itself. A shared one may repeat."""
        for argument in self.inputs:
            if isinstance(argument, Node):
                yield from argument.tree()
        yield self


def literal(data: Any, dtype: DType) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(data, dtype.numpy)


_A = pb.AttributeProto
_SINGLE = {_A.FLOAT: "f", _A.INT: "i", _A.STRING: "s", _A.GRAPH: "g"}
_LISTS = {_A.FLOATS: "floats", _A.INTS: "ints", _A.STRINGS: "strings"}
_LIST_OF = {_A.FLOAT: _A.FLOATS, _A.INT: _A.INTS, _A.STRING: _A.STRINGS}


def read_attribute(attribute: pb.AttributeProto, source: Source | None) -> Any:
    """Returns a number, bytes, a tuple of either, weights or a graph, or else the message."""
    kind = attribute.type
    if kind in _SINGLE:
        return getattr(attribute, _SINGLE[kind])
    if kind in _LISTS:
        return tuple(getattr(attribute, _LISTS[kind]))
    if kind == _A.SPARSE_TENSOR:
        return read_sparse_tensor(attribute.sparse_tensor, source)
    return read_tensor(attribute.t, source) if kind == _A.TENSOR else attribute


def write_attribute(attribute: pb.AttributeProto, value: Any) -> None:
    """Stores a value that `read_attribute` gives, or text, a boolean or an element type."""
    if isinstance(value, pb.AttributeProto):
        attribute.MergeFrom(value)
    elif isinstance(value, Sparse) and attribute.name == "sparse_value":
        attribute.type = _A.SPARSE_TENSOR
        write_sparse_tensor(attribute.sparse_tensor, value)
    elif isinstance(value, Weights):
        attribute.type = _A.TENSOR
        write_tensor(attribute.t, value)
    elif isinstance(value, tuple | list):
        items = [plain_value(item) for item in value]
        attribute.type = _LIST_OF[_kind(items[0] if items else 0)]
        getattr(attribute, _LISTS[attribute.type]).extend(items)
    else:
        item = plain_value(value)
        attribute.type = _kind(item)
        setattr(attribute, _SINGLE[attribute.type], item)


def _kind(item: Any) -> pb.AttributeProto.AttributeType:
    if isinstance(item, float):
        return _A.FLOAT
    return _A.INT if isinstance(item, int) else _A.STRING


def plain_value(value: Any) -> Any:
    if isinstance(value, DType):
        return value.onnx
    if isinstance(value, str):
        return value.encode()
    return int(value) if isinstance(value, bool) else value
