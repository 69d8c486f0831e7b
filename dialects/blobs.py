"""`dense_resource` attributes, whose data is weights or a blob of text. xDSL has only the text."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, cast

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import Builtin, DenseResourceAttr, ModuleOp, StringAttr, TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from planish.dialects.weights import Weights
from planish.dialects.xdsl_internals import Attachment, overwrite, walk

_WEIGHTS = Attachment[Weights]("weights")
_TEXT = Attachment[str]("blob")
_ALIGNMENT = len("0x04000000")


def refer_to(weights: Weights, key: str, type: TensorType[Any]) -> DenseResourceAttr:
    attribute = DenseResourceAttr.from_params(key, type)
    _WEIGHTS.set(attribute, weights)
    return attribute


def weights_of(attribute: Attribute) -> Weights | None:
    """The data of an attribute that `refer_to` made."""
    return _WEIGHTS.get(attribute)


def unaligned(blob: str) -> str:
    """A blob without the alignment that it starts with, spelled as the elements of `dense`."""
    return f'"0x{blob[_ALIGNMENT:]}"'


def resource(key: str, type: Any, blob: str | None) -> DenseResourceAttr:
    attribute = DenseResourceAttr.from_params(key, type)
    _TEXT.set(attribute, blob or "")
    return attribute


def blob_of(attribute: DenseResourceAttr) -> Iterable[str] | None:
    """Returns a blob's text in pieces. One that a foreign pass made is in xDSL's own table."""
    if (weights := weights_of(attribute)) is not None:
        return hexadecimal(weights)
    table = cast(OpAsmDialectInterface, Builtin.get_interface(OpAsmDialectInterface))
    if (text := _TEXT.get(attribute)) is None:
        text = table.lookup(attribute.resource_handle.data)
    return [text] if text else None


def _rename(attribute: DenseResourceAttr, key: str) -> None:
    """Changes the key of an attribute that `refer_to` made, which nothing shares."""
    overwrite(attribute, resource_handle=StringAttr(key))


def hexadecimal(weights: Weights) -> Iterator[str]:
    """The text of a blob, in pieces. Its first four bytes ask for an alignment of 64."""
    yield "0x40000000"
    yield from (chunk.hex() for chunk in weights.pieces())


def give_unique_keys(module: ModuleOp) -> None:
    attributes = list(_resources(module))
    taken = {a.resource_handle.data for a in attributes if weights_of(a) is None}
    tries = Counter[str]()
    for attribute in (a for a in attributes if weights_of(a) is not None):
        key = stem = attribute.resource_handle.data
        while key in taken:
            tries[stem] += 1
            key = f"{stem}_{tries[stem]}"
        taken.add(key)
        _rename(attribute, key)


def hand_to_xdsl(module: ModuleOp) -> None:
    """xDSL's own tools print a blob from its text, in their table."""
    table = Builtin.get_interface(OpAsmDialectInterface)
    assert table is not None
    for attribute in _resources(module):
        if (weights := weights_of(attribute)) is not None:
            _rename(attribute, key := table.declare_resource(attribute.resource_handle.data))
            table.parse_resource(key, "".join(hexadecimal(weights)))


def _resources(module: ModuleOp) -> Iterator[DenseResourceAttr]:
    """Yields the resources of the constants, and of the defaults of inputs."""
    for op in walk(module):
        held: Iterable[Attribute] = op.properties.values()
        if isinstance(op, FuncOp):
            held = [attribute for port in op.arg_attrs or () for attribute in port.data.values()]
        yield from (attribute for attribute in held if isinstance(attribute, DenseResourceAttr))
