"""What an op class declares: its operands, and fields that read as plain Python values."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast, overload

import numpy as np
from xdsl.dialects import builtin
from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue

from planish.dialects.attributes import string
from planish.dialects.dtypes import ANY, BY_MLIR, INTEGER, DType, Elements
from planish.dialects.errors import InvalidOp
from planish.dialects.literals import WeightsAttr, weights_of
from planish.dialects.weights import Weights
from planish.dialects.xdsl_internals import trusted

if TYPE_CHECKING:
    from planish.dialects.op import NnOp

T = TypeVar("T")


@dataclass
class OperandSlot:
    """A place for an operand. The tied operands of an op all have one element type."""

    elements: Elements = ANY
    tied: bool = True
    name: str = ""
    index: int = 0

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


class Operand(OperandSlot):
    def __get__(self, op: NnOp, owner: type) -> SSAValue:
        return cast(SSAValue, op.inputs[self.index])


class OptionalOperand(OperandSlot):
    def __get__(self, op: NnOp, owner: type) -> SSAValue | None:
        return op.inputs[self.index]


class Operands(OperandSlot):
    """Any number of operands, after all the others."""

    def __get__(self, op: NnOp, owner: type) -> tuple[SSAValue, ...]:
        return cast(tuple[SSAValue, ...], op.inputs[self.index :])


def indices() -> Operand:
    """An integer operand that says where or how many: indices, axes or a shape."""
    return Operand(INTEGER, tied=False)


def optional_indices() -> OptionalOperand:
    return OptionalOperand(INTEGER, tied=False)


REQUIRED: Any = object()


class Field(Generic[T]):
    """An attribute of an op. One at its default is not stored."""

    description: str

    def __init__(self, default: T = REQUIRED) -> None:
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, op: None, owner: type) -> Self: ...
    @overload
    def __get__(self, op: Operation, owner: type) -> T: ...
    def __get__(self, op: Operation | None, owner: type) -> T | Self:
        if op is None:
            return self
        attribute = op.attributes.get(self.name)
        if attribute is None:
            if self.default is REQUIRED:
                raise InvalidOp(f"needs the attribute '{self.name}'")
            return self.default
        value = self.decode(attribute)
        if value is None:
            raise InvalidOp(f"'{self.name}' must be {self.description}")
        return value

    def is_default(self, value: T) -> bool:
        return self.default is not REQUIRED and value == self.default

    def optional(self) -> Field[T | None]:
        """This field, but None when it is absent."""
        field = cast(Field[T | None], self)
        field.default = None
        return field

    def encode(self, value: T) -> Attribute:
        raise NotImplementedError

    def decode(self, attribute: Attribute) -> T | None:
        """Returns the attribute's value, or None when it is of the wrong kind."""
        raise NotImplementedError


@lru_cache(maxsize=1024)
def int_attribute(value: int) -> Attribute:
    return IntegerAttr(value, builtin.i64)


class Int(Field[int]):
    description = "an integer"

    def encode(self, value: int) -> Attribute:
        return int_attribute(int(value))

    def decode(self, attribute: Attribute) -> int | None:
        return attribute.value.data if isinstance(attribute, IntegerAttr) else None


_BOOLEANS = (IntegerAttr.from_bool(False), IntegerAttr.from_bool(True))


class Bool(Field[bool]):
    description = "true or false"

    def encode(self, value: bool) -> Attribute:
        return _BOOLEANS[bool(value)]

    def decode(self, attribute: Attribute) -> bool | None:
        if isinstance(attribute, IntegerAttr):
            return attribute.value.data != 0
        return True if isinstance(attribute, UnitAttr) else None


class Float(Field[float]):
    """A number that is stored in 32 bits, as ONNX stores its own."""

    description = "a number"

    def is_default(self, value: float) -> bool:
        return isinstance(self.default, float) and self.encode(value) == self.encode(self.default)

    def encode(self, value: float) -> Attribute:
        with np.errstate(over="ignore"):
            return FloatAttr(float(np.float32(value)), builtin.f32)

    def decode(self, attribute: Attribute) -> float | None:
        is_number = isinstance(attribute, FloatAttr | IntegerAttr)
        return float(cast(Any, attribute).value.data) if is_number else None


class WideFloat(Float):
    """A number that is stored in 64 bits when 32 would round it."""

    def encode(self, value: float) -> Attribute:
        narrow = super().encode(value)
        return narrow if self.decode(narrow) == value else FloatAttr(float(value), builtin.f64)


class Text(Field[str]):
    description = "a string"

    def encode(self, value: str) -> Attribute:
        return string(value)

    def decode(self, attribute: Attribute) -> str | None:
        return attribute.data if isinstance(attribute, StringAttr) else None


class Choice(Text):
    def __init__(self, *choices: str, default: str = REQUIRED) -> None:
        super().__init__(default)
        self.choices = choices
        self.description = "one of " + ", ".join(f'"{choice}"' for choice in choices)

    def decode(self, attribute: Attribute) -> str | None:
        return text if (text := super().decode(attribute)) in self.choices else None


class Ints(Field[tuple[int, ...]]):
    description = "a list of integers"

    def is_default(self, value: tuple[int, ...]) -> bool:
        return super().is_default(tuple(value))

    def encode(self, value: tuple[int, ...]) -> Attribute:
        data = trusted(BytesAttr, data=struct.pack(f"<{len(value)}q", *value))
        return trusted(DenseArrayBase, elt_type=builtin.i64, data=data)

    def decode(self, attribute: Attribute) -> tuple[int, ...] | None:
        if isinstance(attribute, DenseArrayBase):
            if attribute.elt_type is builtin.i64:  # as `encode` made it; xDSL's own way is slow
                return struct.unpack(f"<{len(attribute.data.data) // 8}q", attribute.data.data)
            is_integer = isinstance(attribute.elt_type, builtin.IntegerType)
            return attribute.get_values() if is_integer else None
        return _each(Int(), attribute)


class ListOf(Field[tuple[T, ...]]):
    def __init__(self, item: Field[T], default: tuple[T, ...] = REQUIRED) -> None:
        super().__init__(default)
        self.item = item
        self.description = f"a list, each {item.description}"

    def encode(self, value: tuple[T, ...]) -> Attribute:
        return ArrayAttr(map(self.item.encode, value))

    def decode(self, attribute: Attribute) -> tuple[T, ...] | None:
        if isinstance(attribute, DenseArrayBase):
            attribute = ArrayAttr(attribute.get_attrs())
        return _each(self.item, attribute)


def _each(item: Field[T], attribute: Attribute) -> tuple[T, ...] | None:
    values = tuple(map(item.decode, attribute)) if isinstance(attribute, ArrayAttr) else (None,)
    return None if None in values else cast(tuple[T, ...], values)


class ElementType(Field[DType]):
    description = "an element type"

    def encode(self, value: DType) -> Attribute:
        return value.mlir

    def decode(self, attribute: Attribute) -> DType | None:
        return BY_MLIR.get(attribute)


class TensorData(Field[Weights]):
    description = "a dense tensor"

    def encode(self, value: Weights) -> Attribute:
        return WeightsAttr.of(value)

    def decode(self, attribute: Attribute) -> Weights | None:
        is_tensor = isinstance(attribute, WeightsAttr | builtin.DenseIntOrFPElementsAttr)
        return weights_of(attribute) if is_tensor else None
