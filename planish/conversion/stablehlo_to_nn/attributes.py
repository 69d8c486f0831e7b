"""Reads the attributes of StableHLO ops, and notes which were read, so that none is overlooked."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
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
from planish.dialects.xdsl_internals import Attachment

WITHOUT_MEANING = {
    # ONNX computes in the operands' full precision, and every sort that we write is stable.
    *("precision_config", "is_stable"),
    # Promises about the operands, which only allow a faster way to the same result.
    *("indices_are_sorted", "unique_indices"),
    *("known_expanding_dimensions", "known_nonexpanding_dimensions"),
    # Where XLA places a value, and how it lays it out in memory.
    *("mhlo.sharding", "sdy.sharding", "sdy.sharding_rule", "mhlo.memory_kind"),
    *("mhlo.layout_mode", "xla_shape", "operand_layouts", "result_layouts", "result_layout"),
    *("output_operand_aliases", "api_version"),
    # Notes for XLA's passes and tools.
    *("mhlo.frontend_attributes", "mhlo.metadata", "mhlo.original_value"),
}
"""The attributes that cannot change a result. A converter must read every other one."""

_READ = Attachment[set[str]]("attributes_read")


class NoForm(InvalidOp):
    """Why an op cannot be converted."""


def attribute(op: Operation, name: str) -> Attribute | None:
    """Returns the attribute or property, which now counts as read. Its entries do not."""
    _note_read(op, name)
    return op.properties.get(name, op.attributes.get(name))


def dictionary(op: Operation, name: str) -> dict[str, Attribute]:
    """Returns a dictionary's entries, which the caller takes over. An empty string has none."""
    found = attribute(op, name)
    if found is None or found == StringAttr(""):
        return {}
    if not isinstance(found, DictionaryAttr):
        raise NoForm(f"Planish cannot read its attribute '{name}'")
    _note_read(op, *(f"{name}.{key}" for key in found.data))
    return dict(found.data)


def _note_read(op: Operation, *paths: str) -> None:
    _READ.set(op, {*(_READ.get(op) or ()), *paths})


def _paths(op: Operation) -> Iterator[str]:
    """Yields each attribute that may have a meaning, and as `name.key` each entry inside one."""
    for name, value in (op.attributes | op.properties).items():
        if name in WITHOUT_MEANING:
            continue
        yield name
        if isinstance(value, DictionaryAttr):
            yield from (f"{name}.{key}" for key in value.data)
        elif isinstance(value, UnregisteredAttr):
            yield from (f"{name}.{key}" for key in re.findall(r"(\w+)\s*=", value.value.data))


def ignore(op: Operation, *names: str) -> None:
    """Counts these attributes and their entries as read. Without names, all of the op's."""
    own = (path for path in _paths(op) if not names or path.partition(".")[0] in names)
    _note_read(op, *own)


def require_all_read(op: Operation, owner: str = "its") -> None:
    """Raises `NoForm` if the op has an attribute, or an entry in one, that nothing has read."""
    if unread := [path for path in _paths(op) if path not in (_READ.get(op) or ())]:
        listed = ", ".join(f"'{path}'" for path in unread)
        raise NoForm(f"Planish does not know {owner} attribute {listed}")


@contextmanager
def reading_all(op: Operation) -> Iterator[None]:
    """Raises `NoForm` unless the block reads each attribute of the op."""
    _READ.drop(op)
    yield
    require_all_read(op)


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
    """Returns a string, or what stands between the brackets of an attribute of the dialect's."""
    if isinstance(found := attribute(op, name), StringAttr):
        return found.data
    if isinstance(found, UnregisteredAttr):
        return found.value.data
    if found is None and default is not None:
        return default
    raise _lacking(name)


def choice(op: Operation, name: str, default: str | None = None) -> str:
    """Returns the value of an enumeration, such as the LT of `<comparison_direction LT>`."""
    return text(op, name, default).split()[-1]


class Fields:
    """The entries of a struct, as in `#stablehlo.gather<offset_dims = [2], index_vector_dim = 2>`.

    Each counts as read once it is asked for.
    """

    def __init__(self, op: Operation, name: str) -> None:
        found = re.findall(r"(\w+)\s*=\s*(\[[^\]]*\]|[^,]*)", text(op, name))
        self._op, self._name, self._entries = op, name, dict(found)
        if len(self._entries) < len(found):
            raise _lacking(name)

    def text(self, key: str, default: str = "") -> str:
        _note_read(self._op, f"{self._name}.{key}")
        return str(self._entries.get(key, default)).strip()

    def __getitem__(self, key: str) -> list[int]:
        """Returns a list of numbers. StableHLO does not print an empty one."""
        return [int(each) for each in self.text(key).strip("[]").split(",") if each.strip()]

    def number(self, key: str) -> int:
        """Returns one number. StableHLO does not print a 0."""
        return int(self.text(key, "0"))
