"""What a profile says of one op type, in its table `[op.NAME]`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import DType
from planish.dialects.op import NnOp
from planish.dialects.tensor import all_ints
from planish.formats.onnx.emission import node_type, qualified_type
from planish.formats.onnx.proto.bindings import pb, schema
from planish.formats.onnx.proto.node import Node, plain_value, read_attribute
from planish.formats.onnx.proto.schemas import default_attributes
from planish.transforms.rewrite.legality import DYNAMIC_SIZE, UNSUPPORTED, Illegal
from planish.transforms.targets.profile.conditions import CONDITIONS
from planish.transforms.targets.profile.tensors import computed_on, tensor_of, why_not_typed

Port: TypeAlias = str | int
"""An input or an output by ONNX's name for it, or an input by its position."""

EVERY_TENSOR = ""

WRONG_VALUES = "gives_wrong_values"
"""The limit of an op that a runtime has, but computes wrongly."""

_COMPUTED = object()


@dataclass(frozen=True)
class Allowed:
    """The values that an attribute may have. A list may also be allowed item by item."""

    choices: tuple[Any, ...] | None = None
    least: float = -math.inf
    most: float = math.inf

    def __contains__(self, value: Any) -> bool:
        if self.choices is not None and any(_is_same(value, choice) for choice in self.choices):
            return True
        if isinstance(value, tuple):
            return all(item in self for item in value)
        is_number = isinstance(value, int | float)
        return self.choices is None and is_number and self.least <= value <= self.most

    def __str__(self) -> str:
        if self.choices is not None:
            return " or ".join(map(_shown, self.choices))
        bounds = (f"from {self.least}", self.least), (f"up to {self.most}", self.most)
        return " ".join(text for text, bound in bounds if math.isfinite(bound))


def _is_same(value: Any, choice: Any) -> bool:
    if isinstance(value, tuple) and isinstance(choice, tuple):
        return len(value) == len(choice) and all(map(_is_same, value, choice))
    if isinstance(value, str) and isinstance(choice, str):
        return value.lower() == choice.lower()
    if isinstance(value, float) and isinstance(choice, int | float):
        return math.isclose(value, choice, rel_tol=1e-7)  # ONNX keeps it in 32 bits
    return bool(value == choice)


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class OpLimits:
    """What a profile allows for one op type. docs/profiles.md explains each field."""

    dtypes: Mapping[Port, frozenset[DType]] = field(default_factory=dict)
    min_rank: int = 0
    max_rank: float = math.inf
    attributes: Mapping[str, Allowed] = field(default_factory=dict)
    constant: tuple[Port, ...] = ()
    not_constant: tuple[Port, ...] = ()
    absent: tuple[Port, ...] = ()
    fixed_axes: tuple[int, ...] = ()
    needs: tuple[str, ...] = ()
    not_after: tuple[str, ...] = ()
    explicit_attributes: bool | None = None
    """None leaves it to the profile's own key."""
    gives_wrong_values: str | None = None

    def violations(self, op: NnOp, node: Node, opset: int, *, is_root: bool) -> Iterator[Illegal]:
        """Yields why `node`, one of `op`'s, is illegal. Only the root has the op's results."""
        if cause := self.gives_wrong_values:
            reason = f"the profile's {qualified_type(node)} gives wrong values: {cause}"
            yield Illegal(UNSUPPORTED, reason, WRONG_VALUES)
        use = _EmittedNode(op, node, opset, is_root)
        checks = self._operands(use), self._types(use), self._shapes(use), self._values(use)
        for limit, reason in (found for check in checks for found in check):
            kind = DYNAMIC_SIZE if limit == "fixed_axes" else UNSUPPORTED
            yield Illegal(kind, f"the profile's {qualified_type(node)} {reason}", limit)
        for name in self.needs if is_root else ():
            condition = CONDITIONS[name]
            if isinstance(op, condition.ops) and not condition.holds(op):
                reason = f"the profile's {qualified_type(node)} {condition.demand}"
                yield Illegal(condition.kind, reason, condition.limit)

    def _operands(self, use: "_EmittedNode") -> Iterator[tuple[str, str]]:
        for port in self.absent:
            if use.at(port):
                yield "absent", f"has no {_named(port)}"
        for port in self.constant:
            if not all(map(_is_constant, use.at(port))):
                yield "constant", f"needs a constant {_named(port)}"
        for port in self.not_constant:
            if any(map(_is_constant, use.at(port))):
                yield "not_constant", f"takes no constant {_named(port)}"
        for value in use.op.operands if self.not_after else ():
            if isinstance(op := value.owner, NnOp) and node_type(op) in self.not_after:
                yield "not_after", f"does not directly follow {node_type(op)}"

    def _types(self, use: "_EmittedNode") -> Iterator[tuple[str, str]]:
        for port, dtypes in self.dtypes.items():
            for value in use.tensors if port == EVERY_TENSOR else use.at(port):
                if isinstance(value, SSAValue) and (limit := why_not_typed(use.op, value, dtypes)):
                    what = "tensors" if port == EVERY_TENSOR else _named(port)
                    yield limit, f"takes no {tensor_of(value).dtype.name} {what}"

    def _shapes(self, use: "_EmittedNode") -> Iterator[tuple[str, str]]:
        for tensor in map(tensor_of, use.tensors if self.max_rank < math.inf else ()):
            if tensor.shape is None or tensor.rank > self.max_rank:
                yield "max_rank", f"takes rank {self.max_rank} at most, not {tensor}"
        first = use.first
        if first is None or (shape := tensor_of(first).shape) is None:
            return
        if len(shape) < self.min_rank:
            yield "min_rank", f"takes rank {self.min_rank} at least, not {tensor_of(first)}"
        for axis in (axis for axis in self.fixed_axes if -len(shape) <= axis < len(shape)):
            if not isinstance(shape[axis], int):
                cause = f"axis {axis} of {tensor_of(first)} has no fixed size"
                yield "fixed_axes", f"needs to know a size, but {cause}"

    def _values(self, use: "_EmittedNode") -> Iterator[tuple[str, str]]:
        for name, allowed in self.attributes.items():
            if (value := use.setting(name)) is _COMPUTED:
                yield name, f"needs a constant '{name}'"
            elif value is not None and not any(v in allowed for v in use.equivalents(name, value)):
                yield name, f"allows {name} {allowed}, not {_shown(value)}"


def _named(port: Port) -> str:
    return f"'{port}'" if isinstance(port, str) else f"input {port}"


def _is_constant(argument: Any) -> bool:
    if isinstance(argument, SSAValue):
        return is_constant(argument)
    return isinstance(argument, np.ndarray)


@dataclass(frozen=True)
class _EmittedNode:
    """One node, read as an op's manual describes it."""

    op: NnOp
    node: Node
    opset: int
    is_root: bool

    @property
    def tensors(self) -> list[SSAValue]:
        own = {id(argument) for argument in self.node.inputs}
        own |= set(map(id, self.op.results)) if self.is_root else set()
        return [value for value in computed_on(self.op) if id(value) in own]

    @property
    def first(self) -> SSAValue | None:
        first = next(iter(self.node.inputs), None)
        return first if isinstance(first, SSAValue) else None

    def at(self, port: Port) -> list[Any]:
        """Returns the node's arguments at a port: none, one, or several for a variadic input."""
        if isinstance(port, int):
            return [given for given in self.node.inputs[port : port + 1] if given is not None]
        if (definition := schema(self.node.op_type, self.opset, self.node.domain)) is None:
            return []
        results = [r if r.first_use else None for r in self.op.results if self.is_root]
        for formals, given in (definition.inputs, self.node.inputs), (definition.outputs, results):
            for index, formal in enumerate(formals):
                if formal.name == port:
                    end = None if index == len(formals) - 1 else index + 1
                    return [argument for argument in given[index:end] if argument is not None]
        return []

    def setting(self, name: str) -> Any:
        """Returns an attribute, or the input that took its place at a later opset."""
        if name in self.node.attributes:
            return _as_toml(self.node.attributes[name])
        for argument in self.at(name):
            if not _is_constant(argument):
                return _COMPUTED
            data = array(argument) if isinstance(argument, SSAValue) else argument
            return _as_toml(data.ravel().tolist())
        if isinstance(self.op, nn.Window) and name == "kernel_shape":
            return all_ints(self.op.kernel)
        if isinstance(self.op, nn.Window) and name in ("strides", "dilations"):
            return (1,) * len(self.op.kernel)
        if isinstance(self.op, nn.Window) and name == "pads":
            return self.op.explicit_pads
        defaults = {} if self.node.domain else default_attributes(self.node.op_type, self.opset)
        return _as_toml(defaults[name]) if name in defaults else None

    def equivalents(self, name: str, value: Any) -> Iterator[Any]:
        """Yields an attribute's value and, for an axis, the same counted from either end."""
        yield value
        shape = self.first and tensor_of(self.first).shape
        if name in ("axis", "axes") and shape:
            axes = np.array(value, int) % len(shape)
            yield from (_as_toml(each.tolist()) for each in (axes, axes - len(shape)))


def _as_toml(value: Any) -> Any:
    if isinstance(value, pb.AttributeProto):
        value = read_attribute(value, None)
    if isinstance(value, list | tuple):
        return tuple(map(_as_toml, value))
    value = plain_value(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value
