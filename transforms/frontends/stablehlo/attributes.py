"""Reads the attributes of StableHLO ops."""

import re
from typing import Any

from xdsl.dialects.builtin import (
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    UnregisteredAttr,
)
from xdsl.ir import Attribute, Operation

from planish.dialects.errors import InvalidOp


class NoForm(InvalidOp):
    """Why an op cannot be converted."""


def attribute(op: Operation, name: str) -> Attribute | None:
    """A composite or a custom call that stands for an op holds its attributes in a dictionary."""
    own = op.attributes | op.properties
    for key in ("composite_attributes", "mhlo.attributes"):
        if isinstance(inner := own.get(key), DictionaryAttr):
            own = {**own, **inner.data}
    return own.get(name)


def _lacking(name: str) -> NoForm:
    return NoForm(f"its attribute '{name}' is missing, or not as the specification has it")


def number(op: Operation, name: str, default: int | None = None) -> Any:
    if isinstance(found := attribute(op, name), IntegerAttr | FloatAttr):
        return found.value.data
    if found is None and default is not None:
        return default
    raise _lacking(name)


def ints(op: Operation, name: str, default: list[int] | None = None) -> list[int]:
    if isinstance(found := attribute(op, name), DenseArrayBase | DenseIntOrFPElementsAttr):
        return [int(each) for each in found.get_values()]
    if found is None and default is not None:
        return default
    raise _lacking(name)


def text(op: Operation, name: str, default: str | None = None) -> str:
    """A string, or what stands between the brackets of one of the dialect's own attributes."""
    if isinstance(found := attribute(op, name), StringAttr):
        return found.data
    if isinstance(found, UnregisteredAttr):
        return found.value.data
    if found is None and default is not None:
        return default
    raise _lacking(name)


def choice(op: Operation, name: str, default: str | None = None) -> str:
    """As in `#stablehlo<comparison_direction LT>`."""
    return text(op, name, default).split()[-1]


class Fields:
    """Of dimension numbers, as in `#stablehlo.gather<offset_dims = [2], index_vector_dim = 2>`."""

    def __init__(self, op: Operation, name: str) -> None:
        found = re.findall(r"(\w+)\s*=\s*(\[[^\]]*\]|\d+)", text(op, name))
        self._lists = {key: [*map(int, re.findall(r"-?\d+", value))] for key, value in found}

    def __getitem__(self, key: str) -> list[int]:
        """An empty list is not printed."""
        return self._lists.get(key, [])

    def number(self, key: str) -> int:
        """Nor is a 0."""
        return (self[key] or [0])[0]
